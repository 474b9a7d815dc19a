"""Models of other versions run in the engine, and give what the same model gives when written for the engine."""

import gzip

import pytest

import cozy
from cozy.building.energyplus.blueprint import modernise, read_model
from cozy.building.energyplus.model import parse_idf
from tests.support import CHICAGO, SHARED, bare_engine, needs_shared, write

SIZING = """
SimulationControl,Yes,Yes,No,No,Yes;
Site:Location,Here,42,-88,-6,200;
SizingPeriod:DesignDay,Cold,1,21,WinterDesignDay,-20,0,,,Wetbulb,-20,,,,,99000,4,270,,,,ASHRAEClearSky,,,,,0;
SizingPeriod:DesignDay,Hot,7,21,SummerDesignDay,33,10,,,Wetbulb,24,,,,,99000,4,270,,,,ASHRAEClearSky,,,,,1;
"""
SPEEDS = """
HVACTemplate:Thermostat,Stat,Heat,,Cool;
HVACTemplate:Zone:Unitary,Room,Unit,Stat,autosize,,,Flow/Person,0.008;
HVACTemplate:System:UnitarySystem,Unit,,Load,Room,autosize,autosize,autosize,,BlowThrough,0.7,600,0.9,1,
  MultiSpeedDX,3,,12.8,autosize,autosize,3,Electric,1,,50;
"""
THERMOSTAT = """
ThermostatSetpoint:DualSetpoint,Band,Heat,Cool;
ZoneControl:Thermostat,Stat,Room,Four,ThermostatSetpoint:DualSetpoint,Band;
ZoneHVAC:EquipmentConnections,Room,Kit,Supply,,Air,Return;
"""


def is_from(version, first):
    return tuple(map(int, version.split("."))) >= first


def room(version, extra="", plant=None):
    """One windowless 8 m x 6 m room with four people, on ideal loads unless given a plant."""
    space = "," if is_from(version, (9, 6)) else ""
    scheme = "SequentialLoad," if is_from(version, (8, 9)) else ""
    if plant is None:
        plant = THERMOSTAT + "ZoneHVAC:IdealLoadsAirSystem,Ideal,,Supply;"
        plant += f"ZoneHVAC:EquipmentList,Kit,{scheme}ZoneHVAC:IdealLoadsAirSystem,Ideal,1,1;"
    outside = f"Shell,Room,{space}Outdoors,,SunExposed,WindExposed,,4"
    return f"""
    Version,{version}; Building,Box; Timestep,4; GlobalGeometryRules,UpperLeftCorner,Counterclockwise,World;
    Material,Wool,Rough,0.1,0.04,30,900; Material,Screed,Rough,0.05,1.2,2000,900;
    Construction,Shell,Wool; Construction,Slab,Screed,Screed; Zone,Room;
    BuildingSurface:Detailed,Wall 0,Wall,{outside},0,0,3,0,0,0,8,0,0,8,0,3;
    BuildingSurface:Detailed,Wall 1,Wall,{outside},8,0,3,8,0,0,8,6,0,8,6,3;
    BuildingSurface:Detailed,Wall 2,Wall,{outside},8,6,3,8,6,0,0,6,0,0,6,3;
    BuildingSurface:Detailed,Wall 3,Wall,{outside},0,6,3,0,6,0,0,0,0,0,0,3;
    BuildingSurface:Detailed,Roof,Roof,{outside},0,0,3,8,0,3,8,6,3,0,6,3;
    BuildingSurface:Detailed,Floor,Floor,Slab,Room,{space}Adiabatic,,NoSun,NoWind,,4,0,6,0,8,6,0,8,0,0,0,0,0;
    Schedule:Constant,On,,1; Schedule:Constant,Four,,4; Schedule:Constant,Watts,,120;
    Schedule:Constant,Heat,,20; Schedule:Constant,Cool,,26;
    People,Staff,Room,On,People,4,,,0.3,,Watts;
    {plant}
    {extra}
    """


def native_kwh(path, **settings):
    scenario = cozy.load_scenario(building=path, weather=CHICAGO, start="01-10", days=2, **settings)
    return cozy.run(scenario, "native").kpis["hvac_kwh"]


