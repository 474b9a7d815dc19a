"""A worker in a process and folder of its own, so that an engine's crashes, leaks and files stay there."""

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
from pathlib import Path
from typing import Any

from cozy.clock import Clock

_LOG = "worker.log"


class Child:
    """Messages are pickles on the worker's standard input and output. It is closed at the latest when forgotten."""

    def __init__(self, patience_s: float = 0) -> None:
        """With `patience_s`, closing first sends None and waits that long for the worker to end in good order."""
        self.folder = Path(tempfile.mkdtemp(prefix="cozy-"))
        self._started: list[subprocess.Popen[bytes]] = []
        self.close = weakref.finalize(self, _tidy, self._started, self.folder, os.getpid(), patience_s)

    def start(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        with (self.folder / _LOG).open("wb") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            # In a session of its own it does not hear Ctrl-C: the parent does, and closes it in good order.
            self._started.append(
                subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **pipes)
            )

    def exchange(self, message: object) -> tuple[Any, ...]:
        """The worker's reply, whose first item says what it is; ("died", how) if there is none."""
        (process,) = self._started
        assert process.stdin and process.stdout
        try:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            return tuple(pickle.load(process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=1)
            code = process.returncode or 0
            return "died", f"It was ended by signal {-code}." if code < 0 else f"It ended its process with code {code}."

    def last_output(self, lines: int) -> list[str]:
        text = (self.folder / _LOG).read_bytes()[-4000:].decode("utf-8", "replace")
        return [line.strip()[:400] for line in text.splitlines() if line.strip()][-lines:]


def moment(clock: Clock, rounds_done: int | None) -> str:
    """When a worker stopped, for an error message."""
    return "before the first step" if rounds_done is None else f"after {clock.time(rounds_done):%Y-%m-%d %H:%M}"


def _tidy(started: list[subprocess.Popen[bytes]], folder: Path, owner: int, patience_s: float) -> None:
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
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
    shutil.rmtree(folder, ignore_errors=True)
