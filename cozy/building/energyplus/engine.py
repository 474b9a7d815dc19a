"""One EnergyPlus run in its own process and folder, so that its crashes and leaks stay there."""

import os
import pickle
import re
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from cozy.building.energyplus.installation import Installation, worker_command
from cozy.building.wiring import Actuator, Sensor
from cozy.clock import Clock
from cozy.errors import EngineError, InputError

_LOG = "worker.log"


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
        self._source, self._clock, self._round = source, clock, -1
        self._folder = Path(tempfile.mkdtemp(prefix="cozy-"))
        children: list[subprocess.Popen[bytes]] = []
        self._finalize = weakref.finalize(self, _tidy, children, self._folder, os.getpid())
        try:
            for name, data in files.items():
                (self._folder / name).write_bytes(data)
            with (self._folder / _LOG).open("wb") as log:
                process = subprocess.Popen(
                    worker_command("run", installation.folder),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    cwd=self._folder,
                    start_new_session=True,  # Ctrl-C goes to the parent, which closes in good order.
                )
                children.append(process)
            assert process.stdin and process.stdout
            self._process, self._to_worker, self._from_worker = process, process.stdin, process.stdout
            job = {"start": clock.start, "step_minutes": step_minutes, "variables": list(variables)}
            (self.catalogue,) = self._exchange(job | {"steps_per_round": clock.round_minutes // step_minutes})
        except BaseException:
            self.close()
            raise

    def connect(self, actuators: Sequence[Actuator], sensors: Sequence[Sensor]) -> list[float]:
        return self._values((list(map(tuple, actuators)), list(map(tuple, sensors))))[0]

    def step(self, rounds: list[list[float | None]]) -> list[list[float]]:
        self._round = max(self._round, 0)
        values = self._values(rounds)
        self._round += len(rounds)
        return values

    def close(self) -> None:
        self._finalize()

    def _values(self, message: object) -> list[list[float]]:
        values, self.engine_s = self._exchange(message)
        return list(values)

    def _exchange(self, message: object) -> list[Any]:
        try:
            pickle.dump(message, self._to_worker)
            self._to_worker.flush()
            kind, *content = pickle.load(self._from_worker)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._fail("")
        if kind == "refused":
            self.close()
            raise InputError(f"{self._source}: {content[0]}. Correct the name in the model, or map another variable.")
        if kind == "failed":
            self._fail(content[0])
        return list(content)

    def _fail(self, cause: str) -> NoReturn:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=1)
        code = self._process.returncode
        killed = code is not None and code < 0
        quoted = [cause.strip(), f"It was ended by signal {-code}." if killed else "", *_severe_lines(self._folder)]
        detail = "".join(f"\n  {line}" for line in quoted if line)
        self.close()
        if self._round < 0 and not killed and not cause:
            raise InputError(f"{self._source}: EnergyPlus refused the model. Mend what it names:{detail}")
        moment = (
            f"after {self._clock.time(self._round):%Y-%m-%d %H:%M}" if self._round >= 0 else "before the first step"
        )
        raise EngineError(f"{self._source}: EnergyPlus stopped {moment}.{detail}")


def _severe_lines(folder: Path, most: int = 10) -> list[str]:
    """The engine's severe and fatal messages with their first continuation lines; else the end of its output."""
    texts = [
        path.read_text("utf-8", "replace") if path.exists() else "" for path in (folder / "eplusout.err", folder / _LOG)
    ]
    blocks = re.findall(
        r"^ *\*\* +(?:Severe|Fatal) +\*\*.*(?:\n *\*\* +~~~ +\*\*.*){0,2}", texts[0], flags=re.MULTILINE
    )
    lines = [line.strip()[:300] for block in dict.fromkeys(blocks) for line in block.split("\n")]
    return (lines if len(lines) <= most else [*lines[: most - 4], "...", *lines[-3:]]) or texts[1].strip().split("\n")[
        -3:
    ]


def _tidy(children: list[subprocess.Popen[bytes]], folder: Path, owner: int) -> None:
    if os.getpid() != owner:  # A forked copy of the parent must leave the engine alone.
        return
    for process in children:
        process.kill()
        process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
    shutil.rmtree(folder, ignore_errors=True)
