"""An FMU in a child process, behind cozy's wiring. `worker.py` is the code that runs in that process.

The address of an actuator or a sensor starts with the name of its variable.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from math import isnan, nan
from pathlib import Path

from cozy.base.child import Child, Meanwhile, moment
from cozy.base.clock import Clock
from cozy.base.errors import EngineError, InputError
from cozy.base.files import write_file
from cozy.base.points import ACTUATOR, SENSOR, Point
from cozy.building.energyplus.named_points import nearest
from cozy.building.fmu.archive import Archive, Variable
from cozy.building.fmu.units import Gauge, Measure
from cozy.building.protocol import Building, Description
from cozy.building.wiring import Actuator, Sensor, WiredBuilding, Wiring
from cozy.scenario.settings import ActuatorSettings, SensorSettings

_RAW = "raw output"  # A scenario's sensor keeps the FMU's own unit.

_PATIENCE_S = 0.8  # For an FMU to end in good order, and give back its licence for instance.

Samples = list[list[float]]  # A round's outputs after each step.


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
    def exit_reason(self) -> str | None:
        return self._process.exit_reason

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


class FmuProcess:
    """Raw values in and out. FMU time is seconds since 1 January of the run's first year."""

    def __init__(self, archive: Archive, replaced: Mapping[str, bytes], clock: Clock, step_s: int) -> None:
        self.fmu_s = 0.0
        self._source, self._clock, self._step_s, self._child = archive.path, clock, step_s, Child(_PATIENCE_S)
        self._rounds_done: int | None = None
        try:
            archive.unpack(self._child.folder / "fmu")
            for name, data in replaced.items():
                write_file(self._child.folder / "fmu" / name, data)
            worker = str(Path(__file__).with_name("worker.py"))
            self._child.start([sys.executable, "-P", "-u", "-W", "ignore", worker], os.environ | _engine_folder())
        except BaseException:
            self.close()
            raise

    @property
    def exit_reason(self) -> str | None:
        return self._child.death

    def initialise(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], set_first: Mapping[Variable, float]
    ) -> list[float]:
        """Fix the order of the lists, set parameters and first inputs, and return the outputs at the start."""
        clock = self._clock
        start_s = (clock.start - date(clock.start.year, 1, 1)).total_seconds()
        lists = {"inputs": inputs, "outputs": outputs, "set_first": list(set_first)}
        job = {
            **{key: [(each.type, each.reference) for each in variables] for key, variables in lists.items()},
            "first_values": list(set_first.values()),
            "start_s": start_s,
            "stop_s": start_s + clock.days * 86400,
            "step_s": self._step_s,
            "steps_per_round": clock.round_minutes * 60 // self._step_s,
            "python_path": [str(Path(entry).resolve()) for entry in sys.path],
        }
        self._child.send(job)
        ((values,),) = self._receive()
        self._rounds_done = 0
        return values

    def send(self, rounds: list[list[float]]) -> None:
        self._child.send(rounds)

    def receive(self) -> list[Samples]:
        samples = self._receive()
        self._rounds_done = (self._rounds_done or 0) + len(samples)
        return samples

    def close(self) -> None:
        self._child.close()

    def _receive(self) -> list[Samples]:
        kind, *content = self._child.receive()
        if kind in ("failed", "died"):
            detail = "".join(f"\n  {line}" for line in (content[0].strip()[:400], *self._child.last_output(8)) if line)
            self.close()
            raise EngineError(f"{self._source}: the FMU stopped {moment(self._clock, self._rounds_done)}.{detail}")
        samples, self.fmu_s = content
        return list(samples)


def _engine_folder() -> dict[str, str]:
    """The child works in another folder, where a relative path would mean something else."""
    chosen = os.environ.get("ENERGYPLUS_DIR")
    return {"ENERGYPLUS_DIR": str(Path(chosen).resolve())} if chosen else {}
