"""What `plant = "demand"` does: plant that is scheduled off starts to hold a band, and is sized for the band."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cozy.building.energyplus.model import Fields, upper
from cozy.building.energyplus.programs import BEFORE_PLANT, BEFORE_SETPOINTS, Programs
from cozy.building.energyplus.systems import SIDES, HvacComponent, Side, Systems
from cozy.building.energyplus.thermostats import Bands, BandVariables, OwnSetpoints
from cozy.control.contract import Band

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

_WARMEST_HEATING_DAY_C = 15.0


class _Switch(NamedTuple):
    """A field whose schedule stops some equipment while it is 0."""

    fields: Fields
    field: str


def run_on_demand(programs: Programs, systems: Systems, bands: Bands) -> None:
    """Start equipment that is scheduled off, in the steps when a zone needs it to hold its band."""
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


def _switches(
    programs: Programs, systems: Systems, parts: list[HvacComponent], zone: str, side: Side
) -> Iterator[_Switch]:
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
        if HvacComponent(equipment.kind, equipment.name) in parts
    ]
    return (switch for switch in found if _is_sometimes_off(programs, switch.fields.get(switch.field)))


def _operating_fields(part: HvacComponent, fields: Fields, side: Side) -> Iterator[str]:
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
    """Whether a schedule stops its equipment at times. Equipment that is never on is not started for a band."""
    if not schedule:
        return False
    if upper(schedule) in programs.inputs:
        return True
    values = programs.schedules.values(schedule)
    return values != {0} and (not values or min(values) <= 0 or programs.is_driven(schedule))


def size_for(programs: Programs, bands: Bands, own: Mapping[str, OwnSetpoints], design: Band) -> None:
    """Size autosized plant for a band. Call this before anything that reads the bands, since it sets them.

    On a heating design day, a zone's own heating schedule is raised until its highest value is the band's. Likewise its
    cooling schedule is lowered on a cooling design day. So a model keeps its allowance for the morning's recovery, and
    one that is designed for more than the band is left alone.
    """
    periods = programs.sizing_periods
    on_heating_days = [line for zone in bands for line in _heating_day(programs, bands[zone], own[zone], design)]
    on_cooling_days = [line for zone in bands for line in _cooling_day(programs, bands[zone], own[zone], design)]
    if not periods or not (on_heating_days or on_cooling_days):
        return
    run_period, period, is_heating = len(periods) + 1, programs.variable("period"), programs.variable("heating_day")
    programs.add(
        BEFORE_SETPOINTS,
        f"IF {programs.in_sizing}",
        f"SET {period} = CurrentEnvironment",
        f"IF {period} > {run_period}",  # Coincident plant sizing repeats the periods under later numbers.
        f"SET {period} = 1 + (@Mod ({period} - {run_period + 1}) {len(periods)})",
        "ENDIF",
        f"SET {is_heating} = 0",
        *(
            f"SET {is_heating} = {is_heating} + ({period} == {number})"
            for number, fields in enumerate(periods, start=1)
            if _is_for_heating(fields)
        ),
        *(f"IF {is_heating} > 0", *on_heating_days, "ENDIF"),
        *(f"IF {is_heating} == 0", *on_cooling_days, "ENDIF"),
        "ENDIF",
    )


def _is_for_heating(period: Fields) -> bool:
    says = upper(" ".join(value for value in period.values() if isinstance(value, str)))
    if "WINTER" in says or "SUMMER" in says:
        return "WINTER" in says
    return bool(period.get("maximum_dry_bulb_temperature", 100) < _WARMEST_HEATING_DAY_C)


def _heating_day(programs: Programs, band: BandVariables, own: OwnSetpoints, design: Band) -> list[str]:
    values = programs.schedules.values(own.heating, "WinterDesignDay")
    if values and max(values) >= design.heating_c:
        return []
    heating = str(design.heating_c)
    if values:
        heating = f"{programs.scheduled(own.heating)} + {design.heating_c - max(values):.4f}"
    cooling = programs.scheduled(own.cooling) if own.cooling else design.cooling_c
    return [f"SET {band.heating} = {heating}", f"SET {band.cooling} = @Max {cooling} {band.heating}"]


def _cooling_day(programs: Programs, band: BandVariables, own: OwnSetpoints, design: Band) -> list[str]:
    values = programs.schedules.values(own.cooling, "SummerDesignDay")
    if values and min(values) <= design.cooling_c:
        return []
    cooling = str(design.cooling_c)
    if values:
        cooling = f"{programs.scheduled(own.cooling)} - {min(values) - design.cooling_c:.4f}"
    heating = programs.scheduled(own.heating) if own.heating else design.heating_c
    return [f"SET {band.cooling} = {cooling}", f"SET {band.heating} = @Min {heating} {band.cooling}"]
