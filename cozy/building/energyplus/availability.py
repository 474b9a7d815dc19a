"""Starting plant that is scheduled off, whenever a zone needs it to hold a band."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cozy.building.energyplus.model import Fields, upper
from cozy.building.energyplus.programs import BEFORE_PLANT, Programs
from cozy.building.energyplus.systems import SIDES, Part, Side, Systems
from cozy.building.energyplus.thermostats import Bands, BandVariables

# Where other equipment is always available, scheduled equipment starts only once the zone misses its band by this much.
_TOLERANCE_K = 0.5

_AVAILABILITY = re.compile(
    r"(terminal_unit_|primary_air_)?((?P<side>heating|cooling)_)?availability_schedule(_name)?"
    r"(_(?P<later_side>heating|cooling))?"
)
_OPERATING_SCHEDULES = {
    "AvailabilityManager:Scheduled": "schedule_name",
    "AvailabilityManager:ScheduledOff": "schedule_name",
    "AvailabilityManager:NightCycle": "fan_schedule_name",
}
_NOT_NEEDED = ("Humidifier", "Dehumidifier", "HeatExchanger:AirToAir", "HeatExchanger:Desiccant", "Fan:ZoneExhaust")
_SWITCHES = (("Availability Status", "AirLoopHVAC"), ("On/Off Supervisory", "Plant Loop Overall"))


class _Switch(NamedTuple):
    """A field whose schedule stops some equipment while it is 0."""

    fields: Fields
    field: str


def run_on_demand(programs: Programs, systems: Systems, bands: Bands) -> None:
    switches: dict[tuple[int, str], _Switch] = {}
    needs: dict[tuple[int, str], list[str]] = defaultdict(list)
    own_actuators = {name: key for each in _SWITCHES for name, key in programs.own_actuators(*each).items()}
    needs_of_actuator: dict[str, list[str]] = defaultdict(list)

    for zone, band in bands.items():
        for side in SIDES:
            serving = systems.serving(zone, side)
            by_system = [list(_switches(programs, systems, sorted(parts), zone, side)) for parts in serving]
            loops = {part.name for parts in serving for part in parts if part.kind.endswith(("AirLoopHVAC", "Loop"))}
            actuators = [name for name, key in own_actuators.items() if key in loops]
            if not any(by_system) and not actuators:
                continue
            need = _need(programs, zone, band, side, has_other_equipment=any(by_system) and not all(by_system))
            for switch in (each for found in by_system for each in found):
                key = id(switch.fields), switch.field
                switches[key] = switch
                needs[key].append(need)
            for name in actuators:
                needs_of_actuator[name].append(need)

    conditions: dict[tuple[str, ...], str] = {}
    for key, (fields, field) in switches.items():
        zones = tuple(dict.fromkeys(needs[key]))
        if zones not in conditions:
            conditions[zones] = programs.any_of(zones, BEFORE_PLANT)
        condition = conditions[zones]
        if "fraction" in field or "flow_rate" in field:  # A share above 0 is kept.
            condition += f" && ({programs.scheduled(fields[field])} <= 0)"
        programs.override_field(fields, field, condition, 1, blank=1, point=BEFORE_PLANT)
    for name, zone_needs in needs_of_actuator.items():
        programs.suspend(name, programs.any_of(zone_needs, BEFORE_PLANT), BEFORE_PLANT)


def _need(programs: Programs, zone: str, band: BandVariables, side: Side, *, has_other_equipment: bool) -> str:
    """The condition that a zone has a band, and needs heating or cooling in this step to hold it."""
    word, beyond = side.capitalize(), ">" if side == "heating" else "<"
    load = programs.sensor(f"Zone Predicted Sensible Load to {word} Setpoint Heat Transfer Rate", zone)
    test = f"{band.holds} && ({load} {beyond} 0)"
    if has_other_equipment:
        setpoint = programs.sensor(f"Zone Thermostat {word} Setpoint Temperature", zone)
        air = programs.sensor("Zone Mean Air Temperature", zone)
        shortfall = f"{setpoint} - {air}" if side == "heating" else f"{air} - {setpoint}"
        test += f" && ({shortfall} > {_TOLERANCE_K})"
    need = programs.variable(f"needs_{side}")
    programs.add(BEFORE_PLANT, f"SET {need} = {test}")
    return f"({need} > 0)"


def _switches(programs: Programs, systems: Systems, parts: list[Part], zone: str, side: Side) -> Iterator[_Switch]:
    """The schedules that can stop one system from heating or cooling a zone."""
    found = [
        _Switch(systems.fields[part], field)
        for part in parts
        if not part.kind.startswith(_NOT_NEEDED)
        for field in _operating_fields(part, systems.fields[part], side)
    ]
    found += [
        _Switch(equipment.entry, f"zone_equipment_sequential_{side}_fraction_schedule_name")
        for equipment in systems.zones[zone].equipment
        if Part(equipment.kind, equipment.name) in parts
    ]
    return (switch for switch in found if _is_sometimes_off(programs, switch.fields.get(switch.field)))


def _operating_fields(part: Part, fields: Fields, side: Side) -> Iterator[str]:
    if part.kind in _OPERATING_SCHEDULES:
        yield _OPERATING_SCHEDULES[part.kind]
    elif part.kind.endswith("OperationSchemes") and not fields.get("control_scheme_2_name"):
        yield "control_scheme_1_schedule_name"  # Several schemes take turns, so none of them is forced.
    for field in fields:
        match = _AVAILABILITY.fullmatch(field)
        is_for_side = match and (match["side"] or match["later_side"] or side) == side
        if is_for_side or field == "pump_flow_rate_schedule_name":
            yield field


def _is_sometimes_off(programs: Programs, schedule: object) -> bool:
    """Equipment that is scheduled off for good is not part of the building, unless an FMU's input switches it."""
    if not schedule:
        return False
    if upper(schedule) in programs.inputs:
        return True
    values = programs.schedules.values(schedule)
    return values != {0} and (not values or min(values) <= 0 or programs.is_driven(schedule))
