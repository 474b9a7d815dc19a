"""The engine's names for cozy's built-in points."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cozy.base.points import ZONE_SENSOR, Point
from cozy.building.energyplus.model import Model, upper
from cozy.building.energyplus.zones import RADIANT_WITH_SETPOINTS, Equipment, ModelZone
from cozy.building.wiring import Actuator, Sensor
from cozy.scenario.settings import FUELS
from cozy.scoring.record import Meter

Catalogue = Mapping[str, Any]
"""What a running engine lists.

"meters" has each meter's unit, and the name of an internal variable has its value by key. "actuators" has the unit
by component, control and key, "variables" a `OutputVariable` by name, and "keys" the keys of the requested variables.
"""


class OutputVariable(NamedTuple):
    """An output variable, as the engine's dictionary describes it."""

    level: str  # "Zone" or "HVAC": whether it changes with each step or with each sub-step.
    is_averaged: bool
    unit: str


class ZoneSensor(NamedTuple):
    """A sensor that every zone has. `{zone}` in its address stands for the zone's name."""

    unit: str
    sensor: Sensor
    misses_radiant_heat: bool = False  # It is then unknown in a zone with radiant equipment.


ZONE_SENSORS = {
    "delivered_heating_j": ZoneSensor(
        "J", Sensor("meter", ("Heating:EnergyTransfer:Zone:{zone}",), gather="sum"), True
    ),
    "delivered_cooling_j": ZoneSensor(
        "J", Sensor("meter", ("Cooling:EnergyTransfer:Zone:{zone}",), gather="sum"), True
    ),
}
"""A line here adds a point to each zone's observation, to the zones' time series and to exported FMUs."""

_END_USES = {
    "cooling": "cooling",
    "heating": "heating",
    "fans": "fan",
    "pumps": "pump",
    "heatrejection": "heat_rejection",
    "humidifier": "humidifier",
    "heatrecovery": "heat_recovery",
}
_OTHER_END_USES = (
    *("exteriorlights", "interiorequipment", "exteriorequipment"),
    *("watersystems", "refrigeration", "cogeneration"),
)
_OUTDOOR_CO2_PPM = 420.0
_FUELS = {fuel.replace("_", ""): fuel for fuel in FUELS}


def variable(name: str, key: str) -> Sensor:
    return Sensor("variable", (name, upper(key)), name)


def zone_sensors(zones: Mapping[str, ModelZone | None]) -> dict[Point, Sensor | None]:
    """The `ZONE_SENSORS` of some zones, each under the name that cozy knows it by."""
    sensors: dict[Point, Sensor | None] = {}
    for name, (unit, sensor, misses_radiant_heat) in ZONE_SENSORS.items():
        for zone_name, zone in zones.items():
            point = Point(ZONE_SENSOR, unit, zone_name, name, is_total=sensor.gather == "sum")
            if zone is None or (misses_radiant_heat and any(map(_is_radiant, zone.equipment))):
                sensors[point] = None
            else:
                address = tuple(part.format(zone=upper(zone.name)) for part in sensor.address)
                sensors[point] = sensor._replace(address=address, label=name)
    return sensors


def _is_radiant(equipment: Equipment) -> bool:
    return "Radiant" in equipment.kind or equipment.kind in RADIANT_WITH_SETPOINTS


def hvac_meters(catalogue: Catalogue) -> dict[Meter, Sensor]:
    """Every HVAC end use by every purchased fuel; not coil loads, and not water."""
    meters = {}
    for name in catalogue["meters"]:
        end_use, _, fuel = name.lower().partition(":")
        if end_use in _END_USES and fuel in _FUELS:
            meters[Meter(_END_USES[end_use], _FUELS[fuel])] = Sensor("meter", (name,), name, "energy")
    return meters


def lighting_meter(catalogue: Catalogue) -> Sensor | None:
    return next(iter(_electricity(catalogue, ("interiorlights",))), None)


def other_electricity_meters(catalogue: Catalogue) -> tuple[Sensor, ...]:
    """The other end uses of electricity. With HVAC and lighting, they add up to the facility's meter."""
    return _electricity(catalogue, _OTHER_END_USES)


def _electricity(catalogue: Catalogue, end_uses: tuple[str, ...]) -> tuple[Sensor, ...]:
    wanted = {f"{end_use}:electricity" for end_use in end_uses}
    return tuple(Sensor("meter", (name,), name, "energy") for name in catalogue["meters"] if name.lower() in wanted)


def simulate_co2(model: Model) -> None:
    """Switch on the engine's own mass balance, which follows people's breathing and every flow of air."""
    balance = model.first("ZoneAirContaminantBalance")
    if upper(balance.get("carbon_dioxide_concentration")) != "YES":
        model.add("Schedule:Constant", "cozy outdoor CO2", hourly_value=_OUTDOOR_CO2_PPM)
        fields = {"carbon_dioxide_concentration": "Yes", "outdoor_carbon_dioxide_schedule_name": "cozy outdoor CO2"}
        model.objects["ZoneAirContaminantBalance"] = {"cozy": balance | fields}


def copies(zone: ModelZone, catalogue: Catalogue) -> float:
    """How many times the engine counts a zone."""
    key = upper(zone.name)
    return float(catalogue["Zone Multiplier"][key] * catalogue["Zone List Multiplier"][key])


def conditioned_area_m2(zones: Mapping[str, ModelZone], catalogue: Catalogue) -> float:
    areas = catalogue["Zone Floor Area"]
    return float(sum(areas[key] * copies(zone, catalogue) for key, zone in zones.items() if zone.has_thermostat))


def design_counts(zone: ModelZone, people: str, catalogue: Catalogue) -> dict[str, float]:
    """The instances of a People object in one zone. Over several spaces, each is keyed '<space> <object>'."""
    listed = catalogue["People Count Design Level"]
    keys = [upper(f"{space} {people}") for space in (*zone.spaces, zone.name, f"{zone.name}-Remainder")]
    return {key: listed[key] for key in [key for key in keys if key in listed] or [upper(people)]}


def people(zone: ModelZone, catalogue: Catalogue) -> dict[Actuator, float]:
    """Share one person among a zone's People instances, as their design counts do."""
    counts = {key: count for name in zone.people for key, count in design_counts(zone, name, catalogue).items()}
    total = sum(counts.values())
    return {
        Actuator("actuator", ("People", "Number of People", key), key): count / total if total else 1 / len(counts)
        for key, count in counts.items()
    }
