"""The outlines of one storey's rooms: checking them, closing the gaps between them, and finding shared walls."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from math import dist
from statistics import fmean

import shapely
from shapely import Polygon
from shapely.geometry.polygon import orient

from cozy.base.errors import InputError
from cozy.generate.building.plan import Position, Wall

TOLERANCE_M = 0.02  # The engine merges corners that are less than 1 cm apart.
THICKEST_WALL_M = 0.5
_SMALLEST_ROOM_M2 = 0.25
_LONGEST_ROOM_M = 500.0


def point_text(point: Sequence[float]) -> str:
    return f"({round(point[0], 2):g}, {round(point[1], 2):g})"


def parts(geometry: shapely.Geometry) -> list[Polygon]:
    """The polygons in the result of a set operation, without slivers too thin for the engine."""
    polygons = [part for part in shapely.get_parts(shapely.get_parts(geometry)) if isinstance(part, Polygon)]
    return [part for part in polygons if part.area > part.length * TOLERANCE_M / 2]


def rings(shape: Polygon) -> list[list[Position]]:
    """The corners of an outline and of its holes, each in the order that has the room on the left."""
    shape = orient(shape.simplify(TOLERANCE_M / 4).normalize().simplify(TOLERANCE_M / 4))
    return [list(ring.coords[:-1]) for ring in (shape.exterior, *shape.interiors)]


def edges(ring: Sequence[Position]) -> list[Wall]:
    return [Wall(start, end) for start, end in pairwise([*ring, ring[0]]) if start != end]


def _filled(shape: shapely.Geometry) -> shapely.Geometry:
    """A shape with its gaps filled, up to the thickest wall's width."""
    reach_m = THICKEST_WALL_M / 2 - 1e-3
    return shape.buffer(reach_m, join_style="mitre", mitre_limit=50).buffer(
        -reach_m, join_style="mitre", mitre_limit=50
    )


def check_outline(shape: Polygon, place: str) -> None:
    if not shape.is_valid and shape.convex_hull.area:
        where = shapely.is_valid_reason(shape).rpartition("[")[2].rstrip("]").split()
        raise InputError(
            f"{place}: its outline crosses itself at {point_text([float(each) for each in where])}. "
            "List the corners in order, once round the room."
        )
    if shape.area < _SMALLEST_ROOM_M2 or not parts(shape):
        raise InputError(f"{place}: its outline encloses only {shape.area:.2g} m². Give its corners in metres.")
    west, south, east, north = shape.bounds
    long_m = max(east - west, north - south)
    if long_m > _LONGEST_ROOM_M:
        raise InputError(f"{place}: it is {long_m:,.0f} m long. Give its corners in metres.")


def refuse_overlaps(shapes: Mapping[str, Polygon], source: str) -> None:
    names, polygons = list(shapes), list(shapes.values())
    for one, other in sorted(shapely.STRtree(polygons).query(polygons).T.tolist()):
        shared = parts(polygons[one] & polygons[other]) if one < other else []
        if shared:
            raise InputError(
                f"{source}: rooms '{names[one]}' and '{names[other]}' overlap by "
                f"{sum(part.area for part in shared):.3g} m² around {point_text(shared[0].centroid.coords[0])}. "
                "Move their corners so that they only touch."
            )


def refuse_gaps(shapes: Mapping[str, Polygon], source: str) -> None:
    """Refuse narrow gaps between rooms, which would turn the walls beside them into outer walls."""
    whole = shapely.union_all(list(shapes.values()))
    for gap in parts(_filled(whole) - whole):
        borders_m = {name: (gap.boundary & shape.buffer(1e-3)).length for name, shape in shapes.items()}
        beside = sorted((name for name in shapes if borders_m[name]), key=lambda name: -borders_m[name])
        if len(beside) > 1:
            raise InputError(
                f"{source}: rooms '{beside[0]}' and '{beside[1]}' have a gap between them around "
                f"{point_text(gap.representative_point().coords[0])}. Draw both to the centre line of their wall."
            )


def courtyard_notes(shapes: Mapping[str, Polygon], storey: str) -> list[str]:
    whole = shapely.union_all(list(shapes.values()))
    return [
        f"{storey}: no room covers the {hole.area:.1f} m² around {point_text(hole.representative_point().coords[0])}, "
        "so that is an open courtyard."
        for part in parts(whole)
        for ring in part.interiors
        for hole in parts(Polygon(ring))
    ]


