"""Discovering a model's zones, and which of them will obey a band."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cozy.building.energyplus.model import Fields, Model, upper

PEOPLE_TARGET = "zone_or_zonelist_or_space_or_spacelist_name"
_SETPOINT_SCHEDULES = {
    "ThermostatSetpoint:DualSetpoint": (
        "heating_setpoint_temperature_schedule_name",
        "cooling_setpoint_temperature_schedule_name",
    ),
    "ThermostatSetpoint:SingleHeating": ("setpoint_temperature_schedule_name",),
    "ThermostatSetpoint:SingleCooling": ("setpoint_temperature_schedule_name",),
    "ThermostatSetpoint:SingleHeatingOrCooling": ("setpoint_temperature_schedule_name",),
}
_REMARKS = {
    frozenset({1.0}): "it only heats",
    frozenset({2.0}): "it only cools",
}


@dataclass
class ModelZone:
    name: str
    spaces: list[str] = field(default_factory=list)
    people: list[str] = field(default_factory=list)  # Names of People objects.
    has_thermostat: bool = False
    setpoint_schedules: set[str] = field(default_factory=set)
    deaf: str = ""  # Why it would ignore a band, and the cure.
    remark: str = ""


def discover_zones(model: Model) -> dict[str, ModelZone]:
    """The model's zones in its order, by their upper-case names."""
    zones = {upper(name): ModelZone(name) for name in model.all("Zone")}
    members = {key: [zone] for key, zone in zones.items()}
    for name, space in model.all("Space").items():
        if zone := zones.get(upper(space.get("zone_name"))):
            zone.spaces.append(name)
            members.setdefault(upper(name), [zone])
    for kind, wrapper, item in (("ZoneList", "zones", "zone_name"), ("SpaceList", "spaces", "space_name")):
        for name, fields in model.all(kind).items():
            listed = (zone for entry in fields.get(wrapper, ()) for zone in members.get(upper(entry.get(item)), ()))
            members.setdefault(upper(name), list({zone.name: zone for zone in listed}.values()))

    for name, people in model.all("People").items():
        for zone in members.get(upper(people.get(PEOPLE_TARGET)), ()):
            zone.people.append(name)
    for thermostat in model.all("ZoneControl:Thermostat").values():
        for zone in members.get(upper(thermostat.get("zone_or_zonelist_name")), ()):
            _read_thermostat(model, thermostat, zone)
    for staged in model.all("ZoneControl:Thermostat:StagedDualSetpoint").values():
        for zone in members.get(upper(staged.get("zone_or_zonelist_name")), ()):
            zone.has_thermostat, zone.deaf = True, "its thermostat is staged. Give it a plain ZoneControl:Thermostat"
    for name, actuator in model.all("EnergyManagementSystem:Actuator").items():
        zone = zones.get(upper(actuator.get("actuated_component_unique_name")))
        if zone and upper(actuator.get("actuated_component_type")) == "ZONE TEMPERATURE CONTROL":
            zone.deaf = f"the EMS actuator '{name}' sets its setpoints. Remove that actuator"
    return zones


def _read_thermostat(model: Model, thermostat: Fields, zone: ModelZone) -> None:
    zone.has_thermostat = True
    for number in range(1, 5):
        kind = model.schema.resolve_type_name(thermostat.get(f"control_{number}_object_type", "")) or ""
        setpoints = model.find(kind, thermostat.get(f"control_{number}_name")) or {}
        zone.setpoint_schedules |= {
            upper(setpoints[key]) for key in _SETPOINT_SCHEDULES.get(kind, ()) if key in setpoints
        }

    control_types = frozenset(_schedule_values(model, thermostat.get("control_type_schedule_name"), ""))
    if thermostat.get("temperature_difference_between_cutout_and_setpoint", 0) > 0:
        zone.deaf = "its thermostat has a cut-out temperature difference. Set that to 0"
    elif control_types == {0}:
        zone.deaf = "its thermostat's control type is always 0. Schedule type 4"
    elif 3 in control_types:
        zone.remark = "at control type 3 it has one setpoint, and is held at the band's cooling side"
    elif 0 in control_types:
        zone.remark = "it ignores bands while its control type is scheduled as 0"
    else:
        zone.remark = _REMARKS.get(control_types, "")


def _schedule_values(model: Model, name: object, level: str) -> Iterator[float]:
    """Every value that a schedule can take. `level` is '' for a whole schedule, then 'Week', then 'Day'."""
    for kind in model.objects:
        parts = [*kind.split(":"), ""]
        if parts[0] != "Schedule" or (parts[1] if parts[1] in ("Week", "Day") else "") != level:
            continue
        fields = model.find(kind, name) or {}
        for group in [fields, *(item for value in fields.values() if isinstance(value, list) for item in value)]:
            for key, value in group.items():
                if key.endswith(("schedule_week_name", "schedule_day_name")):
                    yield from _schedule_values(model, value, "Week" if key.endswith("week_name") else "Day")
                elif key in ("field", "value", "value_until_time", "hourly_value") or key.startswith("hour_"):
                    try:
                        yield float(value)
                    except ValueError:
                        continue  # A compact schedule mixes words with its values.
