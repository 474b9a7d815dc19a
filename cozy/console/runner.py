"""The thread that paces a pair of buildings. Everything that touches them runs in it, between two rounds."""

import secrets
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from math import inf
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from cozy.base.errors import InputError, explain
from cozy.console.pair import Pair, health_of
from cozy.console.results import save
from cozy.console.views import BusyError, Metrics, NotNowError, State, Status
from cozy.scoring.store import Store

FASTEST = 1e9
_CATCH_UP_S = 0.1  # After a longer delay the building goes on at its pace, and does not race to make up for it.

T = TypeVar("T")

STALLED_S = 10.0
_LOOK_S = 1.0  # How often an idle thread looks whether the engines are alive.
_FAST_FORWARD_WAIT_S = 5.0  # The most that a strategy gets for a round while fast-forwarding.


def checked_speed(speed: float) -> float:
    if not 0 < speed <= FASTEST:
        raise InputError(f"The speed cannot be {speed:g}. Give simulated seconds per second, above 0 and up to 1e9.")
    return float(speed)


class Pace:
    """When the next round is due."""

    def __init__(self, round_s: float, speed: float, paused: bool) -> None:
        self._round_s, self.speed, self.paused = round_s, checked_speed(speed), paused
        self.keeping_up = True
        self.restart()

    @property
    def wall_s(self) -> float:
        """How long a round lasts."""
        return self._round_s / self.speed

    @property
    def due_at(self) -> float:
        """The time by `monotonic` at which the next round is due."""
        return inf if self.paused else self._since + self._left * self.wall_s

    def restart(self) -> None:
        self._since, self._left = monotonic(), 1.0  # The share of a round that was left at that moment.

    def change(self, speed: float, paused: bool) -> None:
        speed, now = checked_speed(speed), monotonic()
        if not self.paused:
            self._left = max(self._left - (now - self._since) / self.wall_s, 0)
        self._since, self.speed, self.paused, self.keeping_up = now, speed, paused, True

    def next_round(self) -> None:
        due_at, now = self.due_at, monotonic()
        self.keeping_up = now - due_at < max(_CATCH_UP_S, self.wall_s)
        self._since, self._left = max(due_at, now - _CATCH_UP_S), 1.0


class Snapshot(NamedTuple):
    status: Status
    metrics: Metrics


