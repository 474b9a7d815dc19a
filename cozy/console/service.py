"""A running building as operators and assistants meet it. It knows nothing of HTTP, and any thread may call it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from threading import BoundedSemaphore, Lock
from typing import Literal, Self, TypeVar

import numpy as np

from cozy.base.errors import InputError, counted, listing, suggest
from cozy.console import report, views, what_if
from cozy.console.config import describe
from cozy.console.deciders import is_built_in, start_decider
from cozy.console.errors import BusyError, NotNowError
from cozy.console.lane import Hold, Lane
from cozy.console.overrides import Sender, Wish, plan_override, zones_meant
from cozy.console.pace import Pace
from cozy.console.pair import OWN_SCHEDULE, Pair, label_of
from cozy.console.pilot import Pilot
from cozy.console.runner import Runner, Snapshot
from cozy.control.contract import RELEASE
from cozy.control.loader import drop_in_files, presumed_label
from cozy.scenario import Scenario
from cozy.scoring.record import ABSENT, with_name
from cozy.scoring.store import Store
from cozy.strategies import BUILT_IN

T = TypeVar("T")

MOST_WHAT_IFS = 2


class Service:
    def __init__(
        self,
        scenario: Scenario,
        strategy: str,
        baseline: str | None,
        store: Store,
        *,
        speed: float,
        paused: bool = False,
        watch_from: time | None = None,
        tell: Callable[[str], None] = lambda text: None,
    ) -> None:
        """It fast-forwards to the clock time `watch_from`, or else to the first arrival. `tell` hears of an end."""
        pace, pair = Pace(scenario.round_minutes * 60, speed, paused), Pair(scenario, strategy, baseline)
        self._pair, self._lane, self.journal = pair, pair.building, pair.journal
        self._what_ifs, self._switches = BoundedSemaphore(MOST_WHAT_IFS), BoundedSemaphore(1)
        self._reporting = Lock()
        self._report: tuple[views.Status, views.Report] | None = None
        self._tables = scenario.per_strategy
        self._first_name = _name(strategy)
        # A request names no file: it could otherwise run any code on this machine.
        self._choices = {name: name for name in (*BUILT_IN, *drop_in_files())}
        self._choices |= {label_of(pair.shadow): pair.baseline, label_of(pair.building): strategy}
        try:
            self.config = describe(pair, list(self._choices))
            self._runner = Runner(pair, pace, _first_round(self._lane, watch_from), store, tell)
        except BaseException:
            pair.close()
            raise

    @property
    def snapshot(self) -> Snapshot:
        return self._runner.snapshot

    def set_setpoints(self, wish: Wish, sender: Sender) -> views.Overridden:
        """Hold a band until it is released."""

        def act(lane: Lane) -> views.Overridden:
            holds, reply = plan_override(lane, wish, sender)
            lane.holds |= holds
            asked = " and ".join(f"{side} {value:g} °C" for side, value in wish.sides.items())
            self._log(sender, "setpoint", f"Asked for {asked} in {self._place(list(holds))}", reply.safety_adjustments)
            return reply

        return self._command(act)

    def release(self, zone: str | None, to: Literal["strategy", "schedule"], sender: Sender) -> views.Released:
        def act(lane: Lane) -> views.Released:
            zones = zones_meant(lane, zone)
            lane.holds = {name: hold for name, hold in lane.holds.items() if name not in zones}
            if to == "schedule":
                lane.holds |= dict.fromkeys(zones, Hold(RELEASE, None, *sender, lane.rounds))
            control = "schedule" if label_of(lane) == OWN_SCHEDULE else to
            taker = f"The strategy {label_of(lane)}" if control == "strategy" else "The building's own schedule"
            message = f"{taker} takes over in {self._place(zones)}"
            self._log(sender, "release", message)
            warning = lane.release_note if control == "schedule" else ""
            message += f", but {warning}" if warning else "."
            return views.Released(control, message, zones, lane.time, lane.clock_time)

        return self._command(act)

    def vote(self, person: str, vote: int, sender: Sender) -> views.Voted:
        """It takes the place of the twin's own, in the next round that the strategy is asked about."""

        def act(lane: Lane) -> views.Voted:
            crowd, coming = lane.world.crowd, lane.rounds + 1
            if person not in crowd.ids:
                raise InputError(f"There is no person '{person}'. {suggest(person, crowd.ids)}")
            if vote not in range(-3, 4):
                raise InputError(f"{vote} is not a vote. Give a whole number from -3 (cold) to 3 (hot).")
            clock_time, name = lane.world.clock.clock_time(coming), lane.record.names.get(person)
            if coming == len(crowd.zone_of) or crowd.zone_of[coming, crowd.ids.index(person)] == ABSENT:
                absent = f"Person '{with_name(person, name)}' is not in the building at {clock_time:%H:%M}"
                raise NotNowError(f"{absent}, when the vote would count.")
            lane.next_votes[person] = vote
            who = with_name(person, name) if name else f"person {person}"
            self._log(sender, "vote", f"Voted {vote:+} for {who}")
            return views.Voted(person, vote, lane.world.clock.time(coming), clock_time, name)

        return self._command(act)

    def set_pace(self, sender: Sender, *, speed: float | None = None, paused: bool | None = None) -> views.Status:
        def act(lane: Lane) -> None:
            pace = self._runner.pace
            pace.change(pace.speed if speed is None else speed, pace.paused if paused is None else paused)
            if speed is not None:
                self._log(sender, "speed", f"Set the speed to {speed:g}")
            if paused is not None:
                self._log(sender, "pause" if paused else "resume", "Paused" if paused else "Resumed")

        self._command(act)
        return self.snapshot.status

    def set_strategy(self, wanted: str, sender: Sender) -> views.Status:
        """A new instance takes over from the coming round. That also restarts one that has hung or ended."""
        if wanted not in self._choices and not is_built_in(wanted):
            raise InputError(f"Unknown strategy '{wanted}'. {suggest(wanted, self._choices)}")
        wanted = self._choices.get(wanted, wanted)
        if self._tables.get(_name(wanted)) != self._tables.get(self._first_name):
            raise NotNowError(f"The scenario's per_strategy gives '{wanted}' other settings. Start a new run for it.")

        def act(lane: Lane) -> None:
            old = label_of(lane)
            lane.change_strategy(pilot)
            self._runner.watch_strategies()
            new = self._pair.steering.new_strategy = label_of(lane)
            self._log(sender, "strategy", f"Restarted {new}" if new == old else f"Changed the strategy to {new}")

        with _one_of(self._switches, "Another strategy is starting."):
            pilot = Pilot(start_decider(wanted, self._lane.world.scenario.seed))
            try:
                self._command(act)
            except BaseException:
                pilot.close()
                raise
        return self.snapshot.status

    def what_if(self, wish: Wish, hours: float) -> views.WhatIf:
        def goes_on() -> bool:
            return not self._runner.is_stopping

        with _one_of(self._what_ifs, f"{MOST_WHAT_IFS} what-ifs are running."):
            return self._command(lambda lane: what_if.prepare(lane, wish, hours, self.journal.order_count, goes_on))()

    def report(self) -> views.Report:
        """Made once for each state of the run, however many ask."""
        with self._reporting:
            status = self.snapshot.status
            if not (self._report and self._report[0] is status):
                self._report = status, self._runner.call(lambda: report.prepare(self._pair))()
            return self._report[1]

    def close(self) -> None:
        """Save the run, and end every process. Safe twice."""
        self._runner.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _command(self, act: Callable[[Lane], T]) -> T:
        def job() -> T:
            if not self._lane.is_running:
                raise NotNowError(f"The run has ended. {self._lane.error or 'Its period is over.'}")
            reply = act(self._lane)
            self._runner.publish()
            return reply

        return self._runner.call(job)

    def _log(self, sender: Sender, action: str, summary: str, adjustments: list[str] | None = None) -> None:
        self.journal.add_order(self._lane.time, self._lane.clock_time, sender, action, summary, adjustments or [])

    def _place(self, zones: list[str]) -> str:
        return listing(zones) if len(zones) == 1 else f"all {counted(len(zones), 'zone')}"


def _name(wanted: str) -> str:
    """As `per_strategy` knows it."""
    name = presumed_label(wanted).partition("@")[0]
    return name.lower() if is_built_in(wanted) else name


def _first_round(lane: Lane, watch_from: time | None) -> int:
    clock = lane.world.clock
    if watch_from is None:
        return int(np.argmax((lane.world.crowd.zone_of != ABSENT).any(axis=1)))
    wanted = datetime.combine(clock.start, watch_from)
    return next((index for index in range(clock.rounds) if clock.clock_time(index) >= wanted), clock.rounds)


@contextmanager
def _one_of(places: BoundedSemaphore, why_not: str) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise BusyError(f"{why_not} Try again in a moment.")
    try:
        yield
    finally:
        places.release()
