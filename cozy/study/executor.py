"""Doing many runs at once, each in a process of its own, so that no run can harm another."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from cozy.base.errors import CozyError
from cozy.base.plugins import forget_folders
from cozy.scoring.store import Outcome
from cozy.study.task import RunSpec, execute, failure
from cozy.study.watchdog import BEAT_S, Heartbeat, Watchdog, heartbeats


class Status(NamedTuple):
    """News of a run that is under way."""

    share: float  # That is done.
    notes: Sequence[str] = ()  # Only the new ones.
    stalled_role: str = ""  # "strategy" or "sensation", while that code does not answer.
    warning: str = ""  # What to say of it.


Progress = Callable[[int, Status], None]
"""Told a run's index and status."""

Outcomes = Generator[tuple[int, Outcome], None, None]
Executor = Callable[[Sequence[RunSpec], Progress], Outcomes]
"""Yields each run's index and outcome as it ends. Closing it stops the runs that are left."""


def local_executor(specs: Sequence[RunSpec], jobs: int | None, timeout_s: float, debug: bool = False) -> Executor:
    """A lone run of built-in code needs no process of its own."""
    if debug or (len(specs) == 1 and not specs[0].user_code):
        return partial(_in_this_process, debug=debug)
    return partial(_in_processes, jobs=jobs or _cores(), timeout_s=timeout_s)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_this_process(specs: Sequence[RunSpec], progress: Progress, debug: bool) -> Outcomes:
    def tell(index: int, share: float, notes: tuple[str, ...]) -> None:
        progress(index, Status(share, notes))

    for index, spec in enumerate(specs):
        yield index, execute(spec, partial(tell, index), debug)


def _in_processes(specs: Sequence[RunSpec], progress: Progress, jobs: int, timeout_s: float) -> Outcomes:
    forget_folders()  # Workers inherit the import path.
    waiting = dict(enumerate(specs))
    running: dict[int, _RunProcess] = {}
    try:
        while waiting or running:
            while (index := _next_to_start(waiting, running.values(), jobs)) is not None:
                running[index] = _RunProcess(waiting.pop(index), partial(progress, index), timeout_s)
            wait([run.pipe for run in running.values()], timeout=BEAT_S)
            for index, run in list(running.items()):
                if outcome := run.poll():
                    running.pop(index).close()
                    yield index, outcome
    finally:
        for run in running.values():
            run.process.terminate()
        for run in running.values():
            run.close()


def _next_to_start(waiting: dict[int, RunSpec], running: Iterable["_RunProcess"], jobs: int) -> int | None:
    """A stalled run counts against `jobs` only for runs of the same code, so that it keeps no others waiting."""
    stalled_on = [run.spec.user_code[run.stalled_role] if run.stalled_role else None for run in running]
    free = jobs - stalled_on.count(None)
    if free <= 0:
        return None
    for index, spec in waiting.items():
        if sum(code.is_same_as(other) for code in spec.user_code.values() for other in stalled_on if other) < free:
            return index
    return None


class _RunProcess:
    """The parent's side of one run's process."""

    def __init__(self, spec: RunSpec, tell: Callable[[Status], None], timeout_s: float) -> None:
        self.spec, self._tell = spec, tell
        self.stalled_role, self._share = "", 0.0
        self._watchdog = Watchdog(timeout_s, next(iter(spec.user_code), ""))
        context = multiprocessing.get_context("spawn")
        self.pipe, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(spec, sender))
        self.process.start()
        sender.close()

    def poll(self) -> Outcome | None:
        """Pass on the run's news. Returns its outcome once it has one."""
        is_alive = self.process.is_alive()  # Its pipe may stay open in a program that it started.
        try:
            while self.pipe.poll():
                message = self.pipe.recv()
                if isinstance(message, Outcome):
                    return message
                if isinstance(message, Heartbeat):
                    self._watchdog.hear(message)
                else:
                    self._share = message.share
                    self._tell(message)
        except (EOFError, OSError):
            self.process.join(timeout=5)
            is_alive = False
        return self._check_time() if is_alive else failure(self.spec, CozyError(self._cause_of_death()))

    def close(self) -> None:
        self.process.join(timeout=1)
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def _check_time(self) -> Outcome | None:
        watchdog = self._watchdog
        watchdog.tick()
        is_stalled = watchdog.is_stalled and watchdog.role in self.spec.user_code
        if is_stalled != bool(self.stalled_role):
            self.stalled_role = watchdog.role if is_stalled else ""
            self._tell(Status(self._share, (), self.stalled_role, watchdog.warning() if is_stalled else ""))
        if is_stalled and watchdog.has_timed_out:
            self.process.terminate()
            return failure(self.spec, CozyError(watchdog.cause()))
        return None

    def _cause_of_death(self) -> str:
        code = self.process.exitcode
        if code is None or code < 0:
            how = f"was ended by signal {-code}" if code else "stopped answering"
            return f"The run's process {how}. It crashed, or ran out of memory."
        hint = " Look for a call of os._exit in your code or its libraries." if self.spec.user_code else ""
        return f"The run's process ended with code {code} before the run was finished.{hint}"


class _Stop(BaseException):
    """Unwinds a worker, closing its engine on the way."""


def _work(spec: RunSpec, pipe: Connection) -> None:
    sending = threading.Lock()

    def stop(*_: object) -> None:
        raise _Stop

    def send(message: object) -> None:
        try:
            with sending:
                pipe.send(message)
        except OSError:  # The parent is gone.
            raise _Stop from None

    def send_heartbeats() -> None:
        with suppress(_Stop):
            for beat in heartbeats():
                send(beat)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and terminates its workers.
    signal.signal(signal.SIGTERM, stop)
    gc.freeze()  # What the imports made lives to the end, so the collector need not search it.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(_Stop):
        if spec.user_code:
            send(Heartbeat(False))  # The parent's clock starts now, even if the thread never gets a turn.
            threading.Thread(target=send_heartbeats, daemon=True).start()
        outcome = execute(spec, lambda share, notes: send(Status(share, notes)))
        sys.stdout.flush()
        send(outcome)


def _end_with_parent() -> None:
    """A parent that was killed outright cannot stop its workers. The engine sees this process go, and tidies up."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
