"""Turning NGSI-LD windows and doors, however detailed, into rectangles in outer walls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import shapely

from cozy.base.errors import counted, listing
from cozy.generate.building.entities import Entity
from cozy.generate.building.plan import Opening, OpeningKind, Point, Storey, Wall

_REACH_M = 0.6  # From a wall's inner face to the middle of a frame.
_MARGIN_M = 0.02
_SMALLEST_M = 0.15
_FLAT_HEIGHTS_M: dict[OpeningKind, tuple[float, float]] = {"window": (0.9, 2.3), "door": (0.0, 2.1)}


def fit_openings(
    storeys: Sequence[Storey], floors_m: Sequence[float], entities: Sequence[Entity], rooms: Mapping[str, Entity]
) -> tuple[list[Storey], list[str]]:
    """The storeys with openings, and notes. One that spans rooms or storeys is shared among them."""
    walls = {room.name: list(room.walls) for storey in storeys for room in storey.rooms}
    listed = {name: {*room.related("windowsInRoom"), *room.related("doorsInRoom")} for name, room in rooms.items()}
    notes = []
    for kind in _FLAT_HEIGHTS_M:
        stated = [entity for entity in entities if entity.type == kind.title()]
        left_out, any_flat = [], False
        for entity in stated:
            shape, placed = entity.shape(), False
            any_flat |= shape.is_flat
            hull = shapely.get_coordinates(shapely.multipoints(shape.points[:, :2]).convex_hull).tolist()
            for storey, floor_m in zip(storeys, floors_m):
                heights_m = _FLAT_HEIGHTS_M[kind] if shape.is_flat else shape.points[:, 2] - floor_m
                sill_m, head_m = max(float(min(heights_m)), 0), min(float(max(heights_m)), storey.height_m - _MARGIN_M)
                # Without heights, only a room's own list says which storey an opening is on.
                on_storey = len(storeys) == 1 or any(entity.id in listed[room.name] for room in storey.rooms)
                if head_m - sill_m >= _SMALLEST_M and (on_storey or not shape.is_flat):
                    for room in storey.rooms:
                        opened = [_opened(wall, kind, hull, sill_m, head_m) for wall in walls[room.name]]
                        placed |= opened != walls[room.name]
                        walls[room.name] = opened
            left_out += [] if placed else [entity.name]
        if any_flat:
            notes.append("2D {}s reach from {:g} to {:g} m above the floor.".format(kind, *_FLAT_HEIGHTS_M[kind]))
        if left_out:
            notes.append(
                f"Of {counted(len(stated), kind)}, {len(left_out)} left out as being in no outer wall, "
                f"or on top of another opening: {listing(left_out, 3)}."
            )
    if absent := set().union(*listed.values()) - {entity.id for entity in entities}:
        notes.append(f"Rooms list {counted(len(absent), 'window or door', 'windows or doors')} that no file describes.")
    fitted = [
        replace(storey, rooms=tuple(replace(room, walls=tuple(walls[room.name])) for room in storey.rooms))
        for storey in storeys
    ]
    return fitted, notes


def _opened(wall: Wall, kind: OpeningKind, hull: Sequence[Point], sill_m: float, head_m: float) -> Wall:
    """The wall with the part of an opening that lies in it, if any does."""
    if wall.neighbour:
        return wall
    along_m, outside_m = zip(*map(wall.measure, hull))
    lies_along = max(along_m) - min(along_m) > max(outside_m) - min(outside_m)
    left_m, right_m = max(min(along_m), _MARGIN_M), min(max(along_m), wall.length_m - _MARGIN_M)
    opening = Opening(kind, left_m, right_m, sill_m, head_m)
    fits = lies_along and abs(max(outside_m) + min(outside_m)) / 2 < _REACH_M and right_m - left_m >= _SMALLEST_M
    if not fits or any(map(opening.overlaps, wall.openings)):
        return wall
    return wall._replace(openings=(*wall.openings, opening))
