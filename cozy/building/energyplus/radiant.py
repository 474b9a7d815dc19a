"""Making radiant equipment follow a band. It has setpoint schedules of its own, and ignores the zone's thermostat."""

from cozy.building.energyplus.model import Fields, upper
from cozy.building.energyplus.programs import Programs
from cozy.building.energyplus.thermostats import Bands, BandVariables
from cozy.building.energyplus.zones import RADIANT_WITH_SETPOINTS, equipment_of
from cozy.errors import InputError

_SENSES_THE_ROOM = ("MEANAIRTEMPERATURE", "MEANRADIANTTEMPERATURE", "OPERATIVETEMPERATURE")
_FOLLOWS_THE_THERMOSTAT = ("ZONETOTALLOAD", "ZONECONVECTIVELOAD")
_VARIABLE_FLOW = "ZoneHVAC:LowTemperatureRadiant:VariableFlow"
_CLEARANCE_K = 0.001  # The engine stops if a system's heating and cooling ranges overlap.


def follow_bands(programs: Programs, bands: Bands) -> None:
    model = programs.model
    for zone, band in bands.items():
        for kind, name in equipment_of(model, zone):
            fields = model.find(kind, name)
            if kind not in RADIANT_WITH_SETPOINTS or fields is None:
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
                model.add(f"{kind}:Design", fields["design_object"], **_throttled(programs, design, band))
            else:
                _follow_setpoints(programs, fields, band)
                _follow_ranges(programs, fields, band)


def _setpoint(band: BandVariables, side: str, gap_k: str) -> str:
    """One side of a band, moved outward if need be to lie half of `gap_k` from its centre."""
    if side == "heating":
        return f"(@Min {band.heating} (({band.heating} + {band.cooling} - {gap_k}) / 2))"
    return f"(@Max {band.cooling} (({band.heating} + {band.cooling} + {gap_k}) / 2))"


def _throttled(programs: Programs, design: Fields, band: BandVariables) -> Fields:
    """A copy of a variable-flow design that follows a band."""
    design = dict(design)
    sides = [side for side in ("heating", "cooling") if design.get(f"{side}_control_temperature_schedule_name")]
    is_centred = upper(design.get("setpoint_control_type")) != "ZEROFLOWPOWER"
    for side in sides:
        range_k = design.get(f"{side}_control_throttling_range", 0.5) if is_centred else 0
        gap_k = f"{range_k + _CLEARANCE_K if len(sides) == 2 else 0:.4f}"
        setpoint = _setpoint(band, side, gap_k)
        programs.override_field(design, f"{side}_control_temperature_schedule_name", band.holds, setpoint, blank=0)
    return design


def _follow_setpoints(programs: Programs, fields: Fields, band: BandVariables) -> None:
    """Heaters and cooling panels have one side."""
    for field, setpoint in (
        ("heating_setpoint_temperature_schedule_name", band.heating),
        ("cooling_control_temperature_schedule_name", band.cooling),
    ):
        if fields.get(field):
            programs.override_field(fields, field, band.holds, setpoint, blank=0)


def _follow_ranges(programs: Programs, fields: Fields, band: BandVariables) -> None:
    """Constant-flow systems and ventilated slabs have a range on each side. It keeps its width, around the setpoint."""
    for side in ("heating", "cooling"):
        high, low = (f"{side}_{end}_control_temperature_schedule_name" for end in ("high", "low"))
        if fields.get(high) and fields.get(low):
            width = f"({programs.scheduled(fields[high])} - {programs.scheduled(fields[low])})"
            middle = _setpoint(band, side, f"({width} + {_CLEARANCE_K})")
            programs.override_field(fields, high, band.holds, f"{middle} + {width} / 2", blank=0)
            programs.override_field(fields, low, band.holds, f"{middle} - {width} / 2", blank=0)
