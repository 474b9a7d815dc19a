"""What changed between EnergyPlus versions, as its schemas and its transition notes record it.

Every field of 22.2 and later has a rule here. Older models benefit from the same rules as far as they go.
"""

import math
import re
from collections.abc import Callable
from typing import Any

from cozy.building.energyplus.model import Model
from cozy.errors import counted

RENAMED_FIELDS = (
    (r"(.*)_per_zone_floor_area", r"\1_per_floor_area"),
    (r"flow_per_(?:zone_)?(floor_area|exterior_surface_area)", r"flow_rate_per_\1"),
    (r"zone_floor_area_per_person", "floor_area_per_person"),
    (r"zone_or_zonelist_name", "zone_or_zonelist_or_space_or_spacelist_name"),
    (r"(source_)?zone_name", r"\1zone_or_space_name"),
    (r"zone_(\d+)_name", r"zone_or_space_name_\1"),
    (r"(m..imum)_zone_(temperature_schedule_name)", r"\1_receiving_\2"),
    (r"(m..imum_source)_zone_(temperature_schedule_name)", r"\1_\2"),
    (r"(.*_passing_through)_zone_(\d+)", r"\1_inlet_\2"),
    (r"(.*rated_\w+_fan_power_per_volume_flow_rate)", r"2017_\1"),
    (r"(stage_\d_)?parasitic_electric_load", r"\1on_cycle_parasitic_electric_load"),
    (r"(parasitic_(?:fuel|gas)_load)", r"off_cycle_\1"),
    (r"external_shading_fraction_schedule_name", "sunlit_fraction_schedule_name"),
    (r"heat_pump_time_constant", "latent_capacity_time_constant"),
    (r"(speed_\d+_reference_unit)_condenser(?:_air)?_flow_rate", r"\1_rated_condenser_air_flow_rate"),
    (r"(speed_\d+)_(heating_capacity_function_.*)", r"\1_total_\2"),
    (r"(speed_\d+_reference_unit_rated_air_flow)", r"\1_rate"),
    (r"(rated_.*)_at_speed_(\d+)", r"speed_\2_\1"),
    (r"(.*)_tempeature", r"\1_temperature"),
    (r"(.*)_absoptance_(.*)", r"\1_absorptance_\2"),
    (r"(.*)_", r"\1"),
)
RENAMED_CHOICES = {
    "zoneaveraged": "EnclosureAveraged",
    "districtheating": "DistrictHeatingWater",
    "steam": "DistrictHeatingSteam",
}
DROPPED = {  # Fields that went without a successor.
    ("ComfortViewFactorAngles", "zone_name"),
    ("HVACTemplate:Zone:WaterToAirHeatPump", "fraction_of_on_cycle_power_use"),
    (
        "AirLoopHVAC:UnitaryHeatPump:AirToAir:MultiSpeed",
        "minimum_outdoor_dry_bulb_temperature_for_compressor_operation",
    ),
}


def _district_heating(model: Model) -> str | None:
    """The plant object gained a suffix, and so did the meters."""
    plants = model.objects.pop("DistrictHeating", {})
    if plants:
        model.objects["DistrictHeating:Water"] = plants
    for _, _, fields in model.each():
        for group in [fields, *(item for value in fields.values() if isinstance(value, list) for item in value)]:
            for field, value in group.items():
                if field.endswith("object_type") and str(value).lower() == "districtheating":
                    group[field] = "DistrictHeating:Water"
                elif "meter_name" in field and ":" in str(value):
                    group[field] = ":".join(RENAMED_CHOICES.get(part.lower(), part) for part in value.split(":"))
    return "DistrictHeating became DistrictHeating:Water" if plants else None


