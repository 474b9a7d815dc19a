"""A worker in a process and folder of its own, so that an engine's crashes, leaks and files stay there."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from select import select
from typing import Any

from cozy.base.clock import Clock

_LOG = "worker.log"
_FORK_S = 30
# In a session of its own, or on Windows a group, a worker does not hear Ctrl-C: the parent does, and closes it.
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}

Meanwhile = Callable[[], None] | None
"""Work for the parent to do while an engine starts."""


class Child:
    """Messages are pickles on a pair of pipes. It is closed at the latest when forgotten."""

    def __init__(self, patience_s: float = 0) -> None:
        """With `patience_s`, closing first sends None and waits that long for the worker to end in good order."""
        self.folder = Path(tempfile.mkdtemp(prefix="cozy-"))
        self._started: list[subprocess.Popen[bytes]] = []
        self._pipes: list[Any] = []  # To the worker, and from it.
        self.close = weakref.finalize(self, _tidy, self._started, self._pipes, self.folder, os.getpid(), patience_s)

    def start(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        with (self.folder / _LOG).open("wb") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            process = subprocess.Popen(command, cwd=self.folder, env=environment, **_APART, **pipes)
        self._started.append(process)
        self._pipes += [process.stdin, process.stdout]

    def fork(self) -> "Child | None":
        """A copy of an EnergyPlus worker, if it can safely make one. The copy ends when its pipes are closed."""
        if sys.platform != "linux":
            return None
        copy = Child()
        # Opening both ends of each pipe first means that nobody blocks, whatever becomes of the other side.
        for name in ("in", "out"):
            os.mkfifo(copy.folder / name)
        with (copy.folder / "in").open("r+b", buffering=0), (copy.folder / "out").open("r+b", buffering=0):
            copy._pipes += [(copy.folder / "in").open("wb"), answers := (copy.folder / "out").open("rb")]
            if self.exchange(str(copy.folder)) == ("forked", True) and select([answers], [], [], _FORK_S)[0]:
                pickle.load(answers)
                return copy
        copy.close()
        return None

    def exchange(self, message: object) -> tuple[Any, ...]:
        self.send(message)
        return self.receive()

    def send(self, message: object) -> None:
        questions, _ = self._pipes
        with suppress(OSError):  # `receive` finds out why.
            pickle.dump(message, questions)
            questions.flush()

    def receive(self) -> tuple[Any, ...]:
        """The worker's reply, whose first item says what it is; ("died", how) if there is none."""
        _, answers = self._pipes
        try:
            return tuple(pickle.load(answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            return "died", self._cause_of_death()

    @property
    def death(self) -> str | None:
        """How the worker's process has ended, if it has. This asks it nothing, and so never waits."""
        return self._cause_of_death() if self._started and self._started[0].poll() is not None else None

    def _cause_of_death(self) -> str:
        if not self._started:
            return "Its process ended."
        with suppress(subprocess.TimeoutExpired):
            self._started[0].wait(timeout=1)
        code = self._started[0].returncode or 0
        return f"It was ended by signal {-code}." if code < 0 else f"It ended its process with code {code}."

    def last_output(self, lines: int) -> list[str]:
        text = (self.folder / _LOG).read_bytes()[-4000:].decode("utf-8", "replace")
        return [line.strip()[:400] for line in text.splitlines() if line.strip()][-lines:]


def moment(clock: Clock, rounds_done: int | None) -> str:
    """When a worker stopped, for an error message."""
    return "before the first step" if rounds_done is None else f"after {clock.time(rounds_done):%Y-%m-%d %H:%M}"


def _tidy(
    started: list[subprocess.Popen[bytes]], pipes: list[Any], folder: Path, owner: int, patience_s: float
) -> None:
    if os.getpid() != owner:  # A forked copy of the parent must leave the worker alone.
        return
    for process in started:
        if patience_s:
            with suppress(OSError, subprocess.TimeoutExpired):
                process.communicate(pickle.dumps(None), timeout=patience_s)
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # With any programs that it started.
        process.kill()
        process.wait()
    for pipe in pipes:
        with suppress(OSError):
            pipe.close()
    shutil.rmtree(folder, ignore_errors=True)
