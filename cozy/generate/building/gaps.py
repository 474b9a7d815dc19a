"""Growing rooms that are drawn to the faces of their walls, until they meet inside those walls."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean

import shapely
from shapely import Polygon

from cozy.generate.building.outlines import THICKEST_WALL_M, TOLERANCE_M, edges, filled, parts, rings
from cozy.generate.building.plan import Point, Wall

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
    solid = shapely.union_all([filled(whole), *(shaft for shaft in shafts if shaft.area < _LARGEST_SHAFT_M2)])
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


def _moved(ring: Sequence[Wall], shifts_m: Mapping[Wall, float]) -> list[Point]:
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
