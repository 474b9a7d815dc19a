"""Making every kind of thermostat follow a band, and reporting the setpoints that it follows.

A band replaces the thermostat's scheduled setpoints, and makes it heat and cool in any season. What the engine does
with those setpoints still applies: operative control, a cut-out difference, stages, overcooling and faults.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cozy.base.errors import InputError
from cozy.building.energyplus.model import Fields, Model, upper
from cozy.building.energyplus.programs import AFTER_STEP, BEFORE_SETPOINTS, Programs
from cozy.building.energyplus.systems import SIDES, Side
from cozy.building.energyplus.zones import (
    COMFORT_THERMOSTAT,
    RADIANT_WITH_SETPOINTS,
    STAGED_THERMOSTAT,
    THERMOSTAT,
    ModelZone,
    list_members,
    setpoint_objects,
    split_by_member,
)
from cozy.building.protocol import COOLS, HEATS

RELEASED = 999.0  # What a zone's setpoint variables hold while it has no band.

_TARGET = "zone_or_zonelist_name"
_DUAL, _DUAL_TYPE = "ThermostatSetpoint:DualSetpoint", 4
_HEATING, _COOLING = "heating_setpoint_temperature_schedule_name", "cooling_setpoint_temperature_schedule_name"
_STAGED_HEATING = "heating_temperature_setpoint_schedule_name"
_STAGED_COOLING = "cooling_temperature_setpoint_base_schedule_name"
_OPERATIVE = "ZoneControl:Thermostat:OperativeTemperature"
_CYCLE_ON = 2  # An availability manager's status.
NEVER_HEATS_C, NEVER_COOLS_C = -60.0, 100.0
_CHANGEOVER_K, _CLEARANCE_K = 0.3, 0.01

VariableAddress = tuple[str, str]  # An output variable's name and key.

_ENGINE_VARIABLES = ("Heating Setpoint Temperature", "Cooling Setpoint Temperature", "Control Type")


class BandVariables(NamedTuple):
    """The Erl variables that hold one zone's band."""

    heating: str
    cooling: str

    @property
    def holds(self) -> str:
        """The condition that the zone has a band."""
        return f"({self.heating} < {RELEASED - 1:g})"


Bands = Mapping[str, BandVariables]  # By the upper-case name of each controlled zone.


class OwnSetpoints(NamedTuple):
    """The schedules of a thermostat's two sides. A side is None unless one schedule sets it at all times."""

    heating: str | None
    cooling: str | None


class ModelThermostats:
    """A model's thermostats by zone. Making this splits those that are on a list of zones."""

    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        _split_shared_thermostats(programs.model)
        self._by_zone: dict[tuple[str, str], dict[str, Fields]] = defaultdict(dict)
        for kind in (THERMOSTAT, STAGED_THERMOSTAT, COMFORT_THERMOSTAT):
            for name, fields in programs.model.all(kind).items():
                self._by_zone[kind, upper(fields.get(_TARGET))][name] = fields

    def of(self, kind: str, zone: str) -> dict[str, Fields]:
        """A zone's thermostats of one object type, by name."""
        return self._by_zone[kind, zone]

    def own_setpoints(self, zone: str) -> OwnSetpoints:
        """The model's own schedules. Call this before `follow_bands`, which points the thermostats at copies."""
        staged = self.staged_setpoints(zone)
        if staged:
            return staged
        for thermostat in self.of(THERMOSTAT, zone).values():
            if _is_always_dual(self._programs, thermostat) and not self.of(COMFORT_THERMOSTAT, zone):
                dual = setpoint_objects(self._programs.model, thermostat).get("DualSetpoint", {})
                return OwnSetpoints(dual.get(_HEATING), dual.get(_COOLING))
        return OwnSetpoints(None, None)

    def staged_setpoints(self, zone: str) -> OwnSetpoints | None:
        """The schedules of a zone's thermostat, if that is staged."""
        for staged in self.of(STAGED_THERMOSTAT, zone).values():
            return OwnSetpoints(staged.get(_STAGED_HEATING), staged.get(_STAGED_COOLING))
        return None


