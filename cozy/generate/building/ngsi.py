"""A plan from NGSI-LD entities: rooms, windows and doors as meshes or outlines, as converters from IFC write them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from shapely import Polygon

from cozy.base import limits
from cozy.base.errors import InputError, counted, listing
from cozy.generate.building import outlines
from cozy.generate.building.entities import Entity, Shape, read_entities
from cozy.generate.building.gaps import close_gaps
from cozy.generate.building.mesh_openings import fit_openings
from cozy.generate.building.plan import Plan, Room, Storey
from cozy.generate.building.uses import USES

_FLAT_STOREY_M = 3.0
_LOWEST_STOREY_M = 1.5
_USE_BY_NAME = {
    "meeting|conference": "meeting",
    "lab|laboratory": "lab",
    "kitchen": "kitchen",
    "lounge|break": "lounge",
    "corridor|hall|hallway|lobby|stairs?": "corridor",
    "storage|store": "storage",
    "living": "living-room",
    "bedroom": "bedroom",
    "bathroom": "bathroom",
}


@dataclass(frozen=True)
class _Space:
    """A room as its entity has it. The ceiling is at its mean height."""

    entity: Entity
    name: str
    footprint: Polygon
    floor_m: float
    ceiling_m: float


def read_ngsi(path: Path) -> Plan:
    entities = read_entities(path)
    rooms = [entity for entity in entities if entity.type == "Room"]
    if not rooms:
        found = listing(dict.fromkeys(entity.type for entity in entities))
        raise InputError(
            f"{path} has no entities of type Room (types found: {found}). Give the file or folder with them."
        )
    limits.ZONES.check(len(rooms), path)
    notes: list[str] = []
    floors = [entity for entity in entities if entity.type == "Floor"]
    spaces = _spaces(rooms, floors, notes)
    levels = _levels(spaces)
    limits.STOREYS.check(len(levels), path)

    floors_m = [min(space.floor_m for space in level) for level in levels]
    tops_m = [*floors_m[1:], max(floors_m[-1] + _LOWEST_STOREY_M, *(space.ceiling_m for space in levels[-1]))]
    storeys = []
    for number, (level, floor_m, top_m) in enumerate(zip(levels, floors_m, tops_m), start=1):
        name = floor.name if (floor := _floor_of(level[0].entity, floors)) else f"Storey {number}"
        below_ground = floor_m + top_m < 0
        storeys.append(Storey(name, round(top_m - floor_m, 3), below_ground, _rooms(level, str(path))))
        notes += outlines.courtyard_notes({room.name: room.shape for room in storeys[-1].rooms}, name)
        if tall := [space.name for space in level if space.ceiling_m > top_m + outlines.THICKEST_WALL_M]:
            notes.append(f"Rooms that reach into the next storey are cut off at its floor: {listing(tall, 6)}.")
        if below_ground:
            notes.append(f"{name} lies below z = 0, so its outer walls touch the ground unless they have openings.")

    storeys, opening_notes = fit_openings(storeys, floors_m, entities, {each.name: each.entity for each in spaces})
    made = [room for storey in storeys for room in storey.rooms]
    drawn_m2, grown_m2 = sum(space.footprint.area for space in spaces), sum(room.area_m2 for room in made)
    if abs(grown_m2 - drawn_m2) > 0.05:
        notes.append(
            f"Rooms are grown to the centres of their shared walls, from {drawn_m2:,.1f} to {grown_m2:,.1f} m²."
        )
    uses = listing(f"{count} {use}" for use, count in Counter(room.use for room in made).most_common())
    notes.append(f"Uses are taken from room names, or else are offices ({uses}). People follow from floor area.")
    notes.append("The y axis is taken to point north.")
    name = next((entity.name for entity in entities if entity.type == "Building"), "Building")
    return Plan(str(path), name, tuple(storeys), notes=(*notes, *opening_notes))


def _names(rooms: Sequence[Entity], notes: list[str]) -> list[str]:
    """Names that the engine can take and tell apart."""
    names: dict[str, str] = {}
    changed = []
    for room in rooms:
        words = re.sub(r"[,;!\x00-\x1f]", " ", room.name).split() or ["Room"]
        name = base = " ".join(words).encode(errors="ignore")[:50].decode(errors="ignore").strip()
        copy = 1
        while name.casefold() in names:
            name = f"{base} ({(copy := copy + 1)})"
        names[name.casefold()] = name
        if name != room.name:
            changed.append(f"'{room.name}' as '{name}'")
    if changed:
        notes.append(f"Rooms with repeated or unusable names are renamed: {listing(changed, 6)}.")
    return list(names.values())


def _floor_of(room: Entity, floors: Sequence[Entity]) -> Entity | None:
    holding = (each for each in floors if each.id in room.related("onFloor") or room.id in each.related("roomsOnFloor"))
    return next(holding, None)


def _spaces(rooms: Sequence[Entity], floors: Sequence[Entity], notes: list[str]) -> list[_Space]:
    shapes = [room.shape() for room in rooms]
    if odd := next((room for room, shape in zip(rooms, shapes) if shape.is_flat != shapes[0].is_flat), None):
        raise InputError(f"{odd} and '{rooms[0].name}' mix 2D and 3D coordinates. Give all rooms in one form.")
    keys = [floor.id if (floor := _floor_of(room, floors)) else "".join(room.related("onFloor")) for room in rooms]
    order = [key for key in dict.fromkeys([*(floor.id for floor in floors), *keys]) if key in keys]
    if shapes[0].is_flat:
        notes.append(f"The rooms are 2D, so storeys are {_FLAT_STOREY_M:g} m high, and stacked in the order listed.")

    spaces, sloped = [], []
    for room, name, shape, key in zip(rooms, _names(rooms, notes), shapes, keys):
        footprint = _footprint(room, shape)
        floor_m = order.index(key) * _FLAT_STOREY_M if shape.is_flat else float(shape.points[:, 2].min())
        height_m = _FLAT_STOREY_M
        if shape.faces and not shape.is_flat and np.ptp(shape.points[:, 2]) > outlines.TOLERANCE_M:
            height_m = _mean_height_m(shape, footprint)
            if np.ptp(shape.points[:, 2]) > height_m + 0.1:
                sloped.append(name)
        elif not shape.is_flat:
            notes.append(f"A room that is only the outline of its floor is taken as {_FLAT_STOREY_M:g} m high.")
        spaces.append(_Space(room, name, footprint, floor_m, floor_m + height_m))
    if sloped:
        notes.append(f"Sloping ceilings are made flat in: {listing(sloped, 8)}.")
    notes[:] = dict.fromkeys(notes)
    return spaces


def _footprint(room: Entity, shape: Shape) -> Polygon:
    if shape.faces:
        pieces = outlines.parts(_ground_covered(shape))
    else:
        pieces = [Polygon(shape.points[:, :2])] if len(shape.points) > 2 else []
    if len(pieces) != 1:
        raise InputError(f"{room} covers {counted(len(pieces), 'area')} of floor. Give each room one.")
    outlines.check_outline(pieces[0], str(room))
    return pieces[0]


def _ground_covered(shape: Shape) -> shapely.Geometry:
    """What the faces cover as seen from above; or, if they are all walls, what they enclose."""
    shadows = np.array([Polygon(shape.points[face, :2]) for face in shape.faces])
    covering = shapely.get_parts(shapely.make_valid(shadows[shapely.area(shadows) > 1e-8]))
    if len(covering):
        return shapely.union_all(covering[shapely.area(covering) > 0], grid_size=1e-4)
    return shapely.build_area(shapely.union_all(shapely.get_exterior_ring(shadows), grid_size=1e-4))


def _mean_height_m(shape: Shape, footprint: Polygon) -> float:
    """The volume under the ceiling over the floor's area. A room without a ceiling is as high as its walls."""
    points = shape.points - shape.points.min(axis=0)
    volume_m3 = 0.0
    for face in shape.faces:
        # A fan of triangles from the first corner. Their areas have signs, so the face need not be convex.
        first, second, third = points[face[0]], points[face[1:-1]], points[face[2:]]
        areas_m2 = np.cross(second - first, third - first)[:, 2] / 2
        volume_m3 += abs(areas_m2 @ (first + second + third)[:, 2] / 3)
    height_m = float(volume_m3 / footprint.area)
    return height_m if height_m > outlines.TOLERANCE_M else float(points[:, 2].max())


def _levels(spaces: Sequence[_Space]) -> list[list[_Space]]:
    """Rooms by storey, the lowest first. Floors a few steps apart are one storey."""
    floors_m: list[float] = []
    for floor_m in sorted(space.floor_m for space in spaces):
        if not floors_m or floor_m - floors_m[-1] >= _LOWEST_STOREY_M:
            floors_m.append(floor_m)
    return [[space for space in spaces if 0 <= space.floor_m - floor_m < _LOWEST_STOREY_M] for floor_m in floors_m]


def _rooms(level: Sequence[_Space], source: str) -> tuple[Room, ...]:
    drawn = {space.name: space.footprint for space in level}
    outlines.refuse_overlaps(drawn, source)
    shapes = close_gaps(drawn)
    outlines.refuse_overlaps(shapes, f"{source} (with the gaps for walls closed)")
    rooms = []
    for name, walls in outlines.find_walls(shapes).items():
        named = (
            use for words, use in _USE_BY_NAME.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", name.lower())
        )
        use = next(named, "office")
        rooms.append(Room(name, use, USES[use].people_in(drawn[name].area), shapes[name], tuple(walls)))
    return tuple(rooms)
