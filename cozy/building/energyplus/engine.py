"""One EnergyPlus run in a child process. `worker.py` is its other half."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cozy.building.child import Child, moment
from cozy.building.energyplus.installation import Installation, worker_command
from cozy.building.wiring import Actuator, Sensor
from cozy.clock import Clock
from cozy.errors import CozyError, EngineError, InputError


class Engine:
    """A `Host`. It is created sized and warmed up, paused before the first step."""

    def __init__(
        self,
        installation: Installation,
        source: str,
        files: Mapping[str, bytes],
        variables: Iterable[tuple[str, ...]],
        clock: Clock,
        step_minutes: int,
    ) -> None:
        self.engine_s = 0.0
        self.complaints: list[str] = []
        self._source, self._clock, self._child = source, clock, Child()
        self._rounds_done: int | None = None
        try:
            for name, data in files.items():
                (self._child.folder / name).write_bytes(data)
            self._child.start(worker_command("run", installation.folder))
            job = {"start": clock.start, "step_minutes": step_minutes, "variables": list(variables)}
            (self.catalogue,) = self._exchange(job | {"steps_per_round": clock.round_minutes // step_minutes})
        except BaseException:
            self.close()
            raise

    def connect(self, actuators: Sequence[Actuator], sensors: Sequence[Sensor]) -> list[float]:
        (values,), self.engine_s, self.complaints = self._exchange(
            (list(map(tuple, actuators)), list(map(tuple, sensors)))
        )
        self._rounds_done = 0
        return list(values)

    def step(self, rounds: list[list[float | None]]) -> list[list[float]]:
        values, self.engine_s, self.complaints = self._exchange(rounds)
        self._rounds_done = (self._rounds_done or 0) + len(rounds)
        return list(values)

    def close(self) -> None:
        self._child.close()

    def _exchange(self, message: object) -> list[Any]:
        kind, *content = self._child.exchange(message)
        if kind in ("refused", "failed", "died"):
            error = self._explain(kind, content[0].strip())
            self.close()
            raise error
        return content

    def _explain(self, kind: str, cause: str) -> CozyError:
        if kind == "refused":
            return InputError(f"{self._source}: {cause}. Correct the name in the model, or map another variable.")
        quoted = _severe_lines(self._child.folder / "eplusout.err") or self._child.last_output(3)
        detail = "".join(f"\n  {line}" for line in (cause, *quoted) if line)
        if self._rounds_done is None and not cause:  # It gave up by itself, before the run began.
            return InputError(f"{self._source}: EnergyPlus refused the model. Mend what it names:{detail}")
        return EngineError(f"{self._source}: EnergyPlus stopped {moment(self._clock, self._rounds_done)}.{detail}")


def _severe_lines(error_file: Path, most: int = 10) -> list[str]:
    """The engine's severe and fatal messages, with their first continuation lines."""
    text = error_file.read_text("utf-8", "replace") if error_file.exists() else ""
    blocks = re.findall(r"^ *\*\* +(?:Severe|Fatal) +\*\*.*(?:\n *\*\* +~~~ +\*\*.*){0,2}", text, flags=re.MULTILINE)
    lines = [line.strip()[:300] for block in dict.fromkeys(blocks) for line in block.split("\n")]
    return lines if len(lines) <= most else [*lines[: most - 4], "...", *lines[-3:]]