def follow_bands(programs: Programs, bands: Bands, thermostats: ModelThermostats) -> None:
    model = programs.model
    zone_of_thermostat = {}
    for zone, band in bands.items():
        staged, plain = thermostats.of(STAGED_THERMOSTAT, zone), thermostats.of(THERMOSTAT, zone)
        for thermostat in staged.values():
            programs.override_field(thermostat, _STAGED_HEATING, band.holds, band.heating, blank=NEVER_HEATS_C)
            programs.override_field(thermostat, _STAGED_COOLING, band.holds, band.cooling, blank=NEVER_COOLS_C)
        for thermostat in thermostats.of(COMFORT_THERMOSTAT, zone).values():
            programs.override_field(thermostat, "thermal_comfort_control_type_schedule_name", band.holds, 0, blank=0)
        if not staged and not plain:
            _add_idle_thermostat(programs, zone, band)
        for name, thermostat in plain.items():
            _refuse_adaptive_control(model, name, zone)
            _follow_band(programs, thermostat, band)
            zone_of_thermostat[upper(name)] = zone

    for manager in model.all("DemandManager:Thermostats").values():
        names = (upper(entry["thermostat_name"]) for entry in manager["thermostats"])
        zones = [zone_of_thermostat[name] for name in names if name in zone_of_thermostat]
        if zones:
            programs.override_field(manager, "availability_schedule_name", any_band(programs, bands, zones), 0, blank=1)
    _overrule_optimum_start(programs, bands)
    for side in ("Heating", "Cooling"):
        for actuator, zone in programs.own_actuators(f"{side} Setpoint", "Zone Temperature Control").items():
            if zone in bands:
                programs.suspend(actuator, bands[zone].holds)


def any_band(programs: Programs, bands: Bands, zones: list[str]) -> str:
    """The condition that any of some controlled zones has a band."""
    return programs.any_of([bands[zone].holds for zone in zones])


def keep_apart(programs: Programs, zone: str, band: BandVariables, above_k: object, below_k: object) -> BandVariables:
    """Setpoints for a control that heats until `above_k` over one setpoint, and cools until `below_k` under the other.

    The engine stops if those ranges overlap. So in a narrow band the side in use keeps its setpoint and the other gives
    way, until the room has left both the band and the range in use.
    """
    air, is_cooling = programs.sensor("Zone Mean Air Temperature", zone), programs.variable("is_cooling")
    heating, cooling, gap = (programs.variable(name) for name in ("heating", "cooling", "gap"))
    programs.add(
        BEFORE_SETPOINTS,
        f"SET {gap} = {above_k} + {below_k} + {_CLEARANCE_K}",
        f"IF {air} > (@Max {band.cooling} ({band.heating} + {above_k})) + {_CHANGEOVER_K}",
        f"SET {is_cooling} = 1",
        f"ELSEIF {air} < (@Min {band.heating} ({band.cooling} - {below_k})) - {_CHANGEOVER_K}",
        f"SET {is_cooling} = 0",
        "ENDIF",
        f"IF {is_cooling} > 0",
        f"SET {heating} = @Min {band.heating} ({band.cooling} - {gap})",
        f"SET {cooling} = {band.cooling}",
        "ELSE",
        f"SET {heating} = {band.heating}",
        f"SET {cooling} = @Max {band.cooling} ({band.heating} + {gap})",
        "ENDIF",
    )
    return BandVariables(heating, cooling)


def _split_shared_thermostats(model: Model) -> None:
    """Give each zone of a list its own thermostat, and its own copy of what modifies that thermostat."""
    for kind in (STAGED_THERMOSTAT, COMFORT_THERMOSTAT):
        split_by_member(model, kind, _TARGET, list(model.all(kind)))
    renamed = split_by_member(model, THERMOSTAT, _TARGET, list(model.all(THERMOSTAT)))
    for kind in (_OPERATIVE, "ZoneControl:Thermostat:TemperatureAndHumidity"):
        for key, fields in list(model.all(kind).items()):
            for name in renamed.get(upper(fields.get("thermostat_name")), ()):
                model.objects[kind].pop(key, None)
                model.add(kind, name, **fields | {"thermostat_name": name})
    for manager in model.all("DemandManager:Thermostats").values():
        stated = [entry.get("thermostat_name") for entry in manager.get("thermostats", ())]
        manager["thermostats"] = [
            {"thermostat_name": name} for each in stated for name in renamed.get(upper(each), [each])
        ]


def _is_always_dual(programs: Programs, thermostat: Fields) -> bool:
    control_types = thermostat.get("control_type_schedule_name")
    return programs.schedules.values(control_types) == {_DUAL_TYPE} and not programs.is_driven(control_types)


