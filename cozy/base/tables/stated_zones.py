"""What a table says of its times' zone: in the values, in a column, in a heading or in the title."""

import re
from collections.abc import Sequence
from datetime import timezone, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.base.errors import InputError
from cozy.base.tables.headings import BRACKETS, spellings
from cozy.base.tables.table import Table
from cozy.base.tables.zones import BadZone, Lengths, Times, TimeZone, instants, read_zone, to_wall, zones_in

ZONE_COLUMN = {
    "time_zone": spellings(
        "utc offset, gmt offset, tz offset, time zone offset, offset from utc, time zone, time zone name, "
        "time zone id, iana time zone, tz, tz name, tzid, zeitzone, offset"
    )
}

_CLOCK_ENDS = re.compile(r"\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[ap]\.?m\.?(?![a-z]))?", re.IGNORECASE)
_OFFSET_THEN_NAME = re.compile(r"((?:GMT|UTC)?[+-]\d\d:?\d\d) ?[(\[A-Z].*")
# What a heading's brackets may say of a time besides its zone.
_NO_ZONE = re.compile(
    r"""\b(?:
        [dmytja]{1,4}(?:[/.-][dmytja]{1,4}){2}(?:h+(?::[ms]+)+)? | h+(?::[ms]+)+ | iso[ -]?(?:8601)?  # A format.
        | am/pm | (?:12|24)[ -]?h\w* | \d+[ -]?min\w* | [01]\ ?(?:-|–|to)\ ?2[345]  # How hours are counted.
        | start(?:ing)? | begin(?:ning)? | end(?:ing|ed)? | he | hb | inclusive | exclusive | planned | actual
        | local | wall | clock | ortszeit | (?:date)?time | date | day | hours? | hrs? | h | interval | period
        | zone | format | in | of | the
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_LIKE_A_ZONE = re.compile(r"[A-Z/]|[+−-]\d|standard|daylight|summer|winter")  # Unlike a remark such as "planned".
_IN_TITLE = re.compile(
    r"""(?: time\ ?zone\s*(?:[:=]|is\b) | \btime(?:stamp)?s(?:\ (?:are|given|shown))+\b
        | \btime(?:stamp)?s(?:\ in)?(?=\ (?:utc|gmt|(?-i:[A-Z]{1,3}T\b)|[a-z]{4,}/))
    )\s*([^,;()]+)""",
    re.IGNORECASE | re.VERBOSE,
)

Zones = Sequence[TimeZone]


class Written(NamedTuple):
    """Times as a table writes them. With neither `ahead` nor `rules`, they are on the local wall clock."""

    times: Times
    ahead: Lengths | None = None  # How far each time is ahead of UTC.
    rules: tzinfo | None = None  # The time zone, if all the times follow one place's wall clock.


def split_zones(table: Table, column: str) -> tuple[Table, Zones | None]:
    """The table without the zones that follow a column's times, and each row's zone if its times have them."""
    cells = table.texts(column)
    parts = {cell: split_zone(cell) for cell in dict.fromkeys(cells)}
    if not any(name for _, name in parts.values()):
        return table, None
    zones = _zones_of_rows(table, [parts[cell][1] for cell in cells], f"after the time in '{table.heading(column)}'")
    return table.with_column(column, [parts[cell][0] for cell in cells]), zones


def zones_of_table(table: Table, columns: Sequence[str]) -> Zones | None:
    """Each row's zone by the table's column of zones, or by these columns' headings, or by its title."""
    # Beside 'start (UTC)', a column of zones tells where the place is, and not how the times are written.
    in_headings = zones_of_headings(table, columns)
    if in_headings:
        return in_headings
    names = [_zone_name(cell) for cell in table.texts("time_zone")] if "time_zone" in table.columns else []
    if any(names):
        return _zones_of_rows(table, names, f"in '{table.heading('time_zone')}'")
    return _one_zone(table, [(line, _zone_name(text)) for line in table.title for text in _IN_TITLE.findall(line)])


def zones_of_headings(table: Table, columns: Sequence[str]) -> Zones | None:
    """The zone that some columns' headings name, for each row."""
    return _one_zone(table, [(heading, name) for heading in map(table.heading, columns) for name in _names_in(heading)])


def _one_zone(table: Table, said: Sequence[tuple[str, str]]) -> Zones | None:
    """The one zone that some texts name, for each row. `said` pairs each text with a possible zone name in it."""
    stated = {}
    for text, name in said:
        try:
            zone = read_zone(name)
        except BadZone as bad:
            if not _LIKE_A_ZONE.search(name):
                continue
            raise InputError(f"{table.path}: '{name}', in '{text}', {bad}") from None
        stated[zone.offset, zone.rules] = zone
    if len(stated) > 1:
        first, second, *_ = (zone.name for zone in stated.values())
        raise InputError(f"{table.path}: its times are said to be in both {first} and {second}. Keep one.")
    return list(stated.values()) * len(table) or None


def in_zones(table: Table, times: Times, zones: Zones | None) -> Written:
    """Combine times with their zones: as the rules of one place, or else as a UTC offset for each row."""
    if zones is None:
        return Written(times)
    numbers = {zone: number for number, zone in enumerate(dict.fromkeys(zones))}
    if len(numbers) == 1 and zones[0].offset is None:
        return Written(times, rules=zones[0].rules)
    number_of_row = np.array([numbers[zone] for zone in zones])
    ahead = np.zeros(len(times), dtype="timedelta64[s]")
    for zone, number in numbers.items():
        rows = np.flatnonzero(number_of_row == number)
        if zone.offset is not None:
            ahead[rows] = zone.offset
            _check_abbreviation(table, zone, rows, times[rows], is_alone=len(numbers) == 1)
        elif zone.rules:
            ahead[rows] = times[rows] - first_instants(table, rows, times[rows], zone.rules)
    return Written(times, ahead)


def first_instants(table: Table, rows: NDArray[np.intp], wall: Times, rules: tzinfo) -> Times:
    """Some rows' wall-clock times in UTC. A time that the clocks show twice is the first of the two."""
    utc = instants(wall, rules)[0]
    for row in rows[np.isnat(utc)][:1]:
        raise table.error(int(row), f"the clocks of {rules} skip this time. Correct it, or write times with offsets.")
    return utc


def _check_abbreviation(table: Table, zone: TimeZone, rows: NDArray[np.intp], times: Times, is_alone: bool) -> None:
    if zone.offset is None or zone.rules is None:
        return
    if is_alone and zone.name.upper() == "CST":
        raise table.error(int(rows[0]), "CST could be America/Chicago, UTC-6 or China's UTC+8. Write one of those.")
    for row in rows[to_wall(times - np.timedelta64(zone.offset), zone.rules) != times][:1]:
        raise table.error(
            int(row),
            f"the clocks do not show {zone.name} on this date, so it could mean {timezone(zone.offset)} all year "
            f"or the clock time of {zone.rules}. Write one of those in its place.",
        )


def _zones_of_rows(table: Table, names: Sequence[str], where: str) -> Zones:
    zones = {}
    for name in sorted(dict.fromkeys(names), key=bool, reverse=True):
        if not name:
            problem = "this time has no UTC offset or zone, but others do. Give every time one, or none."
            raise table.error(names.index(name), problem)
        is_hours = re.fullmatch(r"\d\d?([.,:]\d+)?", name)  # A spreadsheet drops the plus of +1.
        try:
            zones[name] = read_zone(f"+{name}" if is_hours else name)
        except BadZone as bad:
            raise table.error(names.index(name), f"'{name}', {where}, {bad}") from None
    return [zones[name] for name in names]


def split_zone(cell: str) -> tuple[str, str]:
    """A cell's time, and the name or offset of the zone that follows it, if one does."""
    clock = _CLOCK_ENDS.search(cell)
    rest = cell[clock.end() :].strip() if clock else ""
    if not clock or not rest or rest[0] in ":0123456789":
        return cell, ""
    both = _OFFSET_THEN_NAME.fullmatch(rest)
    return cell[: clock.end()], both[1] if both else _zone_name(rest.strip("()[]"))


def _names_in(heading: str) -> list[str]:
    parts = [part for brackets in BRACKETS.findall(heading) for part in re.split("[,;]", brackets[1:-1])]
    return list(filter(None, map(_zone_name, parts + zones_in(BRACKETS.sub("", heading)))))


def _zone_name(text: str) -> str:
    """What is left of some words about a time, once those that name no zone are gone."""
    return " ".join(_NO_ZONE.sub("", text).split()).rstrip(" .-/").lstrip(" :")