def _heat_pump_cycling(model: Model) -> str | None:
    """Cycling losses moved from a water-to-air heat pump to its coils, as a part-load curve.

    The curve is 1 - Cd (1 - part load), with Cd from the cycling rate and the time constant.
    """
    curves = 0
    for kind in ("ZoneHVAC:WaterToAirHeatPump", "AirLoopHVAC:UnitaryHeatPump:WaterToAir", "AirLoopHVAC:UnitarySystem"):
        for name, unit in model.all(kind).items():
            cycles_per_h = unit.pop("maximum_cycling_rate", 2.5)
            time_constant_s = unit.pop("heat_pump_time_constant", 60.0)
            fan_delay_s = unit.pop("heat_pump_fan_delay_time", 60.0)
            unit.pop("fraction_of_on_cycle_power_use", None)
            ratio = 4 * time_constant_s * cycles_per_h / 3600
            degradation = ratio * (1 - math.exp(-1 / ratio)) if ratio else 0.0
            for side in ("cooling", "heating"):
                coil_kind = model.schema.resolve_type_name(unit.get(f"{side}_coil_object_type", "")) or ""
                coil = model.find(coil_kind, unit.get(f"{side}_coil_name"))
                if coil is None or "WaterToAirHeatPump" not in coil_kind:
                    continue
                if side == "cooling":
                    coil["maximum_cycling_rate"], coil["fan_delay_time"] = cycles_per_h, fan_delay_s
                    coil["latent_capacity_time_constant"] = time_constant_s
                if "VariableSpeed" not in coil_kind:
                    coil["part_load_fraction_correlation_curve_name"] = curve = f"{name} {side} part load"
                    _add_line(model, curve, 1 - degradation, degradation, highest=1)
                    curves += 1
    return f"cycling losses of {counted(curves, 'heat pump coil')} became part-load curves" if curves else None


def _heat_pump_default_cop(model: Model) -> None:
    for side in ("Cooling", "Heating"):
        for fields in model.all(f"HeatPump:PlantLoop:EIR:{side}").values():
            fields.setdefault("reference_coefficient_of_performance", 7.5)


def _exchanger_curves(model: Model) -> str | None:
    """Effectiveness at 75% flow became a curve of the flow ratio: the straight line through the two rated points."""
    curves = 0
    for name, fields in model.all("HeatExchanger:AirToAir:SensibleAndLatent").items():
        for heat in ("sensible", "latent"):
            for mode in ("heating", "cooling"):
                field = f"{heat}_effectiveness_at_75_{mode}_air_flow"
                part, full = fields.get(field, 0.0), fields.get(field.replace("75", "100"), 0.0)
                if part != full and full:
                    slope = (1 - part / full) / 0.25
                    curve = fields[f"{heat}_effectiveness_of_{mode}_air_flow_curve_name"] = f"{name} {heat} {mode}"
                    _add_line(model, curve, 1 - slope, slope, highest=10)
                    curves += 1
                if part == full or full:  # No curve can scale a zero, so that case stays to be refused.
                    fields.pop(field, None)
    return f"heat exchangers' part-flow effectiveness became {counted(curves, 'curve')}" if curves else None


def _no_load_air_flow(model: Model) -> None:
    """A new switch defaults to Yes, which older versions did only with variable-speed DX coils."""
    units = ("PackagedTerminalAirConditioner", "PackagedTerminalHeatPump", "WaterToAirHeatPump")
    for kind in ("AirLoopHVAC:UnitarySystem", *(f"ZoneHVAC:{unit}" for unit in units)):
        for fields in model.all(kind).values():
            coils = (fields.get(f"{side}_coil_object_type", "").lower() for side in ("cooling", "heating"))
            variable = any(coil.endswith(":dx:variablespeed") for coil in coils)
            fields["no_load_supply_air_flow_rate_control_set_to_low_speed"] = "Yes" if variable else "No"


def _numbered_to_list(kind: str, wrapper: str) -> Callable[[Model], None]:
    """Fields such as `temperature_1`, `enthalpy_1`, `temperature_2` became a list of groups."""

    def rule(model: Model) -> None:
        for fields in model.all(kind).values():
            groups: dict[int, dict[str, Any]] = {}
            for field in list(fields):
                if found := re.fullmatch(r"([a-z_]+?)_(\d+)(_name)?", field):
                    groups.setdefault(int(found[2]), {})[found[1] + (found[3] or "")] = fields.pop(field)
            fields[wrapper] = [groups[number] for number in sorted(groups)]

    return rule


def _add_line(model: Model, name: str, intercept: float, slope: float, highest: float) -> None:
    limits = {"minimum_value_of_x": 0, "maximum_value_of_x": highest, "minimum_curve_output": 0}
    model.add("Curve:Linear", name, coefficient1_constant=intercept, coefficient2_x=slope, **limits)


RULES: tuple[tuple[tuple[int, int], Callable[[Model], str | None]], ...] = (
    ((23, 2), _district_heating),
    ((23, 2), _heat_pump_cycling),
    ((23, 2), _heat_pump_default_cop),
    ((24, 1), _exchanger_curves),
    ((24, 1), _no_load_air_flow),
    ((24, 2), _numbered_to_list("MaterialProperty:PhaseChange", "values")),
    ((24, 2), _numbered_to_list("MaterialProperty:VariableThermalConductivity", "values")),
    ((25, 2), _numbered_to_list("ComfortViewFactorAngles", "angles")),
)
