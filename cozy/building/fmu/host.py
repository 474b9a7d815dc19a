"""An FMU behind cozy's wiring. An actuator's or sensor's address starts with its variable's name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from pathlib import Path

from cozy.base.child import Meanwhile
from cozy.base.clock import Clock
from cozy.base.errors import InputError
from cozy.base.points import ACTUATOR, SENSOR, Point
from cozy.building.energyplus.named_points import nearest
from cozy.building.fmu.archive import Archive
from cozy.building.fmu.declaration import Variable
from cozy.building.fmu.gauges import Gauge, Measure
from cozy.building.fmu.process import FmuProcess
from cozy.building.protocol import Building, Description
from cozy.building.wiring import Actuator, Sensor, WiredBuilding, Wiring
from cozy.scenario.settings import ActuatorSettings, SensorSettings

_RAW = "raw output"  # A scenario's sensor keeps the FMU's own unit.


def input_port(variable: Variable, release: str | None = None) -> Actuator:
    """Given no value, it returns to its start value, and the input `release` is 1."""
    return Actuator("input", (variable.name, *filter(None, [release])), variable.name, variable.start)


def output_port(name: str) -> Sensor:
    return Sensor("output", (name,), name)


def named_points(
    path: Path,
    variables: Mapping[str, Variable],
    actuators: Mapping[str, ActuatorSettings],
    sensors: Mapping[str, SensorSettings],
) -> tuple[dict[Point, Actuator], dict[Point, Sensor]]:
    """A scenario's actuators and sensors, as variables of an FMU."""

    def find(place: str, settings: ActuatorSettings | SensorSettings, known: Mapping[str, Variable]) -> Variable:
        if set(settings.address) != {"variable"}:
            raise InputError(
                f"{path}: the scenario's {place} names part of an EnergyPlus model, which this FMU does not offer. "
                "Give one of its variables alone, or make the FMU again from the model with this scenario."
            )
        name = settings.address["variable"]
        if name not in known:
            raise InputError(f"{path}: the scenario's {place} names the FMU variable '{name}'. {nearest(name, known)}")
        return known[name]

    numbers = {name: each for name, each in variables.items() if each.is_number}
    inputs = {name: each for name, each in numbers.items() if each.causality == "input"}
    wired_actuators, wired_sensors = {}, {}
    for name, settings in actuators.items():
        variable = find(f"actuators.{name}", settings, inputs)
        point = Point(ACTUATOR, settings.unit or variable.unit, name=name, limits=settings.range)
        wired_actuators[point] = input_port(variable)
    for name, sensor in sensors.items():
        variable = find(f"sensors.{name}", sensor, numbers)
        wired_sensors[Point(SENSOR, variable.unit, name=name)] = Sensor(_RAW, (variable.name,), variable.name, "end")
    return wired_actuators, wired_sensors


def refuse_shared_inputs(path: Path, actuators: Mapping[str, ActuatorSettings], driven: Collection[str]) -> None:
    """No input may have two sources. `driven` are those that carry bands, head counts and held values."""
    taken = set(driven)
    for name, settings in actuators.items():
        if settings.variable in taken:
            raise InputError(
                f"{path}: the scenario's actuators.{name} names '{settings.variable}', which is already set: "
                "as a band, a head count, a held value or another actuator. Give each input one source."
            )
        taken |= {settings.variable} if settings.variable else set()


@dataclass(frozen=True)
class FmuBlueprint:
    """A `Blueprint` for an FMU that is stepped through FMPy."""

    description: Description
    archive: Archive
    variables: Mapping[str, Variable]
    wiring: Wiring
    clock: Clock
    step_s: int
    set_first: Mapping[str, float]  # Parameters, and the inputs' values while it initialises; in cozy's units.
    measures: Mapping[str, Measure] = field(default_factory=dict)  # Other variables pass unconverted.
    replaced: Mapping[str, bytes] = field(default_factory=dict)  # Entries of the archive.

    def start(self, meanwhile: Meanwhile = None) -> Building:
        if meanwhile:
            meanwhile()
        host = FmuHost(self)
        try:
            return WiredBuilding(host, self.wiring)
        except BaseException:
            host.close()
            raise


class FmuHost:
    """A `Host`."""

    severe_errors = ()  # The FMI has no such thing.

    def __init__(self, blueprint: FmuBlueprint) -> None:
        self.engine_s = 0.0
        self._blueprint = blueprint
        self._process = FmuProcess(blueprint.archive, blueprint.replaced, blueprint.clock, blueprint.step_s)

    @property
    def death(self) -> str | None:
        return self._process.death

    def connect(self, actuators: Sequence[Actuator], sensors: Sequence[Sensor]) -> list[float]:
        plan = self._blueprint
        self._actuators = actuators
        outputs = {name: place for place, name in enumerate(dict.fromkeys(each.address[0] for each in sensors))}
        self._gauges = [
            (
                outputs[name],
                Gauge(plan.archive.path, name, None if kind == _RAW else plan.measures.get(name), gather, plan.step_s),
            )
            for kind, (name,), _, gather in sensors
        ]
        raw = self._process.initialise(
            [plan.variables[name] for name in self._raw_inputs([nan] * len(actuators))],
            [plan.variables[name] for name in outputs],
            {plan.variables[name]: self._raw(name, value) for name, value in plan.set_first.items()},
        )
        return [gauge.first(raw[place]) for place, gauge in self._gauges]

    def send(self, rounds: list[list[float]]) -> None:
        self._process.send([list(self._raw_inputs(values).values()) for values in rounds])

    def receive(self) -> list[list[float]]:
        answers = self._process.receive()
        self.engine_s = self._process.fmu_s
        by_output = (list(zip(*samples)) for samples in answers)
        return [[gauge.round(raw[place]) for place, gauge in self._gauges] for raw in by_output]

    def fork(self) -> None:
        """An FMU's process is never forked, since its code may hold threads or licences."""

    def close(self) -> None:
        self._process.close()

    def _raw_inputs(self, values: Sequence[float]) -> dict[str, float]:
        raw = {}
        for (_, (name, *releases), _, start), value in zip(self._actuators, values, strict=True):
            raw[name] = (start or 0.0) if isnan(value) else self._raw(name, value)
            for release in releases:
                raw[release] = float(isnan(value))
        return raw

    def _raw(self, name: str, value: float) -> float:
        measure = self._blueprint.measures.get(name)
        return measure.unit.from_cozy(value) if measure else value
