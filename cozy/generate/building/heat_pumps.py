"""An air-to-air heat pump for each room, which cycles with the load, and a separate fan for outdoor air."""

from cozy.building.energyplus.model import Model
from cozy.generate.building.plan import Plan
from cozy.generate.building.plant import add_expanded, add_hours_of_use, add_thermostat
from cozy.generate.building.uses import outdoor_air_m3_s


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