def engine_totals(folder, model, *outputs):
    """Upgrade a model and run it for two January days in the engine alone. Meters are summed, variables averaged."""
    model, _ = modernise(model)
    model.objects["RunPeriod"] = {
        "January": {"begin_month": 1, "begin_day_of_month": 10, "end_month": 1, "end_day_of_month": 11}
    }
    for control in model.all("SimulationControl").values():
        control |= {"run_simulation_for_sizing_periods": "No", "run_simulation_for_weather_file_run_periods": "Yes"}
    requests = "".join(
        f"Output:Meter,{name},RunPeriod;" if ":" in name else f"Output:Variable,*,{name},RunPeriod;" for name in outputs
    )
    found = bare_engine(folder, model.to_idf() + requests)
    by_name = {name.split(",")[-1].upper(): values[0] for name, values in found.items()}
    return [by_name[name.upper()] for name in outputs]


def totals(folder, idf, *outputs):
    return engine_totals(folder, parse_idf(idf, "room.idf"), *outputs)


@pytest.mark.parametrize(
    ("version", "extra"),
    [
        ("8.0", ""),
        ("9.2", "ShadowCalculation,AverageOverDaysInFrequency,20;"),
        pytest.param("9.2", "Output:Diagnostics,DisplayExtraWarnings;", marks=pytest.mark.slow),
        pytest.param("9.4", "EnvironmentalImpactFactors,0.3,3,0.25,80,6,0.27;", marks=pytest.mark.slow),
        pytest.param(
            "9.5",
            "Daylighting:Controls,Dim,Room,SplitFlux,,Continuous,0.3,0.2,1,1,Desk,0,22,,Desk,1,500;"
            "Daylighting:ReferencePoint,Desk,Room,4,3,0.8;",
            marks=pytest.mark.slow,
        ),
        ("26.1", ""),
    ],
    ids=["plain-8.0", "shadow-9.2", "diagnostics-9.2", "impact-factors-9.4", "daylight-9.5", "plain-26.1"],
)
def test_the_room_uses_the_same_energy_in_any_version(tmp_path, version, extra):
    assert native_kwh(write(tmp_path / "room.idf", room(version, extra))) == pytest.approx(23.83, abs=0.01)


def test_a_template_with_several_speeds_runs(tmp_path):
    path = write(tmp_path / "speeds.idf", room("9.4", SIZING, plant=SPEEDS))
    assert native_kwh(path, plant="model", design_days="model") == pytest.approx(29.64, abs=0.01)


def test_a_template_that_expands_to_an_invalid_object_is_refused_without_a_line_number():
    model = parse_idf(room("25.2", SIZING, plant=SPEEDS), "room.idf")
    model.first("HVACTemplate:System:UnitarySystem")["number_of_speeds_for_cooling"] = 2.5
    with pytest.raises(cozy.InputError, match="HVACTemplate") as refusal:
        modernise(model)
    assert "line" not in str(refusal.value)


