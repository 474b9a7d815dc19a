"""Making radiant equipment follow a band. It has setpoint schedules of its own, and ignores the zone's thermostat."""

from cozy.base.errors import InputError
from cozy.building.energyplus.model import Fields, upper
from cozy.building.energyplus.programs import Programs
from cozy.building.energyplus.systems import SIDES
from cozy.building.energyplus.thermostats import Bands, BandVariables, keep_apart
from cozy.building.energyplus.zones import RADIANT_WITH_SETPOINTS, Zones

_SENSES_THE_ROOM = ("MEANAIRTEMPERATURE", "MEANRADIANTTEMPERATURE", "OPERATIVETEMPERATURE")
_FOLLOWS_THE_THERMOSTAT = ("ZONETOTALLOAD", "ZONECONVECTIVELOAD")
_VARIABLE_FLOW = "ZoneHVAC:LowTemperatureRadiant:VariableFlow"


def follow_bands(programs: Programs, bands: Bands, zones: Zones) -> None:
    model = programs.model
    for zone, band in bands.items():
        for kind, name, fields, _ in zones[zone].equipment:
            if kind not in RADIANT_WITH_SETPOINTS:
                continue
            design = model.find(f"{kind}:Design", fields.get("design_object")) or {}
            stated = fields | design
            control = stated.get("temperature_control_type") or stated.get("control_type")
            if upper(control) in _FOLLOWS_THE_THERMOSTAT:
                continue
            if not upper(control or _SENSES_THE_ROOM[0]).startswith(_SENSES_THE_ROOM):
                raise InputError(
                    f"{model.source}: {kind} '{name}' is controlled by {control}, so it cannot follow a band. "
                    f"Set that to MeanAirTemperature, or leave '{zone}' out of control.zones."
                )
            if kind == _VARIABLE_FLOW:
                fields["design_object"] = programs.name("design")  # Other zones may share the original.
                model.add(f"{kind}:Design", fields["design_object"], **_throttled(programs, design, zone, band))
            else:
                _follow_setpoints(programs, fields, band)
                _follow_ranges(programs, fields, zone, band)


def _throttled(programs: Programs, design: Fields, zone: str, band: BandVariables) -> Fields:
    """A copy of a variable-flow design that follows a band."""
    design = dict(design)
    fields = [f"{side}_control_temperature_schedule_name" for side in SIDES]
    setpoints = band
    if all(map(design.get, fields)) and upper(design.get("setpoint_control_type")) != "ZEROFLOWPOWER":
        above_k, below_k = (design.get(f"{side}_control_throttling_range", 0.5) / 2 for side in SIDES)
        setpoints = keep_apart(programs, zone, band, above_k, below_k)
    for field, setpoint in zip(fields, setpoints):
        if design.get(field):
            programs.override_field(design, field, band.holds, setpoint, blank=0)
    return design


def _follow_setpoints(programs: Programs, fields: Fields, band: BandVariables) -> None:
    """Heaters and cooling panels have one side."""
    for field, setpoint in (
        ("heating_setpoint_temperature_schedule_name", band.heating),
        ("cooling_control_temperature_schedule_name", band.cooling),
    ):
        if fields.get(field):
            programs.override_field(fields, field, band.holds, setpoint, blank=0)


def _follow_ranges(programs: Programs, fields: Fields, zone: str, band: BandVariables) -> None:
    """Constant-flow systems and ventilated slabs have a range on each side. It keeps its width, around the setpoint."""
    ranges = {side: [f"{side}_{end}_control_temperature_schedule_name" for end in ("high", "low")] for side in SIDES}
    half_widths = {
        side: f"(({programs.scheduled(fields[high])} - {programs.scheduled(fields[low])}) / 2)"
        for side, (high, low) in ranges.items()
        if fields.get(high) and fields.get(low)
    }
    setpoints = keep_apart(programs, zone, band, *half_widths.values()) if len(half_widths) == 2 else band
    for side, setpoint in zip(SIDES, setpoints):
        if side in half_widths:
            for field, sign in zip(ranges[side], "+-"):
                programs.override_field(fields, field, band.holds, f"{setpoint} {sign} {half_widths[side]}", blank=0)
