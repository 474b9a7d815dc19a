"""Every difference between the schemas of two consecutive versions has a rule, or a refusal that names the object.

A sample of each type of object is taken through each step, and compared with the next schema.
"""

import re
from copy import deepcopy
from itertools import count, pairwise

import pytest

from cozy.building.energyplus.model import Model, groups_of
from cozy.building.energyplus.prepare import drop_reports
from cozy.building.energyplus.schemas import VERSIONS, dotted, schema_of
from cozy.building.energyplus.upgrade import problems_of
from cozy.building.energyplus.upgrade.steps import VersionStep, steps_between

pytestmark = pytest.mark.slow  # It loads 27 schemas.

PAIRS = [*pairwise(VERSIONS), ((26, 1, 0), (25, 2, 0))]
each_pair = pytest.mark.parametrize(("old", "new"), PAIRS, ids=[f"{dotted(a)}-{dotted(b)}" for a, b in PAIRS])

# What a sample needs to make sense to a conversion: other objects, and fields that agree with them.
COMPANIONS = {
    "OutdoorAir:Mixer": {"mixer": {}},
    "Fan:VariableVolume": {"fan": {"air_inlet_node_name": "a", "air_outlet_node_name": "b", "pressure_rise": 100}},
    "Coil:Heating:Electric": {"coil": {"air_inlet_node_name": "a"}},
    "Coil:Cooling:DX:VariableSpeed": {"coil": {}},
    "AirTerminal:SingleDuct:Uncontrolled": {"terminal": {"zone_supply_air_node_name": "a"}},
    "Wall:Exterior": {"wall": {"zone_name": "room"}},
    "Window": {"window": {"building_surface_name": "wall", "shading_control_name": "sample"}},
}
FITTING = {
    "AirTerminal:SingleDuct:(Series|Parallel)PIU:Reheat": {
        "reheat_coil_object_type": "Coil:Heating:Electric",
        "reheat_coil_name": "coil",
    },
    "ZoneHVAC:WaterToAirHeatPump|AirLoopHVAC:(UnitaryHeatPump:WaterToAir|UnitarySystem)": {"cooling_coil_name": "coil"},
    "ZoneHVAC:TerminalUnit:VariableRefrigerantFlow": {"supply_air_fan_object_name": "fan"},
    "ZoneHVAC:EquipmentList": {"zone_equipment_name": "terminal"},
    "Daylighting:Controls": {"number_of_points": 2},
    "Table:.*": {"external_file_name": None},
    "Table:MultiVariableLookup": {
        "number_of_independent_variables": 1,
        "number_of_values_for_independent_variable_x1": 1,
    },
}

# Fields whose values are worked into others. test_upgrade.py checks the results.
RECALCULATED = {
    "8.5": "number_of_points",
    "8.6": "heat_transmittance_coefficient_u_factor_.*",
    "8.7": "slat_angle",
    "8.8": "borehole_radius",
    "9.1": "normalization_reference|m..imum_table_output|output_value_1|number_of_.*|m..imum_value_of_x[2-6]|field_.*",
    "23.1": "maximum_cycling_rate|heat_pump_(time_constant|fan_delay_time)",
    "23.2": ".*_effectiveness_at_75_.*",
}

# Defaults that changed in the schema and not in the engine, which already took the new value for a blank.
RESTATED = {
    "9.1": "ZoneHVAC:EquipmentList (.*_fraction_schedule_name|hourly_value)",  # No schedule means 1.
    "22.1": "CoolingTower:.* cell_control",
    "25.1": "HeatExchanger:Desiccant:BalancedFlow economizer_lockout|ThermalStorage:ChilledWater:.* deadband_.*",
}

