"""Drawing a plan."""

import io
from math import ceil, cos, radians, sin
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from shapely.ops import polylabel
from shapely.plotting import patch_from_polygon

from cozy.base.errors import counted
from cozy.base.fonts import fallback_fonts
from cozy.generate.building.plan import FloorPlan, Storey
from cozy.generate.building.uses import USES

_INK = "#30343b"
_OPENING_COLOURS = {"window": "#2b9fe0", "door": "#d9822b"}
_PALETTE = ("#e3edf7", "#fbefd5", "#e9e0f3", "#fbe0d9", "#e0f1df", "#f0f0f0", "#e6e2da")
_USE_COLOURS = {use: _PALETTE[index % len(_PALETTE)] for index, use in enumerate(USES)}


def draw_plan(plan: FloorPlan, file_format: str = "png") -> bytes:
    picture = io.BytesIO()
    with fallback_fonts(file_format):
        _figure(plan).savefig(picture, format=file_format, dpi=110)
    return picture.getvalue()


def _figure(plan: FloorPlan) -> Figure:
    """A panel for each storey. Storeys that repeat share one."""
    groups: list[list[Storey]] = []
    for storey in plan.storeys:
        if groups and _layout(groups[-1][0]) == _layout(storey):
            groups[-1].append(storey)
        else:
            groups.append([storey])
    wests, souths, easts, norths = zip(*(room.shape.bounds for room in plan.rooms))
    wide_m, deep_m = max(easts) - min(wests), max(norths) - min(souths)
    columns = min(len(groups), 2)
    rows, width_in = ceil(len(groups) / columns), 9 if columns == 1 else 6.5
    height_in = width_in * min(max(deep_m / wide_m, 0.3), 1.3) + 0.4
    figure = Figure(figsize=(columns * width_in, rows * height_in + 0.6), layout="constrained")
    for index, group in enumerate(groups, start=1):
        axes = figure.add_subplot(rows, columns, index, aspect="equal", xlabel="x (m)", ylabel="y (m)")
        axes.update_datalim([(min(wests), min(souths)), (max(easts), max(norths))])
        axes.set_title(group[0].name + (f" to {group[-1].name}" if len(group) > 1 else ""), parse_math=False)
        _draw_storey(axes, group[0], 72 * 0.8 * min(width_in / wide_m, height_in / deep_m))

    turn = radians(plan.rotation_deg)
    figure.axes[0].annotate(
        "N",
        xy=(1.03, 0.9),
        xycoords="axes fraction",
        xytext=(-24 * sin(turn), 24 * cos(turn)),
        textcoords="offset points",
        ha="center",
        va="center",
        arrowprops={"arrowstyle": "<-"},
    )
    keys = [Line2D([], [], color=colour, linewidth=4, label=kind) for kind, colour in _OPENING_COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"{plan.name}, {plan.area_m2:,.0f} m²", fontweight="bold", parse_math=False)
    return figure


def _layout(storey: Storey) -> list[object]:
    return [
        (room.use, room.people, [(wall.start, wall.end, wall.openings) for wall in room.walls]) for room in storey.rooms
    ]


def _draw_storey(axes: Axes, storey: Storey, points_per_m: float) -> None:
    for room in storey.rooms:
        axes.add_patch(patch_from_polygon(room.shape, facecolor=_USE_COLOURS[room.use], linewidth=0))
        for wall in room.walls:
            axes.plot(*zip(wall.start, wall.end), color=_INK, linewidth=1 if wall.neighbour else 2.5)
            for opening in wall.openings:
                ends = zip(wall.at(opening.left_m), wall.at(opening.right_m))
                axes.plot(*ends, color=_OPENING_COLOURS[opening.kind], linewidth=4, solid_capstyle="butt", zorder=3)
        is_convex = room.shape.convex_hull.area < 1.05 * room.area_m2
        middle = room.shape.centroid if is_convex else polylabel(room.shape, 0.05)
        lines = [fill(room.name, 16), f"{room.area_m2:,.0f} m²"]
        lines += [counted(room.people, "person", "people")] if room.people else []
        west, _, east, _ = room.shape.bounds
        size = min(max(1.45 * points_per_m * (east - west) / max(map(len, lines)), 5), 9)
        axes.text(middle.x, middle.y, "\n".join(lines), ha="center", va="center", fontsize=size, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
