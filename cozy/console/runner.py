"""The thread that paces a pair of buildings. All that touches them is done in it, between two rounds."""

import secrets
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from cozy.base.errors import explain
from cozy.console.errors import BusyError, NotNowError
from cozy.console.pace import Pace
from cozy.console.pair import Pair, health_of, label_of
from cozy.console.results import save
from cozy.console.views import Metrics, State, Status
from cozy.scoring.store import Store

T = TypeVar("T")

STALLED_S = 10.0
_LOOK_S = 1.0  # How often an idle thread looks whether the engines are alive.
_FAST_FORWARD_WAIT_S = 5.0  # The most that a strategy gets for a round there.


class Snapshot(NamedTuple):
    status: Status
    metrics: Metrics


class Runner:
    def __init__(self, pair: Pair, pace: Pace, first_round: int, store: Store, tell: Callable[[str], None]) -> None:
        """It runs flat out up to `first_round`."""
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
        """It never waits for the building."""
        if self._is_stalled(STALLED_S):
            stalled = replace(self._snapshot.status, state="stalled", error="An engine is not answering.")
            return self._snapshot._replace(status=stalled)
        return self._snapshot

    def call(self, job: Callable[[], T]) -> T:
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
            label_of(building),
            label_of(shadow),
            health_of(building),
            health_of(shadow),
            bool(self._pair.steering.rounds),
            self._pair.journal.order_count,
            self._results,
        )
        self._snapshot = Snapshot(status, self._pair.metrics())

    def watch_strategies(self) -> None:
        """Wake when one answers."""
        for lane in self._pair.running:
            if lane.pilot.coming and not lane.pilot.coming.done():
                lane.pilot.coming.add_done_callback(lambda _: self._jobs.put(None))

    def stop(self) -> None:
        """Save the rounds so far, and end the engines."""
        self.is_stopping = True
        self._jobs.put(None)
        while self._thread.is_alive():
            self._thread.join(0.2)
            if self._is_stalled(2):
                self._pair.close()  # Which the thread sees as a failed round.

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
        pilots = [lane.pilot for lane in self._pair.running]
        if self._is_fast_forwarding and not any(pilot.is_awaited for pilot in pilots):
            return 0
        return max(self._due_at() - monotonic(), *(pilot.patience_s for pilot in pilots))

    def _do_jobs(self, wait_s: float) -> None:
        """Only those that are there already, so that no crowd of clients can hold up the building."""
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
        for lane in (self._pair.building, self._pair.shadow):
            if lane.pilot.fault:
                self._tell_once(label_of(lane), f"{label_of(lane)} fell back, and may again: {lane.pilot.fault}")
        if error := self._pair.shadow.error:
            self._tell_once("the shadow", f"The shadow has stopped, so savings are unknown from here. {error}")

    def _tell_once(self, subject: str, text: str) -> None:
        """From another thread, since a strategy that prints can fill a pipe that nobody reads."""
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
