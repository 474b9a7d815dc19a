"""The times in a meter table's rows as they are written, whichever columns they are spread over."""

import re
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from cozy.errors import InputError, listing
from cozy.tables import Table
from cozy.tables.dates import DateOrder, Spelling, clock_seconds
from cozy.tables.stated_zones import in_zones, split_zones, zones_of_headings
from cozy.tables.zones import Lengths, Times

_SPELLINGS = {
    "date": "start date, from date, date from, read date, reading date, usage date, datum, fecha, data, van datum",
    "day": "tag, jour",
    "month": "monat, mois, mes",
    "start": "start time, start date time, from, time from, interval start, interval start time, period start, "
    "interval beginning, hour beginning, hour starting, start timestamp, begin, beginn, von, zeit von, uhrzeit von, "
    "van, van tijdstip, début, date de début",
    "time": "timestamp, date time, date and time, local time, time of day, zeit, uhrzeit, zeitstempel, zeitpunkt, "
    "datum uhrzeit, horodate, tijd, fecha hora",
    "hour": "hora, heure, stunde",
    "end_date": "to date, date to, tot datum",
    "end": "end time, end date time, to, time to, until, interval end, interval end time, interval ending, period end, "
    "period ending, hour ending, end timestamp, read date and end time, ende, bis, zeit bis, uhrzeit bis, tot, "
    "tot tijdstip, fin, date de fin",
    "time_zone": "tz, utc offset, zeitzone",
    "duration": "interval length, dauer, seconds, minutes, duration s, duration min, duration seconds, "
    "duration minutes",
}
COLUMNS = {
    name: [spelling + zone for spelling in (name, *others.split(", ")) for zone in ("", " utc", " local")]
    for name, others in _SPELLINGS.items()
}
_CLOCK_ALONE = re.compile(r"\d\d?(:.*|[.,]0+)?")
_WHOLE_HOUR = re.compile(r"(\d\d?)([.,]0+)?")
_ENDING = re.compile(r"\bend(e|ing)?\b", re.IGNORECASE)


class Stamps(NamedTuple):
    column: str
    wall: Times
    ahead: Lengths | None  # Of UTC, where the file says.
    clock: Lengths | None  # Where it has a column of its own, and so is part of `wall` with another column's date.
    has_clock: bool
    rules: tzinfo | None  # Where the file names the place whose clocks it follows.


def read_stamps(table: Table, order: DateOrder | None) -> tuple[Stamps | None, Stamps | None]:
    """Each row's first time and its end. A table has one or both."""
    day, timed, end_day, end = (
        next((name for name in names if any(table.columns.get(name, ()))), None)
        for names in (("date", "day", "month"), ("start", "time", "hour"), ("end_date",), ("end",))
    )
    first, last = _parts(table, day, timed), _parts(table, end_day, end)
    last = (last[0] or first[0], last[1]) if last[1] else last
    if end and not timed and not end_day and ":" in table.texts(end)[0] + ":" * bool(last[1]):
        first = first if day and ":" in table.texts(day)[0] and not last[1] else (None, None)
    sides = [side for side in (first, last) if any(side)]
    if not sides or not all(dated for dated, _ in sides):
        raise InputError(
            f"{table.path}: no column gives the date; found {listing(table.headings.values())}. "
            "Start the table with a header such as: start,kWh"
        )

    bare, zones = table, {}
    for column in dict.fromkeys(name for side in sides for name in side if name):
        bare, in_values = split_zones(bare, column)
        zones[column] = in_values or zones_of_headings(table, [column])
        if len({zone.offset for zone in in_values or ()}) > 2:
            raise InputError(
                f"{table.path}: '{table.headings[column]}' seems to hold ranges, or times of several zones. "
                "Give the start and the end a column each."
            )
    dated = list(dict.fromkeys(name for name, _ in sides if name))
    spelling = Spelling(order, periods=True, cure="Say which with --date-order dmy or --date-order mdy.")
    shown = [table.headings[name] for name in dated]  # So that a message names them as the file does.
    named = replace(bare, columns={heading: bare.texts(name) for heading, name in zip(shown, dated)})
    walls = dict(zip(dated, named.times(*shown, spelling=spelling)))

    def stamps(dated: str | None, timed: str | None) -> Stamps | None:
        if not dated:
            return None
        if not timed:
            wall, ahead, rules = in_zones(table, walls[dated], zones[dated])
            return Stamps(dated, wall, ahead, None, any(":" in cell for cell in bare.texts(dated)), rules)
        clock = _clock(table, timed)
        wall, ahead, rules = in_zones(table, walls[dated].astype("datetime64[D]") + clock, zones[timed] or zones[dated])
        return Stamps(timed, wall, ahead, clock, True, rules)

    return stamps(*first), stamps(*last)


def says_ending(table: Table, stamps: Stamps) -> bool | None:
    """Whether a row's only time is its interval's end, by the heading or by 24:00. None if neither tells."""
    heading, cells = table.headings[stamps.column], table.texts(stamps.column)
    if stamps.column.startswith("end") or _ENDING.search(heading):
        return True
    if stamps.column == "start" or not stamps.has_clock or "start" in heading.lower():
        return False
    if stamps.clock is None:
        return any(re.search(r"[ T]24:00", cell) for cell in cells) or None
    if stamps.clock.max() >= np.timedelta64(24, "h"):
        return True
    if _WHOLE_HOUR.fullmatch(cells[0]) and stamps.clock.min():
        raise InputError(
            f"{table.path}: '{heading}' has neither 0 nor 24, so its hours could be starts or ends. "
            "Rename it 'start' or 'end'."
        )
    return None


def _parts(table: Table, day: str | None, timed: str | None) -> tuple[str | None, str | None]:
    """The column that has the date, and the one that has the clock time if that is another."""
    return (day, timed) if timed and _CLOCK_ALONE.fullmatch(table.texts(timed)[0]) else (timed or day, None)


def _clock(table: Table, column: str) -> Lengths:
    cells, seconds = table.texts(column), {}
    for cell in dict.fromkeys(cells):
        hour = _WHOLE_HOUR.fullmatch(cell)
        seconds[cell] = value = int(hour[1]) * 3600 if hour else clock_seconds(cell)
        if value is None or value > 25 * 3600:
            problem = f"'{table.headings[column]}' is '{cell}'. Write one time of day, such as 09:30."
            raise table.error(cells.index(cell), problem)
    return np.array([seconds[cell] for cell in cells], dtype="timedelta64[s]")
