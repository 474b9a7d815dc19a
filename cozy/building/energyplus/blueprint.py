"""An EnergyPlus model, ready to start; and the wiring of one that comes as an IDF or epJSON file."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cozy import limits
from cozy.building.child import Meanwhile
from cozy.building.energyplus import occupancy, ports, prepare, run_period, site
from cozy.building.energyplus.engine import Engine
from cozy.building.energyplus.installation import Installation, installation
from cozy.building.energyplus.lights import make_dimmable
from cozy.building.energyplus.model import Model, parse_epjson, parse_idf
from cozy.building.energyplus.templates import expand_templates
from cozy.building.energyplus.upgrade import upgrade
from cozy.building.energyplus.zones import ModelZone, discover_zones
from cozy.building.protocol import Building, Description, Occupancy, Zone
from cozy.building.wiring import Actuator, Sensor, WiredBuilding, Wiring, ZoneWiring
from cozy.clock import Clock
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import Weather, read_weather
from cozy.errors import InputError, listing
from cozy.files import find_in, kind_of, read_bytes, read_text, sha256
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

    def start(self, meanwhile: Meanwhile = None) -> Building:
        host = Engine(
            self.engine, self.source, self.files, self.variables, self.clock, self.description.step_minutes, meanwhile
        )
        try:
            return WiredBuilding(host, self.wire(host.catalogue))
        except BaseException:
            host.close()
            raise


def modernise(model: Model) -> tuple[Model, list[str]]:
    """The model as the engine's version wants it, without reports or templates."""
    limits.ZONES.check(len(model.all("Zone")), model.source)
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
    people: Sequence[occupancy.ScheduledPeople],
) -> EngineBlueprint:
    weather.check_covers(clock)
    if scenario.design_days == "weather":
        site.place_in(model, climate_of(weather))
    else:
        notes = [*notes, *site.misplaced(model, weather)]
    prepare.refuse_unsupported(model)
    step_minutes, step_notes = prepare.set_step(model, clock.round_minutes, scenario.step_minutes, weather)
    clock, calendar_notes = run_period.set_calendar(model, scenario, clock, weather)
    notes = [*notes, *calendar_notes, *step_notes]
    prepare.silence(model)
    side_files = prepare.take_side_files(model, read_side_file)
    files = side_files | {"model.idf": model.to_idf().encode(), "weather.epw": weather.engine_copy().encode()}

    hashes = {role: sha256(path) for role in ("building", "weather") if (path := getattr(scenario, role))}
    hashes |= {name: hashlib.sha256(data).hexdigest() for name, data in side_files.items()}
    engine = installation()
    zones = tuple(zones)

    def own_occupancy() -> Occupancy:
        """The engine reads the schedules itself, so holidays, files and every other rule of its calendar hold."""
        sensors = [
            ports.variable("Schedule Value", name)._replace(gather="mean")
            for name in sorted({each.schedule for each in people})
        ]
        alone = files | {"model.idf": occupancy.schedules_alone(model).to_idf().encode()}
        with closing(
            Engine(engine, model.source, alone, [each.address for each in sensors], clock, step_minutes)
        ) as host:
            host.connect([], sensors)
            shares = dict(zip((each.address[1] for each in sensors), np.array(host.step([[]] * clock.rounds)).T))
        found = Occupancy(np.zeros(len(zones)), np.zeros((clock.rounds, len(zones))))
        for zone, design_count, schedule in people:
            found.design_counts[zone] += design_count
            found.head_counts[:, zone] += design_count * np.maximum(shares[schedule], 0)
        return found

    description = Description(
        zones,
        weather,
        clock,
        str(engine),
        step_minutes,
        tuple(notes),
        hashes,
        own_occupancy=own_occupancy if people else None,
    )
    variables = tuple(dict.fromkeys(sensor.address for sensor in sensors if sensor and sensor.kind == "variable"))
    return EngineBlueprint(description, engine, model.source, files, variables, clock, wire)


