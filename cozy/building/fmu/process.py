"""One FMU in its own process and folder, so that its crashes, leaks and files stay there."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NoReturn

from cozy.building.fmu.archive import Archive
from cozy.building.fmu.declaration import Variable
from cozy.clock import Clock
from cozy.errors import EngineError

_LOG = "worker.log"
_PATIENCE_S = 3  # For an FMU to end in good order, and give back its licence for instance.

Samples = list[list[float]]  # A round's outputs after each step.


class FmuProcess:
    """Raw values in and out. FMU time is seconds since 1 January of the run's first year."""

    def __init__(self, archive: Archive, replaced: Mapping[str, bytes], clock: Clock, step_s: int) -> None:
        self.fmu_s = 0.0
        self._source, self._clock, self._step_s, self._round = archive.path, clock, step_s, -1
        self._folder = folder = Path(tempfile.mkdtemp(prefix="cozy-"))
        children: list[subprocess.Popen[bytes]] = []
        self._finalize = weakref.finalize(self, _tidy, children, folder, os.getpid())
        try:
            archive.unpack(folder / "fmu")
            for name, data in replaced.items():
                (folder / "fmu" / name).write_bytes(data)
            with (folder / _LOG).open("wb") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-W", "ignore", str(Path(__file__).with_name("worker.py"))],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    cwd=folder,
                    env=os.environ | _engine_folder(),
                    start_new_session=True,  # Ctrl-C goes to the parent, which closes in good order.
                )
                children.append(self._process)
        except BaseException:
            self.close()
            raise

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
        ((values,),) = self._exchange(job)
        self._round = 0
        return values

    def step(self, rounds: list[list[float]]) -> list[Samples]:
        samples = self._exchange(rounds)
        self._round += len(rounds)
        return samples

    def close(self) -> None:
        self._finalize()

    def _exchange(self, message: object) -> list[Samples]:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            kind, *content = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
            code = self._process.returncode or 0
            self._fail(f"It was ended by signal {-code}." if code < 0 else f"It ended its process with code {code}.")
        if kind == "failed":
            self._fail(content[0])
        samples, self.fmu_s = content
        return list(samples)

    def _fail(self, cause: str) -> NoReturn:
        log = (self._folder / _LOG).read_bytes()[-4000:].decode("utf-8", "replace")
        detail = "".join(f"\n  {line.strip()[:400]}" for line in (cause, *log.splitlines()[-8:]) if line.strip())
        self.close()
        moment = (
            f"after {self._clock.time(self._round):%Y-%m-%d %H:%M}" if self._round >= 0 else "before the first step"
        )
        raise EngineError(f"{self._source}: the FMU stopped {moment}.{detail}")


def _engine_folder() -> dict[str, str]:
    """The child works in another folder, where a relative path would mean something else."""
    chosen = os.environ.get("ENERGYPLUS_DIR")
    return {"ENERGYPLUS_DIR": str(Path(chosen).resolve())} if chosen else {}


def _tidy(children: list[subprocess.Popen[bytes]], folder: Path, owner: int) -> None:
    if os.getpid() != owner:  # A forked copy of the parent must leave the FMU alone.
        return
    for process in children:
        with suppress(OSError, subprocess.TimeoutExpired):
            process.communicate(pickle.dumps(None), timeout=_PATIENCE_S)
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # With any programs that the FMU started.
        process.kill()
        process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
    shutil.rmtree(folder, ignore_errors=True)
