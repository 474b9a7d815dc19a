"""All that a run of demand response needs but its method, and loading what that names."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from math import ceil
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from cozy.base.clock import Clock
from cozy.base.errors import InputError, suggest
from cozy.conditions.climate import climate_of
from cozy.conditions.rates import Rates, load_rates
from cozy.conditions.weather import read_weather
from cozy.demand.events import ROUND, Event
from cozy.demand.household import Household
from cozy.demand.household_file import load_household
from cozy.demand.plan import ROUND_MINUTES, ROUNDS, Series
from cozy.generate.building import load_plan
from cozy.generate.resolve import is_plan, with_weather
from cozy.scenario import Scenario
from cozy.scenario.wall_clock import with_timezone

DAY = timedelta(days=1)
PROTOCOL = 2
"""Raise it when the simulated households change. Stored runs of protocol 1 do not state it. In those, every day is the
same, nobody sleeps, and the twins ignore their members' wishes."""


class DemandScenario(Scenario):
    """`occupants` is the household's file, `building` its plan, and `start` a full date."""

    feedback: Literal[""] = ""  # type: ignore[assignment]  # A method hears no votes.
    protocol: int = PROTOCOL
    home: str
    region: str
    events: tuple[Event, ...]
    held_out_from: date | None = None  # Earlier events are the pool for capacity reports, and are not scored.
    consent: str = "formula"
    consent_facts: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Setting:
    scenario: DemandScenario  # With its weather settled.
    household: Household
    starts: tuple[datetime, ...]  # Of each household day, on the wall clock.
    events: dict[datetime, Event]  # By the start of their days.
    clock: Clock  # That of the rates.
    rates: Rates
    notes: tuple[str, ...]

    def prices(self, start: datetime) -> Series:
        wall = np.array([start + index * ROUND for index in range(ROUNDS)], dtype="datetime64[s]")
        rounds = self.clock.times.searchsorted(self.clock.to_standard(wall), side="right") - 1
        return tuple(self.rates.price_per_kwh["electricity"][rounds].tolist())


def load_setting(asked: DemandScenario) -> Setting:
    """It finds all bad input, without an engine."""
    scenario = with_weather(asked)
    assert scenario.occupants and scenario.weather and scenario.start and scenario.days
    household = load_household(scenario.occupants)
    check_house(household, scenario.occupants)
    first = datetime.fromisoformat(f"{scenario.start} {household.home.day_starts}")
    starts = tuple(first + index * DAY for index in range(scenario.days))

    local, notes = local_clock(scenario, first.date())
    shifts = [clock_shift(local, start) for start in (*starts, starts[-1] + DAY - ROUND)]
    if len(set(shifts)) > 1:
        notes.append(
            f"The clocks of {local.timezone} change in this period. A household day always has 24 hours, so the "
            "weather is an hour early or late on the shorter side of the change."
        )
    # Count the rates' days from the wall clock's midnight, so that a price file need not begin the day before.
    assert local.utc_offset_h is not None
    length = starts[-1] + DAY - datetime.combine(first, time()) + shifts[0] - shifts[-1]
    clock = replace(local, days=ceil(length / DAY), utc_offset_h=local.utc_offset_h + shifts[0] / timedelta(hours=1))
    rates = load_rates(scenario.energy, scenario.city, clock, scenario.move_by, scenario.date_order)
    if "electricity" not in rates.price_per_kwh:
        raise InputError(
            f"Region '{scenario.region}' has no price for electricity. Set its [energy], or pass --prices."
        )
    return Setting(scenario, household, starts, _by_day(scenario, first), clock, rates, (*notes, *rates.notes))


def local_clock(scenario: Scenario, day: date) -> tuple[Clock, list[str]]:
    """A clock in the region's time zone, and notes."""
    weather = with_weather(scenario).weather
    assert weather
    site = climate_of(read_weather(weather))
    position = site.latitude, site.longitude, site.utc_offset_h, site.elevation_m
    return with_timezone(Clock(day, 1, ROUND_MINUTES), scenario.timezone, position)


def clock_shift(clock: Clock, wall: datetime) -> timedelta:
    """How far the wall clock is ahead of standard time when it shows `wall`, in whole rounds."""
    standard = clock.to_standard(np.array([wall], dtype="datetime64[s]"))
    rounds = float((clock.to_wall(standard) - standard)[0] / np.timedelta64(ROUND))
    return ROUND * round(rounds)


def day_of(event: Event, day_starts: str) -> datetime:
    """The start of the household day in which an event begins."""
    start = datetime.combine(event.start, time.fromisoformat(day_starts))
    return start if start <= event.start else start - DAY


def _by_day(scenario: DemandScenario, first: datetime) -> dict[datetime, Event]:
    found: dict[datetime, Event] = {}
    for event in scenario.events:
        start = day_of(event, f"{first:%H:%M}")
        day = f"the day of household '{scenario.home}' that runs from {start:%Y-%m-%d %H:%M}"
        if event.end > start + DAY:
            raise InputError(
                f"Event '{event.id}' outlasts {day}. Shorten it, or change day_starts in {scenario.occupants}."
            )
        if (other := found.setdefault(start, event)) is not event:
            raise InputError(
                f"Events '{other.id}' and '{event.id}' both fall in {day}. A day takes one plan: keep one."
            )
    return found


def check_house(household: Household, source: Path) -> None:
    if not is_plan(household.building) or (plan := load_plan(household.building)).hvac != "heat-pump":
        raise InputError(f'{source}: building must be a floor plan with hvac = "heat-pump". Give one.')
    rooms = [room.name for room in plan.rooms]
    for member in household.members:
        if member.room and member.room not in rooms:
            raise InputError(
                f"{source}: the house has no room '{member.room}' for {member.name}. {suggest(member.room, rooms)}"
            )
