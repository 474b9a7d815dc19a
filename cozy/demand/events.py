"""The grid's requests: windows in which a home is asked to use less."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import pairwise
from pathlib import Path

from cozy.base import limits
from cozy.base.clock import Clock
from cozy.base.errors import InputError
from cozy.base.tables import read_table
from cozy.base.tables.stamps import SPAN_COLUMNS, read_spans
from cozy.home.devices import ROUND, ROUND_MINUTES
from cozy.scenario.settings import DateOrder

PROGRAMMES = {"evening": (time(18), time(19)), "afternoon": (time(15), time(17))}
_COLUMNS = {"id": ("event", "event_id", "name")}


@dataclass(frozen=True)
class Event:
    """On the wall clock."""

    id: str
    start: datetime
    end: datetime

    def window(self, day_start: datetime) -> range:
        """Its rounds in the household day that begins then."""
        return range((self.start - day_start) // ROUND, (self.end - day_start) // ROUND)


def daily_events(days: Iterable[date], programme: str = "evening") -> tuple[Event, ...]:
    """A built-in programme's event on each day."""
    start, end = PROGRAMMES[programme]
    return tuple(Event(str(day), datetime.combine(day, start), datetime.combine(day, end)) for day in days)


def read_events(path: Path, clock: Clock, date_order: DateOrder | None = None) -> tuple[Event, ...]:
    """A table of `start`, `end` and, if wanted, `id`. They are returned in order of time, in the clock's zone."""
    table = read_table(path, _COLUMNS, best_of=SPAN_COLUMNS)
    spans = read_spans(table, date_order)
    wall = [spans.start, spans.end]
    if spans.absolute:
        wall = [clock.to_wall(clock.to_standard(times, absolute=True)) for times in wall]
    starts, ends = (times.astype("datetime64[s]").tolist() for times in wall)
    limits.DAYS.check((max(ends) - min(starts)).days, path)
    ids = table.names("id") if "id" in table.columns else [f"{start:%Y-%m-%d %H:%M}" for start in starts]
    events = list(map(Event, ids, starts, ends))
    if not events:
        raise InputError(f"{path} has no events. Add a row, as 2025-06-01 18:00,2025-06-01 19:00.")
    for row, event in enumerate(events):
        if event.end <= event.start:
            raise table.error(row, f"event '{event.id}' does not end after it starts. Correct one of its times.")
        if any(moment.minute % ROUND_MINUTES or moment.second for moment in (event.start, event.end)):
            raise table.error(row, f"event '{event.id}' must start and end on the hour or half hour. Move it.")
    order = sorted(range(len(events)), key=starts.__getitem__)
    for earlier, later in pairwise(order):
        if starts[later] < ends[earlier]:
            raise table.error(
                later,
                f"event '{ids[later]}' overlaps event '{ids[earlier]}' on line {table.lines[earlier]}. "
                "Join them, or move one.",
            )
    first_row: dict[str, int] = {}
    for row, name in enumerate(ids):
        if (earlier := first_row.setdefault(name, row)) != row:
            raise table.error(row, f"event '{name}' is on line {table.lines[earlier]} too. Give each its own id.")
    return tuple(events[row] for row in order)
