"""What a model says of its own occupancy: floor areas, and People objects with their schedules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cozy.building.energyplus.model import Fields, Model, upper
from cozy.building.energyplus.zones import PEOPLE_TARGET, ModelZone


class ScheduledPeople(NamedTuple):
    zone: int
    design_count: float
    schedule: str


def floor_area_m2(model: Model, zone: ModelZone, space: str | None = None) -> float:
    """Of one copy of a zone, or of one of its spaces: as stated, or else the sum of its floors."""
    stated = (model.find("Space", space) if space else model.all("Zone")[zone.name]) or {}
    if isinstance(area_m2 := stated.get("floor_area"), int | float) and area_m2 > 0:
        return float(area_m2)
    floors = [
        fields
        for fields in model.all("BuildingSurface:Detailed").values()
        if upper(fields.get("surface_type")) == "FLOOR"
    ]
    floors += [fields for kind in model.objects if kind.startswith("Floor:") for fields in model.all(kind).values()]
    floors = [fields for fields in floors if upper(fields.get("zone_name")) == upper(zone.name)]
    if space and len(zone.spaces) > 1:
        floors = [fields for fields in floors if upper(fields.get("space_name")) == upper(space)]
    return sum(map(_area_m2, floors))


def scheduled_people(model: Model, zones: Sequence[ModelZone]) -> list[ScheduledPeople]:
    """The People objects that hold anybody, zone by zone."""
    return [
        ScheduledPeople(index, design_count, upper(model.all("People")[name]["number_of_people_schedule_name"]))
        for index, zone in enumerate(zones)
        for name in zone.people
        if (design_count := _design_count(model, zone, model.all("People")[name]))
    ]


def schedules_alone(model: Model) -> Model:
    """The model's schedules and calendar without its building. The engine runs a year of that in about a second."""
    kept = ("Schedule", "RunPeriod", "Timestep", "Output", "Site:Location")
    part = Model(
        model.source, model.version, {kind: named for kind, named in model.objects.items() if kind.startswith(kept)}
    )
    part.objects.pop("Schedule:File:Shading", None)
    part.add("Building", "Schedules", minimum_number_of_warmup_days=1)
    rules = {"starting_vertex_position": "UpperLeftCorner", "vertex_entry_direction": "Counterclockwise"}
    part.add("GlobalGeometryRules", "Rules", **rules, coordinate_system="World")
    return part


def _area_m2(surface: Fields) -> float:
    if "vertices" not in surface:
        return float(surface.get("length", 0) * surface.get("width", 0))
    corners = np.array(
        [[vertex.get(f"vertex_{axis}_coordinate", 0) for axis in "xyz"] for vertex in surface["vertices"]]
    )
    return float(np.linalg.norm(np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)) / 2)


def _design_count(model: Model, zone: ModelZone, people: Fields) -> float:
    """A zone, or each space of it that the object names, gets the object's full count or density."""
    target = people[PEOPLE_TARGET]
    listed = {upper(entry.get("space_name")) for entry in (model.find("SpaceList", target) or {}).get("spaces", ())}
    spaces = (
        []
        if upper(target) == upper(zone.name)
        else [each for each in zone.spaces if upper(each) in {*listed, upper(target)}]
    )
    areas_m2 = [floor_area_m2(model, zone, space) for space in spaces or [None]]  # type: ignore[list-item]
    method = upper(people.get("number_of_people_calculation_method", "People"))
    if method == "PEOPLE/AREA":
        return float(people.get("people_per_floor_area", 0) * sum(areas_m2))
    if method == "AREA/PERSON":
        return float(sum(areas_m2) / each_m2) if (each_m2 := people.get("floor_area_per_person")) else 0.0
    return float(people.get("number_of_people", 0) * len(areas_m2))
