"""Doing many runs at once, each in a process of its own, so that no run can harm another."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from cozy.errors import CozyError
from cozy.plugins import forget_folders
from cozy.scoring.store import Outcome
from cozy.study.task import RunSpec, execute, failure

Progress = Callable[[int, float, tuple[str, ...]], None]
"""Told a run's index, the share of it that is done, and its new notes."""

Outcomes = Generator[tuple[int, Outcome], None, None]
Executor = Callable[[Sequence[RunSpec], Progress], Outcomes]
"""Yields each run's index and outcome as it ends. Closing it stops the runs that are left."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_this_process(specs: Sequence[RunSpec], progress: Progress, debug: bool) -> Outcomes:
    for index, spec in enumerate(specs):
        yield index, execute(spec, partial(progress, index), debug)


def in_processes(specs: Sequence[RunSpec], progress: Progress, jobs: int) -> Outcomes:
    """An `Executor` that gives each run a new process."""
    forget_folders()  # Workers inherit the import path.
    context = multiprocessing.get_context("spawn")
    waiting = deque(enumerate(specs))
    running: dict[Any, tuple[int, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                index, spec = waiting.popleft()
                receiver, sender = context.Pipe(duplex=False)
                child = context.Process(target=_work, args=(spec, sender))
                child.start()
                running[receiver] = index, child
                sender.close()
            pipe: Any
            for pipe in wait(list(running)):
                index, process = running[pipe]
                try:
                    message = pipe.recv()
                except (EOFError, OSError):
                    process.join()
                    cause = f"The run's process ended with code {process.exitcode}. It crashed, or ran out of memory."
                    message = failure(specs[index], CozyError(cause))
                if isinstance(message, Outcome):
                    _stop(pipe, running.pop(pipe)[1])
                    yield index, message
                else:
                    progress(index, *message)
    finally:
        for _, process in running.values():
            process.terminate()
        for pipe, (_, process) in running.items():
            _stop(pipe, process)


def _stop(pipe: Connection, process: BaseProcess) -> None:
    process.join(timeout=1)
    process.kill()
    process.join()
    pipe.close()


class _Stop(BaseException):
    """Unwinds a worker, closing its engine on the way."""


def _work(spec: RunSpec, pipe: Connection) -> None:
    def stop(*_: object) -> None:
        raise _Stop

    def send(message: object) -> None:
        try:
            pipe.send(message)
        except OSError:  # The parent is gone.
            raise _Stop from None

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and terminates its workers.
    signal.signal(signal.SIGTERM, stop)
    gc.freeze()  # What the imports made lives to the end, so the collector need not search it.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(_Stop):
        outcome = execute(spec, lambda share, notes: send((share, notes)))
        sys.stdout.flush()
        send(outcome)


def _end_with_parent() -> None:
    """A parent that was killed outright cannot stop its workers. The engine sees this process go, and tidies up."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
