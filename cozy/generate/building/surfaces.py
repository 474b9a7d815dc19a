"""A plan's walls, floors and ceilings in three dimensions, each matched with what lies behind it."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import shapely
from shapely import Polygon

from cozy.generate.building.outlines import edges, parts, rings
from cozy.generate.building.plan import OpeningKind, Plan, Room, Storey, Wall

Vertex = tuple[float, float, float]
Behind = Literal["air", "ground", "room"]


class Surface(NamedTuple):
    """Its corners run anticlockwise as seen from outside its room. `twin` names its other side."""

    name: str
    room: str
    kind: Literal["wall", "floor", "ceiling"]
    behind: Behind
    corners: tuple[Vertex, ...]
    area_m2: float
    twin: str = ""
    openings: tuple[tuple[OpeningKind, tuple[Vertex, ...]], ...] = ()


def surfaces_of(plan: Plan) -> list[Surface]:
    found: list[Surface] = []
    floor_m = -sum(storey.height_m for storey in plan.storeys if storey.below_ground)
    for below, above in zip([None, *plan.storeys], [*plan.storeys, None]):
        found += _slabs(below, above, floor_m)
        if above:
            found += _walls(above, floor_m)
            floor_m += above.height_m
    return found


def _walls(storey: Storey, floor_m: float) -> Iterator[Surface]:
    names = {
        (wall.start, wall.end): f"{room.name} wall {number}"
        for room in storey.rooms
        for number, wall in enumerate(room.walls, start=1)
    }
    for room in storey.rooms:
        for wall in room.walls:
            buried = storey.below_ground and not wall.openings
            yield Surface(
                names[wall.start, wall.end],
                room.name,
                "wall",
                "room" if wall.neighbour else "ground" if buried else "air",
                _upright(wall, 0, wall.length_m, floor_m, floor_m + storey.height_m),
                wall.length_m * storey.height_m,
                names[wall.end, wall.start] if wall.neighbour else "",
                tuple(
                    (kind, _upright(wall, left_m, right_m, floor_m + sill_m, floor_m + head_m))
                    for kind, left_m, right_m, sill_m, head_m in wall.openings
                    if not wall.neighbour  # An inner door is shut, and counts as wall.
                ),
            )


def _upright(wall: Wall, left_m: float, right_m: float, low_m: float, high_m: float) -> tuple[Vertex, ...]:
    left, right = wall.at(left_m), wall.at(right_m)
    return (*left, high_m), (*left, low_m), (*right, low_m), (*right, high_m)


def _slabs(below: Storey | None, above: Storey | None, level_m: float) -> list[Surface]:
    """The ceilings of one storey and the floors of the next."""
    found: list[Surface] = []
    counts: dict[tuple[str, str], int] = {}

    def slab(room: Room, kind: Literal["floor", "ceiling"], behind: Behind, piece: Polygon) -> Surface:
        number = counts[room.name, kind] = counts.get((room.name, kind), 0) + 1
        corners = tuple((x, y, level_m) for x, y in rings(piece)[0])[:: 1 if kind == "ceiling" else -1]
        return Surface(f"{room.name} {kind} {number}", room.name, kind, behind, corners, piece.area)

    def uncovered(room: Room, others: Sequence[Room]) -> list[Polygon]:
        cover = shapely.union_all([other.shape for other in others if other.shape.intersects(room.shape)])
        return _convex(room.shape if cover.is_empty else room.shape - cover)

    lower, upper = below.rooms if below else (), above.rooms if above else ()
    for under in lower:
        for over in upper:
            for piece in _convex(under.shape & over.shape) if under.shape.intersects(over.shape) else ():
                ceiling, floor = slab(under, "ceiling", "room", piece), slab(over, "floor", "room", piece)
                found += [ceiling._replace(twin=floor.name), floor._replace(twin=ceiling.name)]
        buried = above is not None and above.below_ground
        found += [slab(under, "ceiling", "ground" if buried else "air", piece) for piece in uncovered(under, upper)]
    grounded = below is None or below.below_ground
    for over in upper:
        found += [slab(over, "floor", "ground" if grounded else "air", piece) for piece in uncovered(over, lower)]
    return found


def _convex(geometry: shapely.Geometry) -> list[Polygon]:
    """Convex pieces, since the engine takes no holes and gets the shadows of other shapes wrong."""
    pieces = []
    for shape in parts(geometry):
        inward = (
            edge
            for ring in map(edges, rings(shape))
            for edge, following in zip(ring, [*ring[1:], ring[0]])
            if edge.measure(following.end)[1] > 1e-3
        )
        if (edge := next(inward, None)) is None:
            pieces.append(shape)
            continue
        far_m = shape.length
        side = Polygon([edge.at(-far_m), edge.at(far_m), edge.at(far_m, far_m), edge.at(-far_m, far_m)])
        pieces += _convex(shapely.intersection(shape, side, grid_size=1e-4))
        pieces += _convex(shapely.difference(shape, side, grid_size=1e-4))
    return pieces