class Runner:
    def __init__(self, pair: Pair, pace: Pace, first_round: int, store: Store, tell: Callable[[str], None]) -> None:
        """Start the thread, which runs flat out up to `first_round`."""
        self._pair, self.pace = pair, pace
        self.is_stopping = False
        self._first_round, self._store, self._tell = first_round, store, tell
        self._run = secrets.token_hex(8)
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._round_began = monotonic()
        self._advancing_since: float | None = None
        self._has_ended = False
        self._told: set[str] = set()
        self._results: str | None = None
        self._error: str | None = None
        self.publish()
        self._thread = Thread(target=self._work, name="cozy building", daemon=True)
        self._thread.start()

    @property
    def snapshot(self) -> Snapshot:
        """The latest published state. This never waits for the building."""
        if self._is_stalled(STALLED_S):
            stalled = replace(self._snapshot.status, state="stalled", error="An engine is not answering.")
            return self._snapshot._replace(status=stalled)
        return self._snapshot

    def call(self, job: Callable[[], T]) -> T:
        """Do a job in the thread, and wait for its result."""
        if self.is_stopping:
            raise NotNowError("The server is stopping.")
        future: Future[T] = Future()
        self._jobs.put((job, future))
        if not wait([future], STALLED_S).done and future.cancel():
            raise BusyError("The building is not answering, and nothing was done. Look at its status.")
        return future.result()

    def publish(self) -> None:
        building, shadow = self._pair.building, self._pair.shadow
        status = Status(
            self._run,
            self._state,
            building.error or self._error,
            building.time,
            building.clock_time,
            building.rounds,
            building.world.clock.rounds,
            self.pace.speed,
            self.pace.keeping_up,
            building.label,
            shadow.label,
            health_of(building),
            health_of(shadow),
            bool(self._pair.steering.rounds),
            self._pair.journal.command_count,
            self._results,
        )
        self._snapshot = Snapshot(status, self._pair.metrics())

    def watch_strategies(self) -> None:
        """Wake the thread when a strategy answers."""
        for session in self._pair.running:
            if session.deadline.coming and session.deadline.is_awaited:
                session.deadline.coming.add_done_callback(lambda _: self._jobs.put(None))

    def stop(self) -> None:
        """Save the rounds so far, and end the engines."""
        self.is_stopping = True
        self._jobs.put(None)
        while self._thread.is_alive():
            self._thread.join(0.2)
            if self._is_stalled(2):
                self._pair.close()  # The thread sees this as a failed round.

    @property
    def _is_fast_forwarding(self) -> bool:
        return self._pair.building.rounds < self._first_round

    @property
    def _state(self) -> State:
        if self._has_ended:
            if self._pair.building.error or self._error:
                return "failed"
            return "finished" if self._pair.building.simulation.done else "stopped"
        return "fast_forwarding" if self._is_fast_forwarding else "paused" if self.pace.paused else "running"

    def _is_stalled(self, seconds: float) -> bool:
        since = self._advancing_since
        return since is not None and monotonic() - since > seconds

    def _work(self) -> None:
        try:
            self.watch_strategies()
            while self._pair.building.is_running and not self.is_stopping:
                self._do_jobs(self._wait_s())
                if self._pair.notice_deaths():
                    self._announce()
                elif not (self._wait_s() or self.is_stopping):
                    self._advance()
        except Exception as error:
            self._pair.building.error = explain(error)
        self._advancing_since = None
        self._end()
        while not self.is_stopping:
            self._do_jobs(_LOOK_S)

    def _due_at(self) -> float:
        if self._is_fast_forwarding:
            return self._round_began + min(self.pace.wall_s, _FAST_FORWARD_WAIT_S)
        return max(self.pace.due_at, self._round_began)

    def _wait_s(self) -> float:
        deadlines = [session.deadline for session in self._pair.running]
        if self._is_fast_forwarding and not any(deadline.is_awaited for deadline in deadlines):
            return 0
        return max(self._due_at() - monotonic(), *(deadline.patience_s for deadline in deadlines))

    def _do_jobs(self, wait_s: float) -> None:
        """Do only the jobs that are queued already, so that a stream of requests cannot hold up the building."""
        with suppress(Empty):
            jobs = [self._jobs.get(timeout=min(wait_s, _LOOK_S))]
            jobs += [self._jobs.get() for _ in range(self._jobs.qsize())]
            for job, future in filter(None, jobs):
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(job())
                    except Exception as error:
                        future.set_exception(error)

    def _advance(self) -> None:
        was_fast, self._advancing_since = self._is_fast_forwarding, monotonic()
        self._pair.advance(self._due_at())
        self._advancing_since, self._round_began = None, monotonic()
        if was_fast:
            self.pace.restart()
        else:
            self.pace.next_round()
        self.watch_strategies()
        self._announce()

    def _announce(self) -> None:
        if self._pair.building.is_running:  # An end is published only once the results are saved.
            self.publish()
        for session in (self._pair.building, self._pair.shadow):
            if session.deadline.fault:
                self._tell_once(session.label, f"{session.label} fell back, and may again: {session.deadline.fault}")
        error = self._pair.shadow.error
        if error:
            self._tell_once("the shadow", f"The shadow has stopped, so savings are unknown from here. {error}")

    def _tell_once(self, subject: str, text: str) -> None:
        """It is printed from another thread, since a strategy that prints can fill a pipe that nobody reads."""
        if subject not in self._told:
            self._told.add(subject)
            Thread(target=self._tell, args=(text,), daemon=True).start()

    def _end(self) -> None:
        pair = self._pair
        try:
            pair.close()
            if pair.building.rounds:
                save(pair, self._store)
                self._results = str(self._store.folder)
        except Exception as error:
            self._error = f"The results are not saved. {explain(error)}"
        self._has_ended = True
        self.publish()
        if not self.is_stopping:
            cause = self._snapshot.status.error or "The period is over, and the results are saved."
            self._tell_once("the end", f"{cause}\nThe console stays open until Ctrl-C.")
