"""Reporting the setpoints that a zone follows, where the engine's own variables do not tell them.

The engine reports nothing for a staged thermostat, and knows nothing of a radiant system's own setpoints.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cozy.building.energyplus.model import upper
from cozy.building.energyplus.programs import AFTER_STEP, Programs
from cozy.building.energyplus.systems import SIDES, Side
from cozy.building.energyplus.thermostats import NEVER_COOLS_C, NEVER_HEATS_C, BandVariables, Thermostats
from cozy.building.energyplus.zones import RADIANT_WITH_SETPOINTS, ModelZone
from cozy.building.protocol import COOLS, HEATS

Variable = tuple[str, str]  # An output variable's name and key.

_ENGINE_VARIABLES = ("Heating Setpoint Temperature", "Cooling Setpoint Temperature", "Control Type")


class _Setpoint(NamedTuple):
    """Erl expressions for a temperature, and for when it applies."""

    side: Side
    value: str
    condition: str = "1"


def report_setpoints(
    programs: Programs, thermostats: Thermostats, zone: ModelZone, band: BandVariables | None
) -> list[Variable]:
    """The variables of a zone's two setpoints and its control type. Ask before anything follows a band."""
    by_engine = [(f"Zone Thermostat {name}", zone.name) for name in _ENGINE_VARIABLES]
    staged = thermostats.staged_setpoints(upper(zone.name))
    setpoints = list(_radiant_setpoints(programs, zone))
    if staged:
        setpoints += [_Setpoint(side, programs.scheduled(name)) for side, name in zip(SIDES, staged) if name]
    elif setpoints:
        *sensors, control_type = (programs.sensor(*variable) for variable in by_engine)
        for side, sensor, types in zip(SIDES, sensors, (HEATS, COOLS)):
            setpoints.append(_Setpoint(side, sensor, " || ".join(f"({control_type} == {each})" for each in types)))
    else:
        return by_engine

    heating, cooling, control_type = (programs.variable(name) for name in ("heats_to", "cools_to", "control_type"))
    lines = [f"SET {heating} = {NEVER_HEATS_C}", f"SET {cooling} = {NEVER_COOLS_C}"]
    for side, value, condition in setpoints:
        tightest = f"{heating} = @Max {heating}" if side == "heating" else f"{cooling} = @Min {cooling}"
        lines += [f"IF {condition}", f"SET {tightest} ({value})", "ENDIF"]
    if band:
        lines += [f"IF {band.holds}", f"SET {heating} = {band.heating}", f"SET {cooling} = {band.cooling}", "ENDIF"]
    heats, cools = f"({heating} > {NEVER_HEATS_C})", f"({cooling} < {NEVER_COOLS_C})"
    programs.add(AFTER_STEP, *lines, f"SET {control_type} = {heats} + 2 * {cools} + {heats} * {cools}")
    for name in (heating, cooling, control_type):
        fields = {"ems_variable_name": name, "type_of_data_in_variable": "Averaged", "update_frequency": "ZoneTimestep"}
        programs.model.add("EnergyManagementSystem:OutputVariable", name, **fields)
    return [(name, "EMS") for name in (heating, cooling, control_type)]


def _radiant_setpoints(programs: Programs, zone: ModelZone) -> Iterator[_Setpoint]:
    model = programs.model
    for kind, _, fields, _ in zone.equipment:
        follows_thermostat = upper(fields.get("control_type")).startswith("ZONE")
        if kind not in RADIANT_WITH_SETPOINTS or follows_thermostat:
            continue
        stated = fields | (model.find(f"{kind}:Design", fields.get("design_object")) or {})
        availability = stated.get("availability_schedule_name")
        condition = f"{programs.scheduled(availability)} > 0" if availability else "1"
        for side in SIDES:
            ends = ("setpoint", "control", "high_control", "low_control")
            schedules = list(filter(None, (stated.get(f"{side}_{end}_temperature_schedule_name") for end in ends)))
            has_pipes = "Flow" not in kind or stated.get(f"{side}_water_inlet_node_name")
            if schedules and has_pipes:
                mean = f"({' + '.join(map(programs.scheduled, schedules))}) / {len(schedules)}"
                yield _Setpoint(side, mean, condition)
