"""Making each zone's lights dimmable.

The actuator on a light's power would override daylighting. So each zone's lights get their own copy of their schedule,
which the worker sets to a share of the original. Left alone, the copy changes nothing.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from cozy.building.energyplus.model import Model, upper
from cozy.building.energyplus.zones import PEOPLE_TARGET, ModelZone
from cozy.building.wiring import Actuator

_TARGET = PEOPLE_TARGET
_SCHEDULES = ("Schedule:Compact", "Schedule:Year", "Schedule:Constant", "Schedule:File")


def make_dimmable(model: Model, zones: Sequence[ModelZone]) -> dict[str, tuple[Actuator, ...]]:
    """Each zone's dimmers, by its name. A zone has none if the model's own programs drive any of its lights."""
    driven = {
        upper(actuator.get("actuated_component_unique_name"))
        for actuator in model.all("EnergyManagementSystem:Actuator").values()
    }
    owner = {upper(space): zone for zone in zones for space in (zone.name, *zone.spaces)}
    kinds = {upper(name): (kind, fields) for kind in _SCHEDULES for name, fields in model.all(kind).items()}
    lights = dict(_one_for_each_place(model, set(owner)))

    fixed = {
        zone.name
        for name, fields in lights.items()
        if (zone := owner.get(upper(fields.get(_TARGET))))
        and (
            driven & {upper(name), upper(fields.get("schedule_name")), *(upper(f"{s} {name}") for s in zone.spaces)}
            or upper(fields.get("schedule_name")) not in kinds
        )
    }
    dimmers: dict[str, dict[str, Actuator]] = {zone.name: {} for zone in zones}
    for fields in lights.values():
        zone, original = owner.get(upper(fields.get(_TARGET))), upper(fields.get("schedule_name"))
        if zone and zone.has_thermostat and zone.name not in fixed:
            if original not in dimmers[zone.name]:
                name, (kind, schedule) = f"COZY LIGHTS {sum(map(len, dimmers.values()))}", kinds[original]
                model.add(kind, name, **deepcopy(schedule))
                dimmers[zone.name][original] = Actuator("share", (kind, "Schedule Value", name, original), "Lights")
            fields["schedule_name"] = dimmers[zone.name][original].address[2]
    if lights:
        model.objects["Lights"] = lights
    return {name: tuple(found.values()) for name, found in dimmers.items()}


def _one_for_each_place(model: Model, places: set[str]) -> Iterator[tuple[str, dict[str, object]]]:
    """Lights on a list become one object for each member, named as the engine would name it."""
    for name, fields in model.all("Lights").items():
        target = fields.get(_TARGET)
        members = [
            *(entry.get("zone_name") for entry in (model.find("ZoneList", target) or {}).get("zones", ())),
            *(entry.get("space_name") for entry in (model.find("SpaceList", target) or {}).get("spaces", ())),
        ]
        if upper(target) in places or not members:
            yield name, fields
        else:
            yield from ((f"{member} {name}", fields | {_TARGET: member}) for member in members)