def find_walls(shapes: Mapping[str, Polygon]) -> dict[str, list[Wall]]:
    """Each room's walls, cut wherever the neighbour changes."""
    corners: list[Position] = []

    def snapped(point: Position) -> Position:
        known = next((corner for corner in corners if dist(corner, point) < TOLERANCE_M), None)
        if known is None:
            known = round(point[0], 4), round(point[1], 4)
            corners.append(known)
        return known

    outlines = {name: [[snapped(point) for point in ring] for ring in rings(shape)] for name, shape in shapes.items()}
    walls = {
        name: [piece for ring in outline for edge in edges(ring) for piece in _cut(edge, corners)]
        for name, outline in outlines.items()
    }
    owners = {(wall.start, wall.end): name for name, own in walls.items() for wall in own}
    for name, own in walls.items():
        matched = [wall._replace(neighbour=owners.get((wall.end, wall.start))) for wall in own]
        walls[name] = [wall for wall in matched if wall.neighbour != name]
    return walls


def _cut(edge: Wall, corners: Sequence[Position]) -> list[Wall]:
    length_m = edge.length_m
    measured = ((*edge.measure(corner), corner) for corner in corners if corner not in (edge.start, edge.end))
    stops = sorted(
        (along, corner) for along, off, corner in measured if abs(off) < TOLERANCE_M and 0 < along < length_m
    )
    return [Wall(*ends) for ends in pairwise([edge.start, *(corner for _, corner in stops), edge.end])]


_PARALLEL = 0.9999  # The cosine of 0.8°.
_GRID_M = 1e-4
_LARGEST_SHAFT_M2 = 1.0


def close_gaps(shapes: Mapping[str, Polygon]) -> dict[str, Polygon]:
    """Faces of one wall move to its centre line. What is still left between rooms goes to a room beside it."""
    outlines = {name: [edges(ring) for ring in rings(shape)] for name, shape in shapes.items()}
    shifts_m = _shifts_m([edge for outline in outlines.values() for ring in outline for edge in ring])
    closed: dict[str, Polygon] = {}
    for name, outline in outlines.items():
        outer, *holes = (shapely.make_valid(Polygon(_moved(ring, shifts_m))) for ring in outline)
        grown = shapely.union_all(parts(outer), grid_size=_GRID_M)
        for taken in (*(part for hole in holes for part in parts(hole)), *closed.values()):
            grown = shapely.union_all(parts(shapely.difference(grown, taken, grid_size=_GRID_M)))
        closed[name] = max(parts(grown), key=lambda part: part.area, default=shapes[name])

    whole = shapely.union_all(list(closed.values()), grid_size=_GRID_M)
    shafts = [Polygon(ring) for part in parts(whole) for ring in part.interiors]
    solid = shapely.union_all([_filled(whole), *(shaft for shaft in shafts if shaft.area < _LARGEST_SHAFT_M2)])
    for gap in parts(shapely.difference(solid, whole, grid_size=_GRID_M)):
        name = max(closed, key=lambda name: (gap.boundary & closed[name].buffer(1e-3)).length)
        closed[name] = max(parts(shapely.union(closed[name], gap, grid_size=_GRID_M)), key=lambda part: part.area)
    return closed


def _shifts_m(all_edges: Sequence[Wall]) -> dict[Wall, float]:
    """How far outwards each edge must move. Edges that face each other, directly or in a chain, get one line."""
    groups = {edge: [edge] for edge in all_edges}
    for one, other in combinations(all_edges, 2):
        if groups[one] is not groups[other] and _face_each_other(one, other):
            merged = groups[one] + groups[other]
            groups |= dict.fromkeys(merged, merged)

    def shift_m(edge: Wall, group: Sequence[Wall]) -> float:
        sides = [[each for each in group if (_cosine(edge, each) > 0) == same] for same in (True, False)]
        return fmean(
            fmean([edge.measure(each.at(each.length_m / 2))[1] for each in side], [each.length_m for each in side])
            for side in sides
            if side
        )

    return {edge: shift_m(edge, group) for edge, group in groups.items()}


def _cosine(one: Wall, other: Wall) -> float:
    (x, y), (other_x, other_y) = one.direction, other.direction
    return x * other_x + y * other_y


def _face_each_other(one: Wall, other: Wall) -> bool:
    if _cosine(one, other) > -_PARALLEL:
        return False
    (first_m, gap_m), (last_m, _) = one.measure(other.end), one.measure(other.start)
    return -TOLERANCE_M < gap_m < THICKEST_WALL_M and min(last_m, one.length_m) - max(first_m, 0) > TOLERANCE_M


def _moved(ring: Sequence[Wall], shifts_m: Mapping[Wall, float]) -> list[Position]:
    """The corners where a ring's edges meet once they have moved."""
    corners = []
    for edge, following in zip(ring, [*ring[1:], ring[0]]):
        own_m, next_m = shifts_m[edge], shifts_m[following]
        cosine = _cosine(edge, following)
        if abs(cosine) > 0.95:  # Nearly parallel lines would meet far away.
            corners += [edge.at(edge.length_m, own_m), following.at(0, next_m)]
        else:
            sine = -edge.measure(following.at(1))[1]
            corners.append(edge.at(edge.length_m + (next_m - own_m * cosine) / sine, own_m))
    return corners
