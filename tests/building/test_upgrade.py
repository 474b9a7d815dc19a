import idfkit
import pytest

import cozy
from cozy.building.energyplus import prepare
from cozy.building.energyplus.installation import installation
from cozy.building.energyplus.model import Model, parse_idf
from cozy.building.energyplus.upgrade import upgrade
from tests.support import box, hold, write


def upgraded(version, **objects):
    model = Model("m", version, {kind.replace("_", ":"): named for kind, named in objects.items()})
    upgrade(model, installation())
    return model


@pytest.mark.parametrize("version", ["9.5", "22.2", "23.2", "24.2"])
def test_an_older_model_uses_the_same_energy_lights_included(scenario, version):
    old, new = (hold(scenario(box(version=each)), cozy.Band(21, 25)) for each in (version, "25.2"))
    assert old.kpis["heating_kwh"] == pytest.approx(new.kpis["heating_kwh"], rel=1e-9)
    assert any(f"from EnergyPlus {version}" in note for note in old.notes)


@pytest.mark.parametrize("version", [each for each in idfkit.ENERGYPLUS_VERSIONS if (22, 2) <= each[:2] < (25, 2)])
def test_every_field_of_every_version_since_22_2_is_carried_over(version):
    """One object of each type, with every field filled."""

    def filled(properties):
        fields = {}
        for name, field in properties.items():
            if field.get("type") == "array":
                fields[name] = [filled(field["items"]["properties"])]
            else:
                fields[name] = field.get("default", field["enum"][-1] if "enum" in field else 1)
        return fields

    schema = idfkit.get_schema(version)
    kinds = [kind for kind in schema.object_types if kind != "Version"]
    model = Model("m", version, {kind: {"x": filled(schema.get_inner_schema(kind)["properties"])} for kind in kinds})
    prepare.drop_reports(model)
    # These two cannot be carried over, and are refused by name below.
    model.first("ZoneHVAC:TerminalUnit:VariableRefrigerantFlow").pop("supply_air_fan_object_type")
    model.first("RoomAir:Node:AirflowNetwork:HVACEquipment").pop("equipment_fractions")
    for side in ("Cooling", "Heating"):  # A coil gets its curve from the unit that holds it.
        for method in ("EquationFit", "ParameterEstimation"):
            coil = f"Coil:{side}:WaterToAirHeatPump:{method}"
            unit = model.all("AirLoopHVAC:UnitarySystem")["x"] | {"cooling_coil_name": "-", "heating_coil_name": "-"}
            model.add(
                "AirLoopHVAC:UnitarySystem",
                coil,
                **unit | {f"{side.lower()}_coil_object_type": coil, f"{side.lower()}_coil_name": "x"},
            )
    upgrade(model, installation())
    assert model.version == (25, 2, 0)
    assert model.first("Lights")["watts_per_floor_area"] == 1


def line(model, curve, x):
    fields = model.all("Curve:Linear")[curve]
    return fields["coefficient1_constant"] + fields["coefficient2_x"] * x


def test_part_flow_effectiveness_becomes_the_line_through_both_points():
    nodes = {f"{air}_air_{end}_node_name": "n" for air in ("supply", "exhaust") for end in ("inlet", "outlet")}
    rated = {
        "sensible_effectiveness_at_100_heating_air_flow": 0.7,
        "sensible_effectiveness_at_75_heating_air_flow": 0.8,
    }
    model = upgraded(
        (23, 2, 0), HeatExchanger_AirToAir_SensibleAndLatent={"hx": rated | nodes | {"nominal_supply_air_flow_rate": 1}}
    )
    curve = model.first("HeatExchanger:AirToAir:SensibleAndLatent")[
        "sensible_effectiveness_of_heating_air_flow_curve_name"
    ]
    assert [0.7 * line(model, curve, ratio) for ratio in (0.5, 0.75, 1)] == pytest.approx([0.9, 0.8, 0.7])


def test_district_heating_is_renamed_wherever_it_is_named():
    text = """Version,23.1; DistrictHeating,Plant,in,out,1000; PlantEquipmentList,List,districtheating,Plant;
    Meter:Custom,Mine,DistrictHeating,,Heating:DistrictHeating;"""
    model = parse_idf(text, "m")
    upgrade(model, installation())
    idf = "".join(model.to_idf().split())
    assert "DistrictHeating:Water,Plant,in,out,1000" in idf
    assert "List,DistrictHeating:Water,Plant" in idf
    assert "Mine,DistrictHeatingWater,,Heating:DistrictHeatingWater" in idf


def test_numbered_fields_become_a_list_in_order():
    fields = {f"{name}_{n}": n * scale for n in (10, 2, 1) for name, scale in (("temperature", 1), ("enthalpy", 100))}
    model = upgraded((24, 1, 0), MaterialProperty_PhaseChange={"wax": fields})
    assert model.first("MaterialProperty:PhaseChange")["values"] == [
        {"temperature": n, "enthalpy": 100 * n} for n in (1, 2, 10)
    ]


def test_what_cannot_be_carried_over_is_refused_by_name_with_the_cure():
    with pytest.raises(cozy.InputError, match=r"(?s)AirBoundary 'Opening'.*IRTSurface.*IDFVersionUpdater"):
        upgraded((9, 4, 0), Construction_AirBoundary={"Opening": {"radiant_exchange_method": "IRTSurface"}})


def test_an_unknown_epjson_field_is_refused_not_dropped(tmp_path, scenario):
    text = idfkit.write_epjson(idfkit.load_idf(str(scenario().building))).replace(
        "watts_per_floor_area", "watts_per_m2"
    )
    with pytest.raises(cozy.InputError, match="Lights 'East lights': it has no field 'watts_per_m2'"):
        cozy.run(scenario(building=write(tmp_path / "typo.epJSON", text)), "maj")
