"""What the home's devices have to do on one day, as demand response's program takes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from math import ceil

import numpy as np

from cozy.advisor.home import EV, Appliance, Ev, Home
from cozy.advisor.timeline import DAY, Timeline
from cozy.base.errors import InputError
from cozy.home import devices as household
from cozy.home.devices import ROUND_HOURS, Floats, chore_kw
from cozy.home.plans import Plan
from cozy.home.scheduler import Devices
from cozy.scenario.settings import WEEKDAYS

_IS_ON = "the charger is on"


@dataclass(frozen=True)
class Wishes:
    """In place of what the home's file says. The usual day, with which a plan is compared, keeps its hours."""

    kwh: float | None = None  # For the EV, like the next.
    stays_home: bool = False
    earliest: str | None = None
    finish_by: str | None = None
    avoid: Sequence[tuple[str, str]] = ()  # Hours, on every day, in which nothing may run.
    start_at: str | None = None
    not_before: datetime | None = None
    priced_rounds: int = 10**6  # From the day's midnight. Nothing, usual or planned, runs beyond them.


@dataclass(frozen=True)
class Jobs:
    """The timeline runs from the day's midnight to the next, or on to the last deadline."""

    line: Timeline
    windows: dict[str, range]
    usual_kw: dict[str, Floats]
    home: household.Home
    is_away: np.ndarray  # The car, by round.
    is_avoided: np.ndarray
    least_ev_kw: float

    def program(self) -> Devices:
        starts = {chore.name: chore.usual_start for chore in self.home.chores}
        usual = Plan((), (), starts, (), tuple(self.usual_kw.get(EV, ())))
        program = Devices(self.home, household.State(None, 1.0), usual)
        if self.is_avoided.any():
            program.require({name: kw[self.is_avoided] for name, kw in program.power_kw.items()}, high=0)
        if car := self.home.car:
            program.blocks[EV].high *= ~self.is_away
            each = np.eye(self.line.rounds)[program.blocks[EV].high > 0]
            program.add(_IS_ON, np.ones(len(each)), is_whole=True)
            program.require({EV: each, _IS_ON: -car.power_kw * np.eye(len(each))}, high=0)
            program.require({EV: each, _IS_ON: -self.least_ev_kw * np.eye(len(each))}, low=0)
        return program


def with_partners(home: Home, names: Sequence[str]) -> list[str]:
    """Appliances that wait for one another can only be moved together."""
    found = set(names)
    for _ in home.appliances:
        for name, appliance in home.appliances.items():
            if appliance.after and found & {name, appliance.after}:
                found |= {name, appliance.after}
    return [name for name in home.movable if name in found]


def jobs_of(home: Home, names: Sequence[str], day: date, wishes: Wishes) -> Jobs:
    wide = Timeline(home.zone, day, day + 2 * DAY)
    windows = {name: _window(home, name, wide, day, wishes) for name in names}
    usual_windows = {name: _window(home, name, wide, day, Wishes(priced_rounds=wishes.priced_rounds)) for name in names}
    line = wide.cut(
        max(wide.index(day, "24:00"), *(each.stop for each in (*windows.values(), *usual_windows.values())))
    )

    chores = [_chore(name, home.appliances[name], line, day, windows[name]) for name in names if name != EV]
    devices = household.Home(tuple(chores), None, None, (0.0,) * line.rounds, np.inf, 0, 0, (0, 0))
    usual_kw = {chore.name: np.array(chore_kw(devices, chore, {chore.name: chore.usual_start})) for chore in chores}
    is_away, is_avoided, least_kw = np.zeros(line.rounds, dtype=bool), line.daily(wishes.avoid), 0.0
    if EV in names and (ev := home.ev):
        kwh, is_away = wishes.kwh or ev.daily_kwh, _away(ev, line) & (not wishes.stays_home)
        needed = ceil(kwh / ev.power_kw / ROUND_HOURS - 1e-9)
        at_home, usually = ([index for index in each[EV] if not is_away[index]] for each in (windows, usual_windows))
        at_home = [index for index in at_home if not is_avoided[index]]
        if len(at_home) < needed:
            raise InputError(
                f"The EV can take only {len(at_home) * ROUND_HOURS * ev.power_kw:g} kWh by "
                f"{line.time(windows[EV].stop):%H:%M on %A}, and needs {kwh:g}. Allow more time, or ask for less."
            )
        usually = usually if len(usually) >= needed else at_home
        # At full power from the usual time, or from as much earlier as the deadline needs.
        usual_start = line.index(day + DAY * (ev.usual_start < ev.ready_by), ev.usual_start)
        first = min(int(np.searchsorted(usually, usual_start)), len(usually) - needed)
        usual_kw[EV] = np.zeros(line.rounds)
        left_kw = kwh / ROUND_HOURS - ev.power_kw * np.arange(needed)
        usual_kw[EV][usually[first : first + needed]] = np.minimum(left_kw, ev.power_kw)
        devices = replace(devices, car=household.Car(ev.power_kw, kwh, 1.0, windows[EV], kwh, 1.0))
        least_kw = min(ev.least_kw, kwh / ROUND_HOURS / needed)  # So that some split always fits.
    return Jobs(line, windows, {name: usual_kw[name] for name in names}, devices, is_away, is_avoided, least_kw)


def _window(home: Home, name: str, line: Timeline, day: date, wishes: Wishes) -> range:
    """A car has the 24 hours up to the next morning's deadline."""
    opens, closes = (home.ev.ready_by,) * 2 if name == EV and home.ev else home.appliances[name].window
    if wishes.start_at:
        first = line.index(day, wishes.start_at)
        window = range(first, first + _rounds_from_start(home, name, wishes))
    elif name == EV and wishes.finish_by and not wishes.earliest and wishes.finish_by <= "12:00":
        window = range(line.index(day, opens), line.index(day + DAY, wishes.finish_by))
    else:
        window = line.between(day, (wishes.earliest or opens, wishes.finish_by or closes))
    start = max(window.start, line.index_from(wishes.not_before) if wishes.not_before else 0)
    return range(start, min(window.stop, wishes.priced_rounds))


def _rounds_from_start(home: Home, name: str, wishes: Wishes) -> int:
    """Until a device has finished, if it starts at once, or as soon as the one that it waits for is done."""
    if name == EV and home.ev:
        return ceil((wishes.kwh or home.ev.daily_kwh) / home.ev.power_kw / ROUND_HOURS - 1e-9)
    chain = [name]
    while (earlier := home.appliances[chain[-1]].after) and earlier not in chain:
        chain.append(earlier)
    return sum(home.appliances[each].rounds for each in chain)


def _chore(name: str, appliance: Appliance, line: Timeline, day: date, window: range) -> household.Chore:
    if len(window) < appliance.rounds:
        raise InputError(
            f"The {name} takes {appliance.hours:g} hours, which do not fit before "
            f"{line.time(window.stop):%H:%M on %A}. Allow more time, or ask about a later day."
        )
    usual = line.index(day + DAY * (appliance.usual_start < appliance.window[0]), appliance.usual_start)
    usual = min(usual, line.rounds - appliance.rounds)  # A day of 23 hours may be too short for it.
    return household.Chore(name, appliance.power_kw, appliance.rounds, window, usual, appliance.after)


def _away(ev: Ev, line: Timeline) -> np.ndarray:
    is_away = np.zeros(line.rounds, dtype=bool)
    for day in (line.first + DAY * index for index in range(-1, 3)):
        for absence in ev.away:
            if WEEKDAYS[day.weekday()] in absence.days:
                is_away[line.between(day, absence.hours)] = True
    return is_away