# Fields that gained a default or became required. None had a use while blank, or its blank meant that default.
NO_LONGER_BLANK = {
    "8.9": "Site:WaterMainsTemperature calculation_method|EnergyManagementSystem:Program lines",
    "9.0": "Boiler:HotWater (design_water_flow_rate|parasitic_electric_load)",
    "9.1": "ZoneHVAC:WaterToAirHeatPump maximum_supply_air_temperature_.*|ThermalStorage:Ice:Detailed .*_curve_.*",
    "9.2": "WeatherProperty:SkyTemperature calculation_type|SurfaceProperty:ExposedFoundationPerimeter .*",
    "9.3": "Fan:SystemModel design_electric_power_consumption|Controller:WaterCoil maximum_actuated_flow",
    "9.6": "Schedule:File minutes_per_item",
    "22.1": "CoolingTower:.* (evaporation_loss_mode|blowdown_calculation_mode|drift_loss_percent)"
    "|EvaporativeFluidCooler:SingleSpeed performance_input_method",
    "24.2": "Chiller:Electric:.*EIR condenser_minimum_flow_fraction",
    "25.1": "EvaporativeFluidCooler:.* design_entering_.*|ThermalStorage:ChilledWater:.* nominal_cooling_capacity"
    "|ZoneHVAC:(Baseboard|LowTemperatureRadiant):.* design_object|ZoneHVAC:HighTemperatureRadiant heating_setpoint_.*",
    "26.1": "WindowProperty:FrameAndDivider frame_conductance|ZoneBaseboard:OutdoorTemperatureControlled .*_temperature"
    "|ZoneControl:ContaminantController carbon_dioxide_setpoint_schedule_name",
}


def is_listed(table, version, text):
    return bool(re.fullmatch(table.get(dotted(version), ""), text))


def definition(version, kind):
    return schema_of(version).get_inner_schema(kind) or {}


def all_fields(version, kind):
    """The fields of a type, with those of its repeating group."""
    fields = {}
    for name, field in definition(version, kind).get("properties", {}).items():
        fields |= field["items"]["properties"] if field.get("type") == "array" else {name: field}
    return fields


def changed_types(old, new):
    """Reports are left out: they are dropped."""
    kinds = Model("m", (26, 1, 0), {kind: {} for kind in schema_of(old).object_types if kind != "Version"})
    drop_reports(kinds)
    return [kind for kind in kinds.objects if definition(old, kind) != definition(new, kind)]


def sample(kind, properties, serial):
    """Every field is filled, with a value that no other has unless it is a choice."""
    fields = {}
    for name, field in properties.items():
        if field.get("type") == "array":
            fields[name] = [sample(kind, field["items"]["properties"], serial)]
        elif "enum" in field:
            fields[name] = field.get("default", field["enum"][-1])
        else:
            fields[name] = 1000.0 + next(serial)
    for kinds, fitting in FITTING.items():
        if re.fullmatch(kinds, kind):
            fields |= {name: value for name, value in fitting.items() if name in fields}
    return {name: value for name, value in fields.items() if value is not None}


def full_sample(version, kind):
    return sample(kind, definition(version, kind).get("properties", {}), count())


def carry(old, new, kind, fields):
    """The model after the step, and all that is refused in it or wrong with it, companions aside."""
    companions = {other: deepcopy(named) for other, named in COMPANIONS.items() if definition(old, other)}
    model = Model("m", old, companions | {kind: {"sample": fields}})
    refusals = [problem for step in steps_between(old, new) for problem in step.apply(model).problems]
    model.version = new
    return model, refusals, [problem for problem in problems_of(model) if "'sample" in problem]


def refused_types(old, new):
    return "|".join(kinds for step in steps_between(old, new) for kinds in step.refused)


def is_dropped(old, new, kind, name):
    (step,) = steps_between(old, new) or [VersionStep(())]
    by_field = any(re.fullmatch(kinds, kind) and re.fullmatch(names, name) for kinds, names in step.dropped.items())
    return by_field or step.types.get(kind) == ""


@each_pair
def test_every_type_and_field_arrives_or_is_dropped_by_a_rule_or_is_refused(old, new):
    wrong = []
    for kind in changed_types(old, new):
        fields = full_sample(old, kind)
        given = {value: name for group in groups_of(fields) for name, value in group.items() if type(value) is float}
        model, refusals, faults = carry(old, new, kind, fields)
        if re.fullmatch(refused_types(old, new), kind):
            assert refusals[0].startswith(f"{kind} 'sample': ")
            continue
        if new < old:  # What the older engine lacks is refused by name.
            faults = [fault for fault in faults if "'sample': it has no field 'backdraft_damper_leakage_" not in fault]
        wrong += refusals + faults
        arrived = [value for _, _, each in model.each() for group in groups_of(each) for value in group.values()]
        for value, name in given.items():
            if value not in arrived and not is_dropped(old, new, kind, name) and not is_listed(RECALCULATED, old, name):
                wrong.append(f"{kind}: {name} is lost")
    assert wrong == []


