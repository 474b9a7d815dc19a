"""The time zone and holidays that an exported FMU carries. Without them it takes its weather's and its model's."""

from pathlib import Path
from typing import Literal

from cozy.base.clock import Clock
from cozy.base.files import read_text
from cozy.scenario import Scenario
from cozy.scenario.documents import parse_json, validate
from cozy.scenario.settings import Day, Settings, Timezone

CALENDAR_FILE = "calendar.json"  # In resources/.


class _Calendar(Settings):
    format: Literal[1] = 1
    timezone: Timezone | None = None
    holidays: tuple[Day, ...] | None = None


def calendar_file(scenario: Scenario, settled: Clock | None = None) -> bytes:
    """The scenario's calendar; or with `settled`, exactly the holidays of that run."""
    holidays = tuple(map(str, sorted(settled.holidays))) if settled else scenario.holidays
    return _Calendar(timezone=scenario.timezone, holidays=holidays).model_dump_json().encode()


def with_enclosed_calendar(scenario: Scenario, clock: Clock, resources: Path) -> Scenario:
    """The scenario with the FMU's time zone and holidays where it states none. The clock's holidays join the FMU's."""
    path = resources / CALENDAR_FILE
    if not path.exists():
        return scenario
    enclosed = validate(_Calendar, parse_json(read_text(path), path, "Make the FMU again."), path)
    holidays = scenario.holidays
    if holidays is None and enclosed.holidays is not None:
        holidays = (*enclosed.holidays, *map(str, clock.holidays))
    return scenario.model_copy(update={"timezone": scenario.timezone or enclosed.timezone, "holidays": holidays})
