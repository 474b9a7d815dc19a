"""Conversions of water-side equipment: boreholes, water-source heat pumps, radiant systems and baseboards."""

from cozy.building.energyplus.model import Fields, Model
from cozy.building.energyplus.upgrade.conversion import Conversion, add_new, take

_DESIGN_FIELDS = (
    "(heating|cooling)_design_capacity_(method|per_floor_area)",
    "fraction_of_autosized_.*",
    "convergence_tolerance",
    "fraction_radiant",
    "fraction_of_radiant_energy_incident_on_people",
    "fluid_to_radiant_surface_heat_transfer_model",
    "hydronic_tubing_(inside_diameter|outside_diameter|conductivity)",
    "(temperature|setpoint)_control_type",
    "(heating|cooling)_control_(throttling_range|temperature_schedule_name)",
    "condensation_control_.*",
    "changeover_delay_time_period_schedule",
    "running_mean_outdoor_dry_bulb_temperature_weighting_factor",
    "motor_efficiency",
    "fraction_of_motor_inefficiencies_to_fluid_stream",
)
_EQUATION_FITS = {
    "Coil:Cooling:WaterToAirHeatPump:EquationFit": (
        "total_cooling_capacity",
        "sensible_cooling_capacity",
        "cooling_power_consumption",
    ),
    "Coil:Heating:WaterToAirHeatPump:EquationFit": ("heating_capacity", "heating_power_consumption"),
    "HeatPump:WaterToWater:EquationFit:Cooling": ("cooling_capacity", "cooling_compressor_power"),
    "HeatPump:WaterToWater:EquationFit:Heating": ("heating_capacity", "heating_compressor_power"),
}


def _boreholes(model: Model, kind: str, name: str, fields: Fields) -> None:
    """One object became four. The values that it did not have are those of EnergyPlus's own transition."""
    soil_density = 920
    properties = add_new(
        model,
        "GroundHeatExchanger:Vertical:Properties",
        f"{name} Properties",
        depth_of_top_of_borehole=1,
        borehole_diameter=2 * float(fields.pop("borehole_radius")),
        grout_thermal_heat_capacity=3.9e6,
        pipe_thermal_heat_capacity=1.77e6,
        **take(fields, "borehole_length|grout_.*|pipe_.*|u_tube_distance"),
    )
    fields["ghe_vertical_responsefactors_object_name"] = add_new(
        model,
        "GroundHeatExchanger:ResponseFactors",
        f"{name} Response Factors",
        ghe_vertical_properties_object_name=properties,
        g_functions=fields.pop("groups", None),
        **take(fields, "number_of_boreholes|g_function_reference_ratio"),
    )
    ground = "Site:GroundTemperature:Undisturbed:KusudaAchenbach"
    fields["undisturbed_ground_temperature_model_type"] = ground
    fields["undisturbed_ground_temperature_model_name"] = add_new(
        model,
        ground,
        f"{name} Ground Temps",
        soil_thermal_conductivity=fields["ground_thermal_conductivity"],
        soil_density=soil_density,
        soil_specific_heat=float(fields["ground_thermal_heat_capacity"]) / soil_density,
        average_soil_surface_temperature=fields.pop("ground_temperature"),
        average_amplitude_of_surface_temperature=3.2,
        phase_shift_of_minimum_surface_temperature=8,
    )


def _coefficients_to_curves(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The curves' inputs are ratios near 1, so their limits never act."""
    for quantity in _EQUATION_FITS[kind]:
        inputs = "vwxyz" if quantity == "sensible_cooling_capacity" else "wxyz"
        curve = {}
        for number, term in enumerate(["constant", *inputs], start=1):
            curve[f"coefficient{number}_{term}"] = fields.pop(f"{quantity}_coefficient_{number}", 0)
        for term in inputs:
            curve |= {f"minimum_value_of_{term}": -100, f"maximum_value_of_{term}": 100}
        curve_kind = "Curve:QuintLinear" if len(inputs) == 5 else "Curve:QuadLinear"
        fields[f"{quantity}_curve_name"] = add_new(model, curve_kind, f"{name} {quantity}", **curve)


def _split_off_design(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The fields that several units can share moved to an object of their own."""
    design = take(fields, "|".join(_DESIGN_FIELDS))
    fields["design_object"] = add_new(model, f"{kind}:Design", f"{name} Design", **design)


CONVERSIONS = (
    Conversion("8.8-to-8.9", "GroundHeatExchanger:Vertical", _boreholes, "boreholes got a model of the ground"),
    Conversion("9.4-to-9.5", "|".join(_EQUATION_FITS), _coefficients_to_curves),
    Conversion(
        "9.4-to-9.5",
        "ZoneHVAC:(LowTemperatureRadiant:.*Flow|Baseboard:RadiantConvective:(Water|Steam))",
        _split_off_design,
    ),
)
