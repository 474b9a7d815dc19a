"""A plan's HVAC, of either kind.

VAV: a packaged system for each storey, with DX cooling, an economiser, a gas coil, and electric reheat in each room.
It is always available, and its boxes close fully. So it answers a band at any hour, and moves no air for rooms that
are empty, out of hours and within their band.

Heat pumps: an air-to-air unit for each room, which cycles with the load, and a separate fan for outdoor air.
"""

from cozy.base.files import bundled_folder
from cozy.building.energyplus.installation import Installation
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.templates import expand_templates
from cozy.generate.building.plan import Plan, Room, Storey
from cozy.generate.building.uses import (
    AIR_PER_M2_M3_S,
    AIR_PER_PERSON_M3_S,
    USES,
    Day,
    add_constant,
    add_week,
    outdoor_air_m3_s,
)

_COLDEST_SUPPLY_C, _WARMEST_SUPPLY_C = 12.0, 18.0
_RESET_FROM_C, _RESET_TO_C = 12.0, 22.0  # Outdoors.
_LOWEST_SETPOINT_C, _SUPPLY_FOR_IT_C, _SUPPLY_K_PER_K = 19.0, 10.0, 1.5  # A low band needs colder air in any weather.
_HOTTEST_REHEAT_C = 42.0
_COOLING_COP = 3.5
_SUPPLY_PER_OUTDOOR_AIR = 1.5  # Supply air is partly recirculated.
_TRICKLE_M3_S = 0.002  # The engine never starts to reheat a box that is quite shut.
_HEATING_NEED = "Zone Predicted Sensible Load to Heating Setpoint Heat Transfer Rate"


def add_vav(model: Model, plan: Plan) -> None:
    templates = Model(model.source, model.version, {})
    systems = {f"VAV {number}": storey for number, storey in enumerate(plan.storeys, start=1)}
    for system, storey in systems.items():
        _add_air_handler(model, templates, system, storey)
        for room in storey.rooms:
            _add_box(model, templates, system, room)
    add_expanded(model, templates)
    for sizing in model.all("Sizing:System").values():
        sizing["central_cooling_design_supply_air_humidity_ratio"] = 0.007  # Nearly saturated at the coldest supply.
    for coil in model.all("Coil:Cooling:DX:TwoSpeed").values():
        coil["low_speed_gross_rated_cooling_cop"] = _COOLING_COP  # The template's own comes to over 6 in use.

    _add_sensor(model, "outdoor_c", "Environment", "Site Outdoor Air Drybulb Temperature")
    for system, storey in systems.items():
        _add_controls(model, system, storey)


def _add_air_handler(model: Model, templates: Model, system: str, storey: Storey) -> None:
    supply_c = add_constant(model, f"{system} supply temperature", _COLDEST_SUPPLY_C)
    templates.add(
        "HVACTemplate:System:PackagedVAV",
        system,
        supply_fan_minimum_flow_rate=0.0,
        supply_fan_total_efficiency=0.6,
        supply_fan_delta_pressure=900.0,
        supply_fan_part_load_power_coefficients="VariableSpeedMotorPressureReset",
        cooling_coil_setpoint_schedule_name=supply_c,
        cooling_coil_design_setpoint=_SUPPLY_FOR_IT_C,
        cooling_coil_gross_rated_cop=_COOLING_COP,
        heating_coil_type="Gas",
        heating_coil_setpoint_schedule_name=supply_c,
        heating_coil_design_setpoint=_WARMEST_SUPPLY_C,
        minimum_outdoor_air_flow_rate=_design_air_m3_s(*storey.rooms),
        minimum_outdoor_air_control_type="FixedMinimum",
        minimum_outdoor_air_schedule_name=add_constant(model, f"{system} outdoor air", 1.0),
        economizer_type="DifferentialEnthalpy",
        economizer_maximum_limit_dry_bulb_temperature=22.0,
    )