def _follow_band(programs: Programs, thermostat: Fields, band: BandVariables) -> None:
    model, control_types = programs.model, thermostat.get("control_type_schedule_name")
    cut_out_k = thermostat.get("temperature_difference_between_cutout_and_setpoint", 0)
    heating, cooling = keep_apart(programs, thermostat[_TARGET], band, cut_out_k, cut_out_k) if cut_out_k > 0 else band

    dual = dict(setpoint_objects(model, thermostat).get("DualSetpoint", {}))
    programs.override_field(dual, _HEATING, band.holds, heating, blank=NEVER_HEATS_C)
    programs.override_field(dual, _COOLING, band.holds, cooling, blank=NEVER_COOLS_C)
    name = programs.name("setpoints")
    model.add(_DUAL, name, **dual)

    kinds = [upper(thermostat.get(f"control_{number}_object_type", "")) for number in range(1, 5)]
    place = 1 + next((kinds.index(kind) for kind in (upper(_DUAL), "") if kind in kinds), 3)
    thermostat |= {f"control_{place}_object_type": _DUAL, f"control_{place}_name": name}
    is_actuated = upper(control_types) in programs.actuated
    if is_actuated or not _is_always_dual(programs, thermostat):
        if programs.schedules.values(control_types) == {0} and not is_actuated:
            thermostat["control_type_schedule_name"] = _never_controlling(programs)
        programs.override_field(thermostat, "control_type_schedule_name", band.holds, _DUAL_TYPE, blank=0)


def _add_idle_thermostat(programs: Programs, zone: str, band: BandVariables) -> None:
    """Add a thermostat that acts only under a band, to a zone that has only comfort control or a radiant system."""
    thermostat = {_TARGET: zone, "control_type_schedule_name": _never_controlling(programs)}
    _follow_band(programs, thermostat, band)
    programs.model.add(THERMOSTAT, programs.name("thermostat"), **thermostat)


def _never_controlling(programs: Programs) -> str:
    """Control type 0 on every real day. The engine calls it a severe error if a schedule has no other type."""
    fields = ("Through: 12/31", "For: CustomDay2", "Until: 24:00", _DUAL_TYPE, "For: AllOtherDays", "Until: 24:00", 0)
    return programs.schedules.add("Schedule:Compact", programs.name("types"), data=[{"field": each} for each in fields])


def _refuse_adaptive_control(model: Model, thermostat: str, zone: str) -> None:
    for fields in model.all(_OPERATIVE).values():
        adaptive = fields.get("adaptive_comfort_model_type", "None")
        if upper(fields.get("thermostat_name")) == upper(thermostat) and upper(adaptive) not in ("NONE", ""):
            raise InputError(
                f"{model.source}: {_OPERATIVE} '{thermostat}' raises the cooling setpoint by {adaptive}, which would "
                f"overrule a band. Set its Adaptive Comfort Model Type to None, or leave '{zone}' out of control.zones."
            )


def _overrule_optimum_start(programs: Programs, bands: Bands) -> None:
    """Keep a band in force during optimum start, which uses the setpoints scheduled for later in the day.

    Switching the manager off would leave it stuck in that state, so the thermostat's own actuators overrule it.
    """
    model = programs.model
    starting: dict[str, list[str]] = {}
    for name, manager in model.all("AvailabilityManager:OptimumStart").items():
        status = programs.sensor("Availability Manager Optimum Start Control Status", name)
        named = [manager.get("control_zone_name"), *list_members(model, manager.get("zone_list_name"))]
        for zone in map(upper, named):
            starting.setdefault(zone, []).append(f"({status} == {_CYCLE_ON})")
    for zone, band in bands.items():
        if zone in starting:
            condition = f"{band.holds} && {programs.any_of(starting[zone])}"
            for side, setpoint in zip(("Heating", "Cooling"), band):
                programs.actuate("Zone Temperature Control", f"{side} Setpoint", zone, condition, setpoint)


class _Setpoint(NamedTuple):
    """Erl expressions for a temperature, and for when it applies."""

    side: Side
    value: str
    condition: str = "1"


def report_setpoints(
    programs: Programs, thermostats: ModelThermostats, zone: ModelZone, band: BandVariables | None
) -> list[VariableAddress]:
    """The output variables of a zone's two setpoints and its control type. Call this before `follow_bands`.

    The engine reports no setpoints for a staged thermostat or a radiant system, so a program works those out.
    """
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