@each_pair
def test_every_choice_arrives_or_is_refused(old, new):
    refused, wrong = set(), []
    for kind in changed_types(old, new):
        kept = all_fields(new, kind)
        for name, field in all_fields(old, kind).items():
            if name in kept and "enum" not in kept[name]:
                continue
            for choice in set(field.get("enum", ())) - {"", *kept.get(name, {}).get("enum", ())}:
                fields = full_sample(old, kind)
                for group in groups_of(fields):
                    if name in group:
                        group[name] = choice
                _, refusals, faults = carry(old, new, kind, fields)
                if refusals:
                    refused.add((kind, choice))
                else:
                    wrong += [fault for fault in faults if "cannot be" in fault]
    assert wrong == []
    refused = {(kind, choice) for kind, choice in refused if not re.fullmatch(refused_types(old, new), kind)}
    assert refused <= {("Construction:AirBoundary", "InteriorWindow"), ("Construction:AirBoundary", "IRTSurface")}


def with_defaults(model):
    """What the engine sees: each field's value, or else its default."""
    seen = {}
    for kind, name, fields in model.each():
        for field, rules in all_fields(model.version, kind).items():
            holder = next((group for group in groups_of(fields) if field in group), {})
            seen[kind, name, field] = holder.get(field, rules.get("default"))
    return {key: value.upper() if isinstance(value, str) else value for key, value in seen.items()}


@each_pair
def test_a_blank_field_keeps_its_meaning(old, new):
    """Leaving a field blank gives the same model as stating the old default. Before 8.9 no schema has defaults."""
    wrong = []
    for kind in changed_types(old, new) if old >= (8, 9, 0) else ():
        fields, later = all_fields(old, kind), all_fields(new, kind)
        stated, blank = full_sample(old, kind), full_sample(old, kind)
        for with_value, without in zip(groups_of(stated), groups_of(blank)):
            for name in [name for name in with_value if "default" in fields.get(name, {})]:
                with_value[name] = fields[name]["default"]
                del without[name]
        expected, found = (with_defaults(carry(old, new, kind, each)[0]) for each in (stated, blank))
        differing = {key[2] for key in expected.keys() | found.keys() if expected.get(key) != found.get(key)}
        wrong += [f"{kind} {name}" for name in differing if not is_listed(RESTATED, old, f"{kind} {name}")]

        required = definition(old, kind).get("required", ())
        least = {name: value for name, value in full_sample(old, kind).items() if name in required}
        missing = re.findall(r"'sample': '(\w+)' is missing", "\n".join(carry(old, new, kind, least)[2]))
        gained = [name for name in fields if "default" not in fields[name] and "default" in later.get(name, {})]
        wrong += [
            f"{kind} {name}" for name in missing + gained if not is_listed(NO_LONGER_BLANK, old, f"{kind} {name}")
        ]
    assert wrong == []


@each_pair
def test_every_rule_names_a_type_and_a_field_that_exist(old, new):
    """A misspelt rule would do nothing, in silence."""
    for step in steps_between(old, new):
        rules = [(kinds, fields) for kinds, fields in step.dropped.items()]
        rules += [(kinds, field) for table in (step.choices, step.fields) for kinds in table for field in table[kinds]]
        rules += [(kinds, ".*") for kinds in [*step.refused, *step.lists, *step.types, *step.defaults]]
        rules += [(conversion.kinds, ".*") for conversion in step.conversions]
        for kinds, fields in rules:
            matching = [kind for kind in schema_of(old).object_types if re.fullmatch(kinds, kind)]
            assert any(re.fullmatch(fields, name) for kind in matching for name in all_fields(old, kind)), kinds
        for kinds, defaults in step.defaults.items():
            for kind in filter(re.compile(kinds).fullmatch, schema_of(old).object_types):
                assert (
                    defaults.keys() <= all_fields(old, kind).keys() | all_fields(new, step.types.get(kind, kind)).keys()
                )