def _add_box(model: Model, templates: Model, system: str, room: Room) -> None:
    templates.add(
        "HVACTemplate:Zone:VAV",
        room.name,
        zone_name=room.name,
        template_vav_system_name=system,
        template_thermostat_name=add_thermostat(model, templates, room),
        zone_minimum_air_flow_input_method="FixedFlowRate",
        fixed_minimum_air_flow_rate=_minimum_supply_m3_s(room),
        outdoor_air_method="Flow/Zone",
        outdoor_air_flow_rate_per_zone=_design_air_m3_s(room),
        reheat_coil_type="Electric",
        maximum_reheat_air_temperature=_HOTTEST_REHEAT_C,
        zone_cooling_design_supply_air_temperature_input_method="SupplyAirTemperature",
        zone_cooling_design_supply_air_temperature=_COLDEST_SUPPLY_C,
        zone_heating_design_supply_air_temperature=_HOTTEST_REHEAT_C,
    )


def _add_controls(model: Model, system: str, storey: Storey) -> None:
    """An EMS program that ventilates for the people present, and resets the supply temperature.

    The engine's own reset by the warmest zone would send humid 18 °C air all summer, since the boxes are generous.
    """
    loop = system.replace(" ", "_")
    slope = (_WARMEST_SUPPLY_C - _COLDEST_SUPPLY_C) / (_RESET_TO_C - _RESET_FROM_C)
    lines = ["SET total = 0", "SET lowest = 100"]
    for number, room in enumerate(storey.rooms, start=1):
        box = f"{loop}_room_{number}"
        turndown = add_constant(model, f"{room.name} minimum air", 1.0)
        terminal = model.all("AirTerminal:SingleDuct:VAV:Reheat")[f"{room.name} VAV Reheat"]
        terminal |= {"minimum_air_flow_turndown_schedule_name": turndown, "constant_minimum_air_flow_fraction": ""}
        _add_actuator(model, f"{box}_minimum", turndown)
        _add_sensor(model, f"{box}_people", room.name, "Zone People Occupant Count")
        _add_sensor(model, f"{box}_open", add_hours_of_use(model, room), "Schedule Value")
        _add_sensor(model, f"{box}_cooling_c", room.name, "Zone Thermostat Cooling Setpoint Temperature")
        _add_sensor(model, f"{box}_need_w", room.name, _HEATING_NEED)
        lines += [
            f"SET used = @Max {box}_open (@Min {box}_people 1)",
            f"SET air = used * {room.area_m2 * AIR_PER_M2_M3_S:.6f} + {box}_people * {AIR_PER_PERSON_M3_S}",
            f"SET flow = @Max (air * {_SUPPLY_PER_OUTDOOR_AIR}) (({box}_need_w > 0) * {_TRICKLE_M3_S})",
            f"SET {box}_minimum = @Min 1 (flow / {_minimum_supply_m3_s(room):.6f})",
            "SET total = total + air",
            f"SET lowest = @Min lowest {box}_cooling_c",
        ]
    _add_actuator(model, f"{loop}_supply_c", f"{system} supply temperature")
    _add_actuator(model, f"{loop}_outdoor_air", f"{system} outdoor air")
    lines += [
        f"SET by_weather = {_WARMEST_SUPPLY_C} - {slope} * (@Max 0 (outdoor_c - {_RESET_FROM_C}))",
        f"SET by_band = {_SUPPLY_FOR_IT_C} + {_SUPPLY_K_PER_K} * (@Max 0 (lowest - {_LOWEST_SETPOINT_C}))",
        f"SET {loop}_supply_c = @Min by_band (@Max by_weather {_COLDEST_SUPPLY_C})",
        f"SET {loop}_outdoor_air = @Min 1 (total / {_design_air_m3_s(*storey.rooms):.6f})",
    ]
    model.add("EnergyManagementSystem:Program", loop, lines=[{"program_line": line} for line in lines])
    model.add(
        "EnergyManagementSystem:ProgramCallingManager",
        f"{system} controls",
        energyplus_model_calling_point="AfterPredictorBeforeHVACManagers",
        programs=[{"program_name": loop}],
    )


