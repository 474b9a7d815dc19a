"""Sizing autosized plant for the scenario's band.

On a heating design day, a zone's own heating schedule is raised until its highest value is the band's. Likewise its
cooling schedule is lowered on a cooling design day. So a model keeps its allowance for the morning's recovery, and one
that is designed for more than the band is left alone.
"""

from collections.abc import Mapping

from cozy.building.energyplus.model import Fields, upper
from cozy.building.energyplus.programs import BEFORE_SETPOINTS, Programs
from cozy.building.energyplus.thermostats import Bands, BandVariables, OwnSetpoints
from cozy.control.contract import Band

_WARMEST_HEATING_DAY_C = 15.0


def size_for(programs: Programs, bands: Bands, own: Mapping[str, OwnSetpoints], design: Band) -> None:
    """Call this before anything that reads the bands, since it sets them."""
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
