"""An FMU behind cozy's wiring. An actuator's or sensor's address starts with its variable's name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cozy.base.clock import Clock
from cozy.building.child import Meanwhile
from cozy.building.fmu.archive import Archive
from cozy.building.fmu.declaration import Variable
from cozy.building.fmu.gauges import Gauge, Measure
from cozy.building.fmu.process import FmuProcess
from cozy.building.protocol import Building, Description
from cozy.building.wiring import Actuator, Sensor, WiredBuilding, Wiring


def input_port(variable: Variable, release: str | None = None) -> Actuator:
    """Given no value, it returns to its start value, and the input `release` is 1."""
    return Actuator("input", (variable.name, *filter(None, [release])), variable.name, variable.start)


def output_port(name: str) -> Sensor:
    return Sensor("output", (name,), name)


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
            (outputs[name], Gauge(plan.archive.path, name, plan.measures.get(name), gather, plan.step_s))
            for _, (name,), _, gather in sensors
        ]
        raw = self._process.initialise(
            [plan.variables[name] for name in self._raw_inputs([None] * len(actuators))],
            [plan.variables[name] for name in outputs],
            {plan.variables[name]: self._raw(name, value) for name, value in plan.set_first.items()},
        )
        return [gauge.first(raw[place]) for place, gauge in self._gauges]

    def step(
        self, rounds: list[list[float | None]], meanwhile: Meanwhile = None, asked: bool = True
    ) -> list[list[float]]:
        answers = self._process.step([list(self._raw_inputs(values).values()) for values in rounds], meanwhile)
        self.engine_s = self._process.fmu_s
        by_output = (list(zip(*samples)) for samples in answers)
        return [[gauge.round(raw[place]) for place, gauge in self._gauges] for raw in by_output]

    def close(self) -> None:
        self._process.close()

    def _raw_inputs(self, values: Sequence[float | None]) -> dict[str, float]:
        raw = {}
        for (_, (name, *releases), _, start), value in zip(self._actuators, values, strict=True):
            raw[name] = (start or 0.0) if value is None else self._raw(name, value)
            for release in releases:
                raw[release] = float(value is None)
        return raw

    def _raw(self, name: str, value: float) -> float:
        measure = self._blueprint.measures.get(name)
        return measure.unit.from_cozy(value) if measure else value