def _design_air_m3_s(*rooms: Room) -> float:
    return round(sum(outdoor_air_m3_s(room.people, room.area_m2) for room in rooms), 6)


def _minimum_supply_m3_s(room: Room) -> float:
    return round(max(_SUPPLY_PER_OUTDOOR_AIR * _design_air_m3_s(room), _TRICKLE_M3_S), 6)


def _add_sensor(model: Model, name: str, key: str, variable: str) -> None:
    fields = {"output_variable_or_output_meter_index_key_name": key, "output_variable_or_output_meter_name": variable}
    model.add("EnergyManagementSystem:Sensor", name, **fields)


def _add_actuator(model: Model, name: str, schedule: str) -> None:
    model.add(
        "EnergyManagementSystem:Actuator",
        name,
        actuated_component_unique_name=schedule,
        actuated_component_type="Schedule:Constant",
        actuated_component_control_type="Schedule Value",
    )


def add_heat_pumps(model: Model, plan: Plan) -> None:
    templates = Model(model.source, model.version, {})
    for room in plan.rooms:
        templates.add(
            "HVACTemplate:Zone:PTHP",
            room.name,
            zone_name=room.name,
            template_thermostat_name=add_thermostat(model, templates, room),
            outdoor_air_method="Flow/Zone",
            outdoor_air_flow_rate_per_zone=0.0,
            supply_fan_total_efficiency=0.5,
            supply_fan_delta_pressure=150.0,
            cooling_coil_gross_rated_cop=3.8,
            heat_pump_heating_coil_gross_rated_cop=3.8,
            heat_pump_heating_minimum_outdoor_dry_bulb_temperature=-20.0,
            heat_pump_defrost_control="OnDemand",
            zone_cooling_design_supply_air_temperature=12.0,
            zone_heating_design_supply_air_temperature=45.0,
        )
        model.add(
            "ZoneVentilation:DesignFlowRate",
            f"{room.name} outdoor air",
            zone_or_zonelist_or_space_or_spacelist_name=room.name,
            schedule_name=add_hours_of_use(model, room),
            design_flow_rate=round(outdoor_air_m3_s(room.people, room.area_m2), 6),
            ventilation_type="Exhaust",
            fan_pressure_rise=150.0,
            fan_total_efficiency=0.4,
        )
    add_expanded(model, templates)


# Plant is sized for the far ends of the default safety envelope, and for the morning's recovery.
_WINTER_DESIGN_C: Day = {5: 19, 6: 21, 7: 23, 8: 25, 20: 27, 24: 19}
_SUMMER_DESIGN_C: Day = {6: 22, 20: 19, 24: 22}


def add_thermostat(model: Model, templates: Model, room: Room) -> str:
    regime = USES[room.use].regime
    heating = add_week(model, f"{regime.name} heating", regime.heating_c, winter=_WINTER_DESIGN_C, summer={24: 15})
    cooling = add_week(model, f"{regime.name} cooling", regime.cooling_c, winter={24: 30}, summer=_SUMMER_DESIGN_C)
    schedules = {"heating_setpoint_schedule_name": heating, "cooling_setpoint_schedule_name": cooling}
    templates.add("HVACTemplate:Thermostat", regime.name, **schedules)
    return regime.name


def add_hours_of_use(model: Model, room: Room) -> str:
    regime = USES[room.use].regime
    return add_week(model, f"{regime.name} hours", regime.in_use, winter={24: 1}, summer={24: 1})


def add_expanded(model: Model, templates: Model) -> None:
    """The bundled preprocessor is used whichever engine will run the model, so that a plan always gives one result."""
    templates.objects["SimulationControl"] = model.objects["SimulationControl"]
    expanded = expand_templates(templates, Installation(bundled_folder(), model.version))
    for kind, name, fields in expanded.each():
        if kind != "SimulationControl":
            model.add(kind, name, **fields)
