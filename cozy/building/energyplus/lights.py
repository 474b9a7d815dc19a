"""Making each zone's lights dimmable.

The actuator on a light's power would override daylighting. So each zone's lights get their own copy of their schedule,
which the worker sets to a share of the original. Left alone, the copy changes nothing.
"""

from collections.abc import Collection, Sequence

from cozy.building.energyplus.model import Model, groups_of, upper
from cozy.building.energyplus.schedules import Schedules
from cozy.building.energyplus.zones import PEOPLE_TARGET, ModelZone, list_members, split_by_member
from cozy.building.wiring import Actuator

_MAY_NAME_LIGHTS = ("EnergyManagementSystem:", "Meter:", "DemandManager:", "Output:")


def make_dimmable(
    model: Model, zones: Sequence[ModelZone], actuated: Collection[str]
) -> tuple[dict[str, tuple[Actuator, ...]], set[str]]:
    """Each zone's dimmers by its name, and the zones whose lights cannot be dimmed in full.

    There, one of the model's programs sets the lights, or the scenario has an actuator on them: one of `actuated`.
    """
    own_actuators = model.all("EnergyManagementSystem:Actuator").values()
    driven = {*actuated, *(upper(actuator.get("actuated_component_unique_name")) for actuator in own_actuators)}
    owner = {upper(place): zone for zone in zones for place in (zone.name, *zone.spaces)}
    schedules = Schedules(model)
    overruled: set[str] = set()
    to_split = []
    for name, fields in model.all("Lights").items():
        members = [] if upper(fields.get(PEOPLE_TARGET)) in owner else list_members(model, fields.get(PEOPLE_TARGET))
        if members and _is_mentioned(model, name):
            overruled |= {owner[upper(member)].name for member in members if upper(member) in owner}
        elif members:
            to_split.append(name)
    split_by_member(model, "Lights", PEOPLE_TARGET, to_split)

    dimmers: dict[str, dict[str, Actuator]] = {zone.name: {} for zone in zones}
    for name, fields in model.all("Lights").items():
        zone, original = owner.get(upper(fields.get(PEOPLE_TARGET))), upper(fields.get("schedule_name"))
        if not zone or not zone.has_thermostat:
            continue
        can_copy = original in schedules and original not in driven  # A copy would not follow the program.
        if not can_copy or driven & {upper(name), *(upper(f"{space} {name}") for space in zone.spaces)}:
            overruled.add(zone.name)
        if can_copy:
            if original not in dimmers[zone.name]:
                copy = f"COZY LIGHTS {sum(map(len, dimmers.values()))}"
                kind = schedules.copy(original, copy)
                dimmers[zone.name][original] = Actuator("share", (kind, "Schedule Value", copy, original), "Lights")
            fields["schedule_name"] = dimmers[zone.name][original].address[2]
    return {name: tuple(found.values()) for name, found in dimmers.items()}, overruled


def _is_mentioned(model: Model, name: str) -> bool:
    """Whether another object names some Lights, perhaps as the engine does on a list: '<zone or space> <name>'."""
    ending = upper(f" {name}")
    return any(
        isinstance(value, str) and upper(f" {value}").endswith(ending)
        for kind, _, fields in model.each()
        if kind.startswith(_MAY_NAME_LIGHTS)
        for group in groups_of(fields)
        for value in group.values()
    )
