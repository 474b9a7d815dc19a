"""Figures of single runs: by person, by month, a week in a zone, and every hour of every day."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cozy.report.drawing import (
    BLUE,
    GREY,
    INK,
    SKY,
    VERMILLION,
    WIDE_IN,
    Sheet,
    legend_shape,
    line_of,
    marker_of,
    number_axis,
    plain,
    size_pt,
)
from cozy.report.series import Floats, RunSeries
from cozy.study.cases import natural

MOST_NAMED_PEOPLE = 40

ByPerson = Mapping[str, float | None]
# Hatching keeps the end uses apart in grey print.
_END_USES = {
    "Heating": (VERMILLION, ""),
    "Cooling": (BLUE, "///"),
    "Fans": (SKY, ""),
    "Other": (GREY, ".."),
}

_BAND = "#cfe6dc"
# Each bar's votes, sign and colour. A mild bar includes the strong votes, whose own bar is drawn over it.
_VOTES = {
    "Vote +1": (slice(4, 7), 1, "#f2b98c"),
    "+2 or +3 (too warm)": (slice(5, 7), 1, VERMILLION),
    "Vote −1": (slice(0, 3), -1, SKY),
    "−2 or −3 (too cold)": (slice(0, 2), -1, BLUE),
}


def people_figure(basis: str, looks: Mapping[str, int], measures: Mapping[str, Sequence[ByPerson]]) -> Figure:
    """A panel for each measure, which has its values by person for each of the strategies in `looks`."""
    people = sorted({person for runs in measures.values() for run in runs for person in run}, key=natural)
    named = len(people) <= MOST_NAMED_PEOPLE
    names = [plain(person if len(person) <= 24 else f"{person[:23]}…") for person in people] if named else []
    longest_in = max((size_pt(name)[0] for name in names), default=0) / 72
    upright = longest_in * len(names) > WIDE_IN - 1.6
    columns, legend_in = legend_shape(list(looks), WIDE_IN - 1)
    top = 0.45 + legend_in
    sheet = Sheet(WIDE_IN, top + 1.85 * len(measures) + 0.35 + (longest_in if upright else 0))
    sheet.note(basis, 0.9, 0.05)

    for index, (label, runs) in enumerate(measures.items()):
        axes = sheet.panel(0.9, top + 1.85 * index, WIDE_IN - 1.1, 1.65)
        axes.axhline(0, color=GREY, linewidth=0.8)
        for place, (look, run) in enumerate(zip(looks.values(), runs)):
            values = np.array([run.get(person) for person in people], dtype=float)
            if named:
                shift = 0.6 * ((place + 0.5) / len(runs) - 0.5)
                axes.plot(np.arange(len(people)) + shift, values, linestyle="", markersize=4.5, **marker_of(look))
            else:
                ranked = np.sort(values[~np.isnan(values)])
                axes.plot(np.linspace(0, 100, len(ranked)), ranked, linewidth=1.6, **line_of(look))
        number_axis(axes, "y", label, 4)
        is_last = index == len(measures) - 1
        if named:
            for place in range(1, len(people), 2):
                axes.axvspan(place - 0.5, place + 0.5, color="#f3f5f8", linewidth=0, zorder=0)
            axes.set(xlim=(-0.5, max(len(people), 1) - 0.5), xticks=[])
            if is_last:
                axes.set_xticks(range(len(people)), names, rotation=90 if upright else 0)
                axes.set_xlabel("Person")
        else:
            ranking = f"The {len(people):,} people, from lowest to highest (percentile)"
            number_axis(axes, "x", ranking if is_last else "", 10)
            axes.set_xlim(0, 100)
            axes.tick_params(labelbottom=is_last)
    styles = [marker_of(look) | {"linestyle": ""} if named else line_of(look) for look in looks.values()]
    sheet.legend([Line2D([], [], **style) for style in styles], list(looks), 0.9, 0.3, columns)
    return sheet.figure


def months_figure(
    basis: str, label: str, months: Sequence[date], runs: Mapping[str, Mapping[str, Sequence[float]]]
) -> Figure:
    """Stacked bars of each run's energy by end use and month."""
    uses = [use for use in _END_USES if any(use in run for run in runs.values())]
    stacks = {
        title: np.array([run.get(use, [0.0] * len(months)) for use in uses]).reshape(len(uses), len(months))
        for title, run in runs.items()
    }
    looks: list[dict[str, Any]] = [
        {"facecolor": _END_USES[use][0], "hatch": _END_USES[use][1], "edgecolor": "white"} for use in uses
    ]
    most = 1.05 * max(float(stack.sum(axis=0).max()) for stack in stacks.values()) or 1
    if len(months) == 1:
        titles = [plain(title, 40) for title in stacks]
        left, height = 0.3 + max(size_pt(title)[0] for title in titles) / 72, 0.36 * len(titles) + 0.1
        sheet = Sheet(WIDE_IN, height + 1.15)
        axes = sheet.panel(left, 0.6, WIDE_IN - left - 0.3, height)
        totals = np.hstack(list(stacks.values()))
        for values, ends, look in zip(totals, totals.cumsum(axis=0), looks):
            axes.barh(range(len(titles)), values, 0.65, ends - values, linewidth=0.4, **look)
        axes.set_yticks(range(len(titles)), titles)
        axes.set(xlim=(0, most), ylim=(len(titles) - 0.4, -0.6))
        number_axis(axes, "x", f"{label} (kWh)", 8)
    else:
        left, columns = 0.9, min(len(stacks), 2)
        across = (WIDE_IN - 0.8) / columns
        sheet = Sheet(WIDE_IN, 0.6 + 2.35 * -(-len(stacks) // columns))
        every = -(-len(months) // (12 if len(months) <= 12 else 6))
        ticks = [f"{month:%b}" if len(months) <= 12 else f"{month:%b %Y}" for month in months[::every]]
        for index, (title, stack) in enumerate(stacks.items()):
            axes = sheet.panel(left + index % columns * across, 0.9 + index // columns * 2.35, across - 0.25, 1.7)
            for values, ends, look in zip(stack, stack.cumsum(axis=0), looks):
                axes.bar(range(len(months)), values, 0.75, ends - values, linewidth=0.4, **look)
            axes.set_xticks(range(0, len(months), every), ticks)
            axes.set(ylim=(0, most), title=plain(title))
            number_axis(axes, "y", "" if index % columns else f"{label} (kWh)", 4)
            axes.tick_params(labelleft=not index % columns)
    sheet.note(basis, left, 0.05)
    sheet.legend([Patch(**look) for look in looks], uses, left, 0.3, 4)
    return sheet.figure


def week_figure(basis: str, details: Sequence[RunSeries]) -> Figure:
    first = details[0]
    days = _days(first, first.focus.rounds)
    panels = [(f"{run.row.title}: {zone}", run.week[zone]) for zone in first.focus.zones for run in details]
    air_c = np.concatenate([week.air_c for _, week in panels])
    air_c = air_c[np.isfinite(air_c)]
    limits_c = (air_c.min() - 1.5, air_c.max() + 1.5) if len(air_c) else (15, 30)
    most = max(1, *(int(week.votes[:, side].sum(axis=1).max()) for _, week in panels for side, _, _ in _VOTES.values()))

    sheet = Sheet(WIDE_IN, 0.75 + 2.1 * len(panels))
    for index, (title, week) in enumerate(panels):
        edges = np.arange(len(week.air_c) + 1) / first.rounds_per_day
        axes = sheet.panel(0.75, 0.85 + 2.1 * index, WIDE_IN - 0.9, 1.05)
        _fill_steps(axes, edges, week.heating_c, week.cooling_c, _BAND)
        axes.plot(edges[:-1], week.air_c, color=INK, linewidth=1.2)
        axes.set(xlim=(0, edges[-1]), ylim=limits_c, xticks=[], title=plain(title))
        number_axis(axes, "y", "Air (°C)", 6)

        strip = sheet.panel(0.75, 2.05 + 2.1 * index, WIDE_IN - 0.9, 0.52)
        for side, sign, colour in _VOTES.values():
            _fill_steps(strip, edges, np.zeros(len(week.votes)), sign * week.votes[:, side].sum(axis=1), colour)
        strip.set(xlim=(0, edges[-1]), ylim=(-1.1 * most, 1.1 * most), ylabel="Votes", xticks=[])
        strip.set_yticks([-most, 0, most], [str(most), "0", str(most)])
        for panel in (axes, strip):
            panel.vlines(range(1, len(days)), 0, 1, transform=panel.get_xaxis_transform(), colors="#c5cbd4", lw=0.6)
        if index == len(panels) - 1:
            strip.set_xticks(np.arange(len(days)) + 0.5, [f"{day:%a} {day.day} {day:%b}" for day in days])
            strip.tick_params(axis="x", length=0)
    handles = [Line2D([], [], color=INK), Patch(color=_BAND), *(Patch(color=look[2]) for look in _VOTES.values())]
    sheet.note(f"{basis}; standard time", 0.75, 0.05)
    sheet.legend(handles, ["Air", "Band", *_VOTES], 0.75, 0.3, 6)
    return sheet.figure


def hours_figure(basis: str, details: Sequence[RunSeries]) -> Figure:
    """Heat maps of what people felt and of HVAC power, on scales that the runs share."""
    days = _days(details[0], slice(None))
    power_kw = [run.energy_kwh["hvac"] * run.rounds_per_day / 24 for run in details]
    most_kw = max(float(np.nan_to_num(power).max()) for power in power_kw) or 1
    maps = (
        ("Mean sensation of those present (−2 cool, +2 warm)", [run.sensation for run in details], "RdBu_r", -2, 2),
        ("HVAC power, all fuels (kW)", power_kw, "magma_r", 0, most_kw),
    )
    width, height = (WIDE_IN - 1.3) / 2, max(1.15, 2.4 / len(details))
    sheet = Sheet(WIDE_IN, 1.15 + (height + 0.35) * len(details))
    for column, (label, values, colours, low, high) in enumerate(maps):
        left = 0.7 + column * (width + 0.4)
        for index, run in enumerate(details):
            axes = sheet.panel(left, 1.15 + (height + 0.35) * index, width, height)
            image = axes.imshow(
                _by_hour_and_day(values[index], run.rounds_per_day),
                cmap=colours,
                vmin=low,
                vmax=high,
                extent=(0, len(days), 24, 0),
                aspect="auto",
                interpolation="none",
            )
            axes.set(facecolor="#d9dce1", xticks=[], yticks=[])
            if column == 0:
                axes.set(title=plain(run.row.title), ylabel="Hour", yticks=range(0, 25, 6))
            if index == len(details) - 1:
                _date_axis(axes, days)
        bar = sheet.panel(left, 0.52, width, 0.1)
        sheet.figure.colorbar(image, cax=bar, orientation="horizontal", extend="both" if low else "neither")
        bar.set_title(label, weight="normal", size="medium", pad=4)
    sheet.note(f"{basis}; standard time", 0.7, 0.05)
    return sheet.figure


def _fill_steps(axes: Axes, edges: Floats, low: Floats, high: Floats, colour: str) -> None:
    """Fill between two step curves, with corners only where they change. `Axes.stairs` makes far larger files."""
    starts = np.flatnonzero(np.r_[True, (np.diff(low) != 0) | (np.diff(high) != 0)])
    x = np.repeat(edges[[*starts, -1]], 2)[1:-1]
    axes.fill_between(x, np.repeat(low[starts], 2), np.repeat(high[starts], 2), color=colour, linewidth=0)


def _days(run: RunSeries, rounds: slice) -> list[date]:
    days: list[date] = run.times[rounds][:: run.rounds_per_day].astype("datetime64[D]").tolist()
    return days


def _by_hour_and_day(values: Floats, per_day: int) -> Floats:
    return np.pad(values, (0, -len(values) % per_day), constant_values=np.nan).reshape(-1, per_day).T


def _date_axis(axes: Axes, days: Sequence[date]) -> None:
    if len(days) <= 92:
        ticks = {index + 0.5: f"{day.day} {day:%b}" for index, day in enumerate(days)}
    else:
        ticks = {
            index: f"{day:%b}" if len(days) <= 366 else f"{day:%b %y}" for index, day in enumerate(days) if day.day == 1
        }
    every = -(-len(ticks) // (12 if 92 < len(days) <= 366 else 7))
    axes.set_xticks(list(ticks)[::every], list(ticks.values())[::every])
