"""One FMU in a child process. `worker.py` is its other half."""

import os
import sys
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from cozy.base.child import Child, moment
from cozy.base.clock import Clock
from cozy.base.errors import EngineError
from cozy.base.files import write_file
from cozy.building.fmu.archive import Archive
from cozy.building.fmu.declaration import Variable

_PATIENCE_S = 0.8  # For an FMU to end in good order, and give back its licence for instance.

Samples = list[list[float]]  # A round's outputs after each step.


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
    def death(self) -> str | None:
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
