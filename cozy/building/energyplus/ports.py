"""The engine's names for cozy's channels."""

from collections.abc import Mapping
from typing import Any

from cozy.building.energyplus.model import Model, upper
from cozy.building.energyplus.zones import ModelZone
from cozy.building.wiring import Actuator, Sensor
from cozy.scenario.settings import FUELS
from cozy.scoring.record import Meter

Catalogue = Mapping[str, Any]  # What the running engine lists: meters, and internal variables by name and key.

DEVICE = "cozy device "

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


def devices(model: Model) -> dict[str, Actuator]:
    """A device is a constant schedule with a special name, whose value some equipment takes as its watts."""
    return {
        name.removeprefix(DEVICE): Actuator("actuator", ("Schedule:Constant", "Schedule Value", upper(name)), name)
        for name in model.all("Schedule:Constant")
        if name.startswith(DEVICE)
    }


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
    """With HVAC and lighting, these add up to the facility's meter, which the engine's API cannot find."""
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
