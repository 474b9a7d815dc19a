"""Conversions of air terminals, ducts, fans, heat recovery and packaged units."""

import math

from cozy.building.energyplus.model import Fields, Model, groups_of, upper
from cozy.building.energyplus.upgrade.conversion import (
    CannotConvert,
    Conversion,
    add_line,
    add_new,
    find_typed,
    objects_of,
    take,
)

_CONSTANT_VOLUME = "AirTerminal:SingleDuct:ConstantVolume:NoReheat"
_DUCT = "AirflowNetwork:Distribution:Component:Duct"
_DUCT_U_FACTOR = "heat_transmittance_coefficient_u_factor_for_duct_wall_construction"


def _template_fan_mode(model: Model, kind: str, name: str, fields: Fields) -> None:
    """A template could give one of two words in place of a schedule."""
    field = "supply_fan_operating_mode_schedule_name"
    value = {"CYCLING": 0, "CONTINUOUS": 1}.get(upper(fields.get(field)))
    if value is not None:
        fields[field] = add_new(model, "Schedule:Constant", f"{name} fan mode", hourly_value=value)


def _reheat_damper_limits(model: Model, kind: str, name: str, fields: Fields) -> None:
    """`Reverse` stopped heeding the limits on flow during reheat."""
    has_limit = any(field.startswith("maximum_flow_") for field in fields)
    if has_limit and upper(fields["damper_heating_action"]) == "REVERSE":
        fields["damper_heating_action"] = "ReverseWithLimits"