@pytest.mark.slow
def test_a_furnace_of_8_5_burns_what_the_same_one_written_for_25_2_does(tmp_path):
    """Its branch, gas coil and terminal all changed, and the zone shares a list of nodes with the splitter's outlet."""
    common = (
        THERMOSTAT
        + """
    AirLoopHVAC,Loop,,,0.2,Branches,,Loop in,Demand out,Demand in,Loop out; BranchList,Branches,Main;
    Fan:ConstantVolume,Fan,On,0.7,300,0.2,0.9,1,Loop in,Fan out;
    AirLoopHVAC:SupplyPath,Path,Demand in,AirLoopHVAC:ZoneSplitter,Split;
    AirLoopHVAC:ReturnPath,Back,Demand out,AirLoopHVAC:ZoneMixer,Mix; AirLoopHVAC:ZoneMixer,Mix,Demand out,Return;
    SetpointManager:SingleZone:Heating,Warm,Temperature,10,50,Room,Air,Supply,Loop out;"""
    )
    old = """
    Branch,Main,0.2,,Fan:ConstantVolume,Fan,Loop in,Fan out,Active,Coil:Heating:Gas,Burner,Fan out,Loop out,Passive;
    Coil:Heating:Gas,Burner,On,0.8,5000,Fan out,Loop out,Loop out,25;
    AirLoopHVAC:ZoneSplitter,Split,Demand in,Supply; AirTerminal:SingleDuct:Uncontrolled,Grille,On,Supply,0.2;
    ZoneHVAC:EquipmentList,Kit,AirTerminal:SingleDuct:Uncontrolled,Grille,1,1;"""
    new = """
    Branch,Main,,Fan:ConstantVolume,Fan,Loop in,Fan out,Coil:Heating:Fuel,Burner,Fan out,Loop out;
    Coil:Heating:Fuel,Burner,On,NaturalGas,0.8,5000,Fan out,Loop out,Loop out,25;
    AirLoopHVAC:ZoneSplitter,Split,Demand in,Duct;
    AirTerminal:SingleDuct:ConstantVolume:NoReheat,Grille,On,Duct,Supply,0.2;
    ZoneHVAC:AirDistributionUnit,Unit,Supply,AirTerminal:SingleDuct:ConstantVolume:NoReheat,Grille;
    ZoneHVAC:EquipmentList,Kit,SequentialLoad,ZoneHVAC:AirDistributionUnit,Unit,1,1;"""
    meters = ("Heating:NaturalGas", "Heating:Electricity", "Fans:Electricity")
    expected = totals(tmp_path, room("25.2", plant=common + new), *meters)
    assert expected[0] > 20 * 3.6e6
    assert totals(tmp_path, room("8.5", plant=common + old), *meters) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_blinds_and_daylighting_of_8_5_act_as_those_written_for_25_2(tmp_path):
    common = """
    WindowMaterial:SimpleGlazingSystem,Glass,2,0.6,0.7; Construction,Pane,Glass;
    WindowMaterial:Shade,Cloth,0.2,0.6,0.2,0.6,0.9,0,0.001,0.1; Lights,Lamps,Room,On,LightingLevel,200;"""
    corners = "4,1,0,2.5,1,0,1,7,0,1,7,0,2.5"
    old = f"""
    FenestrationSurface:Detailed,South,Window,Pane,Wall 0,,,Blind,,1,{corners};
    WindowProperty:ShadingControl,Blind,InteriorShade,,OnIfHighSolarOnWindow,,100,No,No,Cloth;
    Daylighting:Controls,Room,2,4,1,0.8,4,5,0.8,0.4,0.5,300,400,3,180,22,0.25,0.15,0,1;"""
    window = f"FenestrationSurface:Detailed,South,Window,Pane,Wall 0,,,,1,{corners};"
    new = f"""{window}
    WindowShadingControl,Blind,Room,1,InteriorShade,,OnIfHighSolarOnWindow,,100,No,No,Cloth,,,,Dim,,South;
    Daylighting:ReferencePoint,Near,Room,4,1,0.8; Daylighting:ReferencePoint,Far,Room,4,5,0.8;
    Daylighting:Controls,Dim,Room,SplitFlux,,ContinuousOff,0.25,0.15,,1,Near,180,22,,Near,0.4,300,Far,0.5,400;"""
    meters = ("Heating:DistrictHeatingWater", "InteriorLights:Electricity")
    expected = totals(tmp_path, room("25.2", common + new), *meters)
    assert expected != pytest.approx(totals(tmp_path, room("25.2", common + window), *meters), rel=0.02)
    assert totals(tmp_path, room("8.5", common + old), *meters) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_a_heated_floor_of_9_3_uses_what_the_same_one_written_for_25_2_does(tmp_path):
    def heated(version, setpoint_control, construction):
        plant = f"""{THERMOSTAT}
        ZoneHVAC:LowTemperatureRadiant:Electric,Mat,On,Room,Floor,HeatingDesignCapacity,2000,,,MeanAirTemperature,
          {setpoint_control}2,Heat;
        ZoneHVAC:EquipmentList,Kit,SequentialLoad,ZoneHVAC:LowTemperatureRadiant:Electric,Mat,1,1;"""
        idf = room(version, plant=plant).replace("Construction,Slab,Screed,Screed;", construction)
        return totals(tmp_path, idf.replace("Kit,Supply,", "Kit,,"), "Heating:Electricity")

    source = "Construction,Slab,Screed,Screed; ConstructionProperty:InternalHeatSource,Wires,Slab,1,1,1,0.15;"
    expected = heated("25.2", "HalfFlowPower,", source)
    assert expected[0] > 20 * 3.6e6
    old = heated("9.3", "", "Construction:InternalSource,Slab,1,1,1,0,Screed,Screed;")
    assert old == pytest.approx(expected, rel=1e-3)


def reported(**formulas):
    """An EMS program that reports each formula as a variable."""
    text = "EnergyManagementSystem:ProgramCallingManager,Calls,EndOfZoneTimestepBeforeZoneReporting,Report;"
    text += f"EnergyManagementSystem:GlobalVariable,{','.join(formulas)};"
    text += f"EnergyManagementSystem:Program,Report,{','.join(f'SET {a} = {b}' for a, b in formulas.items())};"
    return text + "".join(f"EnergyManagementSystem:OutputVariable,{a},{a},Averaged,ZoneTimestep;" for a in formulas)


