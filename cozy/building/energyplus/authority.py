"""Giving a band the same meaning on any model: whatever else acts on a zone's air is taken along."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from cozy.base.errors import listing
from cozy.building.energyplus import availability, openings, ports, radiant, sizing, thermostats, water_heaters
from cozy.building.energyplus.model import upper
from cozy.building.energyplus.programs import Programs
from cozy.building.energyplus.setpoints_in_force import Variable, report_setpoints
from cozy.building.energyplus.systems import SIDES, Side, Systems
from cozy.building.energyplus.thermostats import RELEASED, Bands, BandVariables
from cozy.building.energyplus.zones import Zones
from cozy.building.wiring import Actuator, Sensor
from cozy.control.contract import Band
from cozy.scenario import Scenario

# Actuators by which a model's own programs set the equipment's output, in place of the thermostat.
_OUTPUT_ACTUATORS = (
    ("Air Mass Flow Rate", "Ideal Loads Air System"),
    ("Air Temperature", "Ideal Loads Air System"),
    ("Sensible Load Request", "Unitary"),
    ("Unitary System DX Coil Speed Value", "Coil Speed Control"),
    ("Part Load Ratio", "Window Air Conditioner"),
    ("Part Load Ratio", "Variable Refrigerant Flow Terminal Unit"),
    ("Water Mass Flow Rate", "Hydronic Low Temp Radiant"),
    ("Water Mass Flow Rate", "Constant Flow Low Temp Radiant"),
)
# Those that may serve fresh air or a process as well as the room's temperature, and so are left to act.
_AIRFLOW_ACTUATORS = (
    ("Air Exchange Flow Rate", "Zone Ventilation"),
    ("Venting Opening Factor", "AirFlow Network"),
    ("Fan Air Mass Flow Rate", "Fan"),
    ("Mass Flow Rate", "AirTerminal"),
    ("Primary Air Mass Flow Rate", "AirTerminal"),
)


class Authority(NamedTuple):
    """How bands go in and setpoints come out, by each zone's upper-case name."""

    bands: Bands
    setpoints: dict[str, list[Variable]]  # For every zone with a thermostat.
    notes: list[str]

    def thermostat(self, zone: str) -> dict[str, Sensor]:
        """The outputs that say which setpoints a zone's thermostat followed. There are none without a thermostat."""
        quantities = ("heating_setpoint_c", "cooling_setpoint_c", "control_type")
        sensors = (ports.variable(*each)._replace(gather="end") for each in self.setpoints.get(zone, ()))
        return dict(zip(quantities, sensors))

    def actuators(self, zone: str, side: Side) -> tuple[Actuator, ...]:
        if zone not in self.bands:
            return ()
        variable = self.bands[zone].heating if side == "heating" else self.bands[zone].cooling
        return (Actuator("setting", (upper(variable),), f"{side.capitalize()} Setpoint", RELEASED),)


def give_bands_authority(
    programs: Programs, zones: Zones, controlled: Collection[str], scenario: Scenario
) -> Authority:
    """Add the programs that carry the bands of the `controlled` zones. Zones go by upper-case name."""
    own_thermostats, systems = thermostats.Thermostats(programs), Systems(programs.model, zones)
    bands = {
        zone: BandVariables(programs.variable("heating", RELEASED), programs.variable("cooling", RELEASED))
        for zone in zones
        if zone in controlled
    }
    setpoints = {
        key: report_setpoints(programs, own_thermostats, zone, bands.get(key))
        for key, zone in zones.items()
        if zone.has_thermostat
    }
    if scenario.plant == "demand":
        own = {zone: own_thermostats.own_setpoints(zone) for zone in bands}
        sizing.size_for(programs, bands, own, Band.around(scenario.control.centre_c, scenario.control.width_k))
        availability.run_on_demand(programs, systems, bands)
    thermostats.follow_bands(programs, bands, own_thermostats)
    radiant.follow_bands(programs, bands, zones)
    openings.follow_bands(programs, bands, zones)
    water_heaters.meter_space_heat(programs, systems)
    return Authority(bands, setpoints, list(_overrule_own_programs(programs, systems, bands)))


def _overrule_own_programs(programs: Programs, systems: Systems, bands: Bands) -> Iterator[str]:
    suspended = []
    for actuator, target in (found for each in _OUTPUT_ACTUATORS for found in programs.own_actuators(*each).items()):
        zones = [
            zone
            for zone in bands
            if any(part.name == target for side in SIDES for parts in systems.serving(zone, side) for part in parts)
        ]
        if zones:
            programs.suspend(actuator, thermostats.any_band(programs, bands, zones))
            suspended.append(actuator)
    for side in SIDES:
        on_setpoints = programs.own_actuators(f"{side} Setpoint", "Zone Temperature Control")
        suspended += [name for name, zone in on_setpoints.items() if upper(zone) in bands]
    if suspended:
        yield f"While a zone has a band, its thermostat rules and these EMS actuators rest: {listing(suspended, 5)}."
    left = [name for each in _AIRFLOW_ACTUATORS for name in programs.own_actuators(*each)]
    if left and bands:
        yield f"The model's own programs go on setting flows of air under a band, through {listing(left, 5)}."