def read_model(path: Path) -> Model:
    parse = parse_idf if kind_of(path) == ".idf" else parse_epjson
    return parse(read_text(path), str(path))


def files_beside(path: Path) -> Callable[[str], bytes | None]:
    return lambda name: read_bytes(found) if (found := file_beside(path, name)) else None


def file_beside(model: Path, name: str) -> Path | None:
    """A model made on Windows may name its files in another letter case."""
    path = model.parent / name
    return path if path.is_file() else find_in(path.parent, path.name)


def load_model_file(path: Path, scenario: Scenario, clock: Clock) -> EngineBlueprint:
    return load_model(read_model(path), path, scenario, clock)


def load_model(model: Model, path: Path, scenario: Scenario, clock: Clock) -> EngineBlueprint:
    """`path` is the file that the model was read or generated from."""
    model, notes = modernise(model)
    if scenario.weather is None:
        raise InputError(f"{path} needs weather. Pass --weather FILE.epw.")
    if scenario.energy.source == "fmu":
        raise InputError(f'{path} is not an FMU, but the scenario\'s energy.source is "fmu". Set it to "meters".')

    zones = discover_zones(model)
    deaf = [f"Zone '{zone.name}' ignores bands: {zone.deaf}." for zone in zones.values() if zone.deaf]
    if not any(map(_obeys, zones.values())):
        causes = "\n".join(deaf[:8]) or "Give it a ZoneControl:Thermostat and HVAC equipment."
        raise InputError(f"{path}: the model has no zone whose setpoints cozy can set.\n{causes}")
    people = occupancy.scheduled_people(model, list(zones.values()))
    for zone in zones.values():
        ports.make_room_for_people(model, zone)
    if scenario.co2:
        ports.simulate_co2(model)
    dimmers, overruled = make_dimmable(model, list(zones.values()))
    wired = [_zone_wiring(zone, bool(scenario.co2), dimmers[zone.name]) for zone in zones.values()]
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
            lighting=ports.lighting_meter(catalogue),
            other_electricity=ports.other_electricity_meters(catalogue),
            devices=ports.devices(model),
        )

    return make_blueprint(
        model,
        scenario,
        clock,
        read_weather(scenario.weather),
        files_beside(path),
        (
            Zone(
                zone.name,
                _obeys(zone),
                _remark(zone),
                "",
                occupancy.floor_area_m2(model, zone),
                zone.name not in overruled,
            )
            for zone in zones.values()
        ),
        [
            outdoor,
            *(each for zone in wired for each in (zone.air, zone.operative, zone.humidity, zone.co2)),
            *(each for zone in wired for each in zone.thermostat or ()),
            *(ports.variable("Schedule Value", each.address[-1]) for zone in wired for each in zone.dimmers),
        ],
        wire,
        notes + deaf,
        people,
    )


def _obeys(zone: ModelZone) -> bool:
    return zone.has_thermostat and not zone.deaf


def _remark(zone: ModelZone) -> str:
    return zone.deaf or zone.remark if zone.has_thermostat else "it has no thermostat"


def _zone_wiring(zone: ModelZone, co2: bool, dimmers: tuple[Actuator, ...]) -> ZoneWiring:
    return ZoneWiring(
        zone.name,
        air=ports.variable("Zone Mean Air Temperature", zone.name),
        operative=ports.variable("Zone Operative Temperature", zone.name),
        humidity=ports.variable("Zone Air Relative Humidity", zone.name)._replace(gather="end"),
        heating=ports.setpoint("Heating", zone) if _obeys(zone) else None,
        cooling=ports.setpoint("Cooling", zone) if _obeys(zone) else None,
        thermostat=ports.thermostat(zone),
        co2=ports.variable("Zone Air CO2 Concentration", zone.name)._replace(gather="end") if co2 else None,
        dimmers=dimmers,
    )