def _duct_air_films(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The U-factor from air to air became three resistances in series, in the shares that EnergyPlus gives them."""
    overall = float(fields[_DUCT_U_FACTOR])
    fields[_DUCT_U_FACTOR] = overall / (53 / 65)
    fields["outside_convection_coefficient"] = overall / (10 / 65)
    fields["inside_convection_coefficient"] = overall / (2 / 65)


def _name_the_mixer(model: Model, kind: str, name: str, fields: Fields) -> None:
    """An airflow network could serve only one air loop, so the model has one mixer."""
    mixers = list(model.all("OutdoorAir:Mixer"))
    if len(mixers) != 1:
        raise CannotConvert(f"it needs the model to have one OutdoorAir:Mixer, not {len(mixers)}")
    fields["outdoor_air_mixer_name"] = mixers[0]


def _sequential_fractions(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The share of the remaining load that each piece of equipment serves became a schedule."""
    for number, group in enumerate(fields.get("equipment", ()), start=1):
        for field, fraction in take(group, "zone_equipment_sequential_.*_fraction").items():
            schedule = f"{name} {number} {field.split('_')[-2]} fraction"
            group[f"{field}_schedule_name"] = add_new(model, "Schedule:Constant", schedule, hourly_value=fraction)


def _uncontrolled_terminal(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The terminal had one node. Its successor has two, and sits in an air distribution unit."""
    outlet = fields.pop("zone_supply_air_node_name")
    inlet = f"{outlet} ATInlet"
    fields |= {"air_inlet_node_name": inlet, "air_outlet_node_name": outlet}
    unit = add_new(
        model,
        "ZoneHVAC:AirDistributionUnit",
        f"{name} ADU",
        air_distribution_unit_outlet_node_name=outlet,
        air_terminal_object_type=_CONSTANT_VOLUME,
        air_terminal_name=name,
        **take(fields, "design_specification_air_terminal_sizing_object_name"),
    )
    for equipment_list in model.all("ZoneHVAC:EquipmentList").values():
        for group in equipment_list.get("equipment", ()):
            named = (upper(group.get("zone_equipment_object_type")), upper(group.get("zone_equipment_name")))
            if named == (upper(kind), upper(name)):
                group |= {"zone_equipment_object_type": "ZoneHVAC:AirDistributionUnit", "zone_equipment_name": unit}
    for _, _, upstream in objects_of(model, "AirLoopHVAC(:ZoneSplitter|:SupplyPlenum)?"):
        for group in groups_of(upstream):
            for field in group.keys() & {"outlet_node_name", "demand_side_inlet_node_names"}:
                group[field] = _with_node_replaced(model, group[field], outlet, inlet)
    _extend_airflow_network(model, outlet, inlet)


def _with_node_replaced(model: Model, node_or_list: str, old: str, new: str) -> str:
    """A list of nodes is copied, since the zone may use the same list for its inlets."""
    if upper(node_or_list) == upper(old):
        return new
    nodes = [group["node_name"] for group in (model.find("NodeList", node_or_list) or {}).get("nodes", ())]
    if upper(old) not in map(upper, nodes):
        return node_or_list
    replaced = [{"node_name": new if upper(node) == upper(old) else node} for node in nodes]
    return add_new(model, "NodeList", f"{node_or_list} ATInlet", nodes=replaced)


def _extend_airflow_network(model: Model, outlet: str, inlet: str) -> None:
    """The duct that ended at the zone ends at the terminal's inlet, and one of no length crosses the terminal."""
    for kind, name, node in objects_of(model, "AirflowNetwork:Distribution:Node"):
        if upper(node.get("component_name_or_node_name")) != upper(outlet):
            continue
        inlet_node = add_new(model, kind, f"{name} ATInlet", **node | {"component_name_or_node_name": inlet})
        for link_kind, link_name, link in objects_of(model, "AirflowNetwork:Distribution:Linkage"):
            if upper(link.get("node_2_name")) != upper(name):
                continue
            duct = model.find(_DUCT, link["component_name"])
            if duct is None:
                raise CannotConvert(f"the airflow network reaches it by '{link_name}', which is not a duct")
            lossless = {
                "duct_length": 1e-4,
                "coefficient_for_local_dynamic_loss_due_to_fitting": 0,
                _DUCT_U_FACTOR: 1e-7,
                "overall_moisture_transmittance_coefficient_from_air_to_air": 1e-7,
            }
            stub = add_new(model, _DUCT, f"{link_name} ATInlet Duct", **duct | lossless)
            crossing = link | {"node_1_name": inlet_node, "component_name": stub}
            add_new(model, link_kind, f"{link_name} ATInlet", **crossing)
            link["node_2_name"] = inlet_node


def _cycling_to_coils(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The cycling rate, time constant and fan delay moved from a unit to its coils."""
    cycles_per_h = float(fields.pop("maximum_cycling_rate", 2.5))
    time_constant_s = float(fields.pop("heat_pump_time_constant", 60))
    fan_delay_s = float(fields.pop("heat_pump_fan_delay_time", 60))
    for side in ("cooling", "heating"):
        coil_kind, coil_name = upper(fields.get(f"{side}_coil_object_type")), fields.get(f"{side}_coil_name")
        coil = find_typed(model, coil_kind, coil_name)
        if coil is None:
            continue
        if coil_kind.startswith(("COIL:COOLING:WATERTOAIRHEATPUMP", "COIL:COOLING:DX:VARIABLESPEED")):
            coil["maximum_cycling_rate"] = cycles_per_h
            coil["latent_capacity_time_constant"] = time_constant_s
            coil["fan_delay_time"] = fan_delay_s
        if coil_kind.endswith(("WATERTOAIRHEATPUMP:EQUATIONFIT", "WATERTOAIRHEATPUMP:PARAMETERESTIMATION")):
            _add_part_load_curve(model, f"{name} {side}", coil, cycles_per_h, time_constant_s)


def _unused_coil_part_load(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The curve is required even of a coil that no unit holds."""
    if "part_load_fraction_correlation_curve_name" not in fields:
        _add_part_load_curve(model, name, fields, cycles_per_h=2.5, time_constant_s=60)


def _add_part_load_curve(model: Model, name: str, coil: Fields, cycles_per_h: float, time_constant_s: float) -> None:
    """The curve is 1 - Cd (1 - part load), where Cd = A (1 - exp(-1 / A)) and A = 4 x time constant x cycling rate."""
    ratio = 4 * time_constant_s * cycles_per_h / 3600
    degradation = ratio * (1 - math.exp(-1 / ratio)) if ratio > 0 else 0.0
    curve = add_line(model, f"{name} part load", 1 - degradation, degradation, highest_x=1)
    coil["part_load_fraction_correlation_curve_name"] = curve


def _exchanger_curves(model: Model, kind: str, name: str, fields: Fields) -> None:
    """Effectiveness at 75% flow became a curve of the flow ratio: the straight line through the two rated points."""
    for heat in ("sensible", "latent"):
        for mode in ("heating", "cooling"):
            part = float(fields.pop(f"{heat}_effectiveness_at_75_{mode}_air_flow", 0))
            full = float(fields.get(f"{heat}_effectiveness_at_100_{mode}_air_flow", 0))
            if part == full:
                continue
            if full == 0:
                raise CannotConvert(f"its {heat} {mode} effectiveness is 0 at full flow, but not at 75%")
            slope = (1 - part / full) / 0.25
            curve = add_line(model, f"{name} {heat} {mode}", 1 - slope, slope, highest_x=10)
            fields[f"{heat}_effectiveness_of_{mode}_air_flow_curve_name"] = curve


def _no_load_air_flow(model: Model, kind: str, name: str, fields: Fields) -> None:
    """A new switch defaults to Yes, which older versions did only with variable-speed DX coils."""
    coils = (upper(fields.get(f"{side}_coil_object_type")) for side in ("cooling", "heating"))
    is_variable = any(coil.endswith(":DX:VARIABLESPEED") for coil in coils)
    fields["no_load_supply_air_flow_rate_control_set_to_low_speed"] = "Yes" if is_variable else "No"


def _vrf_fan(model: Model, kind: str, name: str, fields: Fields) -> None:
    """A VRF terminal unit's Fan:VariableVolume became a Fan:SystemModel with the same power curve."""
    if upper(fields.get("supply_air_fan_object_type")) != "FAN:VARIABLEVOLUME":
        return
    fan_name = fields["supply_air_fan_object_name"]
    fan = model.find("Fan:VariableVolume", fan_name)
    if fan is None:
        raise CannotConvert(f"there is no Fan:VariableVolume '{fan_name}'")
    terms = ("constant", "x", "x_2", "x_3", "x_4")
    coefficients = {
        f"coefficient{number}_{term}": fan.get(f"fan_power_coefficient_{number}", 0)
        for number, term in enumerate(terms, start=1)
    }
    curve = add_new(
        model, "Curve:Quartic", f"{fan_name} power", **coefficients, minimum_value_of_x=0, maximum_value_of_x=1
    )
    fields["supply_air_fan_object_type"] = "Fan:SystemModel"
    fields["supply_air_fan_object_name"] = add_new(
        model,
        "Fan:SystemModel",
        fan_name,
        design_maximum_air_flow_rate=fan.get("maximum_flow_rate"),
        speed_control_method="Continuous",
        electric_power_minimum_flow_rate_fraction=_minimum_flow_fraction(fan),
        design_pressure_rise=fan.get("pressure_rise"),
        motor_in_air_stream_fraction=fan.get("motor_in_airstream_fraction"),
        design_electric_power_consumption="Autosize",
        design_power_sizing_method="TotalEfficiencyAndPressure",
        electric_power_function_of_flow_fraction_curve_name=curve,
        **take(fan, "availability_schedule_name|air_.*_node_name|.*_efficiency|end_use_subcategory"),
    )
    fans = model.all("Fan:VariableVolume")
    model.objects["Fan:VariableVolume"] = {other: each for other, each in fans.items() if each is not fan}


def _minimum_flow_fraction(fan: Fields) -> float:
    if upper(fan.get("fan_power_minimum_flow_rate_input_method")) != "FIXEDFLOWRATE":
        return float(fan.get("fan_power_minimum_flow_fraction", 0.25))
    minimum = float(fan.get("fan_power_minimum_air_flow_rate", 0))
    if minimum == 0:
        return 0.0
    if upper(fan["maximum_flow_rate"]).startswith("AUTO"):
        raise CannotConvert("its fan is autosized, so the fan's minimum flow must be given as a fraction")
    return minimum / float(fan["maximum_flow_rate"])


def _room_air_water_heaters(model: Model, kind: str, name: str, fields: Fields) -> None:
    """One choice stood for both types of heat pump water heater."""
    field = "zonehvac_or_air_terminal_equipment_object_type"
    for group in fields.get("equipment_fractions", ()):
        if upper(group.get(field)) == "WATERHEATER:HEATPUMP":
            wrapped = "WaterHeater:HeatPump:WrappedCondenser"
            is_wrapped = model.find(wrapped, group.get("zonehvac_or_air_terminal_equipment_object_name")) is not None
            group[field] = wrapped if is_wrapped else "WaterHeater:HeatPump:PumpedCondenser"


def _reheat_coil_inlet(model: Model, kind: str, name: str, fields: Fields) -> None:
    """26.1 asks the coil for its inlet node, which 25.2 wants repeated in the terminal."""
    coil = find_typed(model, fields["reheat_coil_object_type"], fields["reheat_coil_name"])
    if coil is None:
        raise CannotConvert(f"there is no {fields['reheat_coil_object_type']} '{fields['reheat_coil_name']}'")
    fields["reheat_coil_air_inlet_node_name"] = coil["air_inlet_node_name"]


CONVERSIONS = (
    Conversion("8.0-to-8.1", "HVACTemplate:.*", _template_fan_mode),
    Conversion("8.5-to-8.6", "AirTerminal:SingleDuct:VAV:Reheat", _reheat_damper_limits),
    Conversion("8.6-to-8.7", _DUCT, _duct_air_films),
    Conversion("8.9-to-9.0", "AirflowNetwork:Distribution:Component:(Outdoor|Relief)AirFlow", _name_the_mixer),
    Conversion("9.1-to-9.2", "ZoneHVAC:EquipmentList", _sequential_fractions),
    Conversion(
        "9.2-to-9.3",
        "AirTerminal:SingleDuct:Uncontrolled",
        _uncontrolled_terminal,
        "uncontrolled air terminals became constant-volume ones",
    ),
    Conversion(
        "23.1-to-23.2",
        "ZoneHVAC:WaterToAirHeatPump|AirLoopHVAC:(UnitaryHeatPump:WaterToAir|UnitarySystem)",
        _cycling_to_coils,
    ),
    Conversion(
        "23.1-to-23.2",
        "Coil:.*:WaterToAirHeatPump:(EquationFit|ParameterEstimation)",
        _unused_coil_part_load,
        "heat pumps' cycling losses became part-load curves",
    ),
    Conversion(
        "23.2-to-24.1",
        "HeatExchanger:AirToAir:SensibleAndLatent",
        _exchanger_curves,
        "heat exchangers' part-flow effectiveness became curves",
    ),
    Conversion(
        "23.2-to-24.1", "AirLoopHVAC:UnitarySystem|ZoneHVAC:(PackagedTerminal.*|WaterToAirHeatPump)", _no_load_air_flow
    ),
    Conversion("24.1-to-24.2", "ZoneHVAC:TerminalUnit:VariableRefrigerantFlow", _vrf_fan),
    Conversion("24.1-to-24.2", "RoomAir:Node:AirflowNetwork:HVACEquipment", _room_air_water_heaters),
    Conversion("26.1-to-25.2", "AirTerminal:SingleDuct:(Series|Parallel)PIU:Reheat", _reheat_coil_inlet),
)