def test_old_tables_give_the_values_worked_by_hand(tmp_path):
    linear, no_limits = "LinearInterpolationOfTable", "," * 21
    tables = f"""
    Table:OneIndependentVariable,Line,Linear,{linear},0,10,0,35,,,10, 2,20, 0,10, 4,40;
    Table:TwoIndependentVariables,Plane,BiQuadratic,{linear},0,1,0,1,,,,,,,, 0,0,1, 1,1,8, 1,0,2, 0,1,4;
    Table:MultiVariableLookup,Cube,{linear},2,,,,Descending,Ascending,{no_limits},3, 2,2,2, 0,1, 0,1, 5,7,
      5, 2,1, 4,3,
      7, 20,10, 40,30;
    """ + "".join(f"EnergyManagementSystem:CurveOrTableIndexVariable,{a}At,{a};" for a in ("Line", "Plane", "Cube"))
    formulas = {
        "Between": "@CurveValue LineAt 1",
        "Capped": "@CurveValue LineAt 4",
        "AlongY": "@CurveValue PlaneAt 0 0.5",
        "Corner": "@CurveValue CubeAt 1 0 5",
        "Edge": "@CurveValue CubeAt 0 1 6",
    }
    found = totals(tmp_path, room("9.1", tables + reported(**formulas)), *formulas)
    assert found == pytest.approx([1.5, 3.5, 2.5, 2, (3 + 30) / 2])


def test_sensors_actuators_and_meters_of_9_2_follow_their_new_names(tmp_path):
    """100 W of lights are turned down to 40 W, beside 300 W of gas, for 48 hours."""
    extra = """
    Lights,Lamps,Room,On,LightingLevel,100; GasEquipment,Stove,Room,On,EquipmentLevel,300;
    Meter:Custom,Mine:Cooking,Gas,Stove,Gas Equipment Gas Energy;
    Meter:Custom,Mine:All,Gas,,InteriorEquipment:Gas;
    EnergyManagementSystem:Actuator,Level,Lamps,Lights,Electric Power Level;
    EnergyManagementSystem:Sensor,Lit,Lamps,Lights Electric Power;
    EnergyManagementSystem:Sensor,Burnt,,Gas:Facility;
    EnergyManagementSystem:ProgramCallingManager,First,BeginTimestepBeforePredictor,Dim;
    EnergyManagementSystem:Program,Dim,SET Level = 40;
    """ + reported(LightsW="Lit", AirJPerKgK="@CpAirFnWTdb 0.01 20")
    found = totals(tmp_path, room("9.2", extra), "Mine:Cooking", "Mine:All", "LightsW", "AirJPerKgK")
    assert found == pytest.approx([300 * 48 * 3600, 300 * 48 * 3600, 40, 1004.84 + 0.01 * 1858.95], rel=1e-3)


def test_a_surface_that_needs_the_slab_program_is_named_and_unused_input_for_it_is_dropped():
    idf = room("9.2", "GroundHeatTransfer:Control,Ground,No,Yes;")
    assert "GroundHeatTransfer:Control" not in modernise(parse_idf(idf, "room.idf"))[0].objects
    with pytest.raises(cozy.InputError, match=r"'Floor'.*Slab program"):
        modernise(parse_idf(idf.replace("Adiabatic", "GroundSlabPreprocessorAverage"), "room.idf"))


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "pnnl-house-8.6.idf",
        "necb-small-office-9.2.idf",
        "umi-office-9.2.idf",
        "template-unitary-9.4.idf",
        "emspy-office-9.5.idf",
        "data-centre-24.1.epJSON",
        "radiant-house-24.1.epJSON",
        "five-zone-26.1.idf",
    ],
)
def test_other_peoples_models_run_in_the_engine_without_a_severe_error(tmp_path, name):
    """The house's slab needs the Slab program, so it is put on plain ground."""
    data = gzip.decompress((SHARED / "models" / f"{name}.gz").read_bytes())
    data = data.replace(b"GroundSlabPreprocessorAverage", b"Ground").replace(b"surfPropOthSdCoefSlabAverage", b"")
    (tmp_path / name).write_bytes(data)
    (electricity_j,) = engine_totals(tmp_path, read_model(tmp_path / name), "Electricity:Facility")
    assert electricity_j > 3.6e6
    assert "** Severe" not in (tmp_path / "eplusout.err").read_text()
