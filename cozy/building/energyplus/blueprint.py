"""An EnergyPlus model, ready to start; and the wiring of one that comes as an IDF or epJSON file."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cozy.building.energyplus import ports, prepare
from cozy.building.energyplus.engine import Engine
from cozy.building.energyplus.installation import Installation, installation
from cozy.building.energyplus.model import Model, parse_epjson, parse_idf
from cozy.building.energyplus.templates import expand_templates
from cozy.building.energyplus.upgrade import upgrade
from cozy.building.energyplus.zones import ModelZone, discover_zones
from cozy.building.protocol import Building, Description, Zone
from cozy.building.wiring import Sensor, WiredBuilding, Wiring, ZoneWiring
from cozy.clock import Clock
from cozy.conditions.weather import Weather, read_weather
from cozy.errors import InputError, listing
from cozy.files import read_bytes, read_text, sha256
from cozy.scenario import Scenario


@dataclass(frozen=True)
class EngineBlueprint:
    """A `Blueprint`. `wire` finishes the wiring once the running engine has listed what it has."""

    description: Description
    engine: Installation
    source: str
    files: Mapping[str, bytes]
    variables: tuple[tuple[str, ...], ...]
    clock: Clock
    wire: Callable[[ports.Catalogue], Wiring]

    def start(self) -> Building:
        host = Engine(self.engine, self.source, self.files, self.variables, self.clock, self.description.step_minutes)
        try:
            return WiredBuilding(host, self.wire(host.catalogue))
        except BaseException:
            host.close()
            raise


def modernise(model: Model) -> tuple[Model, list[str]]:
    """The model as the engine's version wants it, without reports or templates."""
    engine = installation()
    prepare.drop_reports(model)
    notes = upgrade(model, engine)
    model = expand_templates(model, engine)
    return model, notes


def make_blueprint(
    model: Model,
    scenario: Scenario,
    clock: Clock,
    weather: Weather,
    read_side_file: Callable[[str], bytes | None],
    zones: Iterable[Zone],
    sensors: Iterable[Sensor | None],
    wire: Callable[[ports.Catalogue], Wiring],
    notes: list[str],
) -> EngineBlueprint:
    weather.check_covers(clock)
    prepare.refuse_unsupported(model)
    step_minutes, step_notes = prepare.set_step(model, clock.round_minutes, scenario.step_minutes, weather)
    notes = [*notes, *prepare.set_period(model, clock), *step_notes]
    prepare.silence(model)
    side_files = prepare.take_side_files(model, read_side_file)
    files = side_files | {"model.idf": model.to_idf().encode(), "weather.epw": weather.engine_copy().encode()}

    hashes = {role: sha256(path) for role in ("building", "weather") if (path := getattr(scenario, role))}
    hashes |= {name: hashlib.sha256(data).hexdigest() for name, data in side_files.items()}
    engine = installation()
    description = Description(tuple(zones), weather, str(engine), step_minutes, tuple(notes), hashes)
    variables = tuple(dict.fromkeys(sensor.address for sensor in sensors if sensor and sensor.kind == "variable"))
    return EngineBlueprint(description, engine, model.source, files, variables, clock, wire)


def load_model_file(path: Path, scenario: Scenario, clock: Clock) -> EngineBlueprint:
    parse = parse_idf if path.suffix.lower() == ".idf" else parse_epjson
    model, notes = modernise(parse(read_text(path), str(path)))
    if scenario.weather is None:
        raise InputError(f"{path} needs weather. Pass --weather FILE.epw.")
    if scenario.energy.source == "fmu":
        raise InputError(f'{path} is not an FMU, but the scenario\'s energy.source is "fmu". Set it to "meters".')

    zones = discover_zones(model)
    deaf = [f"Zone '{zone.name}' ignores bands: {zone.deaf}." for zone in zones.values() if zone.deaf]
    if not any(map(_obeys, zones.values())):
        causes = "\n".join(deaf[:8]) or "Give it a ZoneControl:Thermostat and HVAC equipment."
        raise InputError(f"{path}: the model has no zone whose setpoints cozy can set.\n{causes}")
    for zone in zones.values():
        ports.make_room_for_people(model, zone)
    wired = [_zone_wiring(zone) for zone in zones.values()]
    outdoor = ports.variable("Site Outdoor Air Drybulb Temperature", "Environment")

    def wire(catalogue: ports.Catalogue) -> Wiring:
        repeated = [zone.name for zone in zones.values() if ports.copies(zone, catalogue) > 1]
        note = (
            "Zones with a multiplier repeat their people and bands in each copy; only one copy votes: "
            f"{listing(repeated, 5)}."
        )
        return Wiring(
            tuple(replace(each, people=ports.people(zone, catalogue)) for each, zone in zip(wired, zones.values())),
            outdoor,
            ports.hvac_meters(catalogue),
            ports.conditioned_area_m2(zones, catalogue),
            notes=(note,) if repeated else (),
        )

    def read_side_file(name: str) -> bytes | None:
        return read_bytes(path.parent / name) if (path.parent / name).is_file() else None

    return make_blueprint(
        model,
        scenario,
        clock,
        read_weather(scenario.weather),
        read_side_file,
        (Zone(zone.name, _obeys(zone), _remark(zone)) for zone in zones.values()),
        [
            outdoor,
            *(each for zone in wired for each in (zone.air, zone.operative, zone.humidity, *(zone.thermostat or ()))),
        ],
        wire,
        notes + deaf,
    )


def _obeys(zone: ModelZone) -> bool:
    return zone.has_thermostat and not zone.deaf


def _remark(zone: ModelZone) -> str:
    return zone.deaf or zone.remark if zone.has_thermostat else "it has no thermostat"


def _zone_wiring(zone: ModelZone) -> ZoneWiring:
    return ZoneWiring(
        zone.name,
        air=ports.variable("Zone Mean Air Temperature", zone.name),
        operative=ports.variable("Zone Operative Temperature", zone.name),
        humidity=ports.variable("Zone Air Relative Humidity", zone.name),
        heating=ports.setpoint("Heating", zone) if _obeys(zone) else None,
        cooling=ports.setpoint("Cooling", zone) if _obeys(zone) else None,
        thermostat=ports.thermostat(zone),
    )
