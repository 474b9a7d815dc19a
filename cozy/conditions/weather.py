"""EPW weather files: reading them, and fitting them to a run's calendar."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock
from cozy.errors import InputError
from cozy.files import read_text
from cozy.tables import split_rows

_HEADER_LINES = 8
_DRY_BULB, _GLOBAL_SOLAR = 6, 13
_MISSING_SOLAR = 9999
_FEWEST_FIELDS = 22  # Up to wind speed; old files leave the last few out.
_READINGS = slice(_DRY_BULB, _FEWEST_FIELDS)
_ROWS_PER_HOUR = [str(rows) for rows in range(1, 61) if 60 % rows == 0]
_LEAP_DAY, _DAY_BEFORE = (2, 29), (2, 28)
_LOCATION = re.compile(r'^ *("?)LOCATION"? *([,;\t])', re.IGNORECASE | re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d*,\d+(E[+-]?\d+)?\s*", re.IGNORECASE)

MonthDay = tuple[int, int]


@dataclass(frozen=True)
class Weather:
    """At most a year of weather. It fits any calendar year, by month and day."""

    source: str
    header: tuple[str, ...]
    rows: Mapping[MonthDay, list[str]]
    mean_c: Mapping[MonthDay, float]

    @property
    def place(self) -> str:
        return self.header[0].split(",")[1].strip()

    @property
    def synthetic(self) -> bool:
        return "synthetic" in self.header[0].casefold()

    @property
    def position(self) -> tuple[float, float, float, float] | None:
        """Latitude, longitude, hours ahead of UTC and elevation in m."""
        try:
            latitude, longitude, utc_offset_h, elevation_m = map(float, self.header[0].split(",")[6:10])
        except ValueError:
            return None
        return latitude, longitude, utc_offset_h, elevation_m

    @property
    def row_minutes(self) -> int:
        return 1440 // len(next(iter(self.rows.values())))

    def rows_of(self, day: date) -> list[str]:
        return self.rows[self._key(day)]

    def check_covers(self, clock: Clock) -> None:
        for day in clock.dates:
            if self._key(day) not in self.rows:
                first, *_, last = [f"{month:02}-{number:02}" for month, number in [*self.rows] * 2]
                raise InputError(
                    f"{self.source} covers {first} to {last}, but the run includes {day}. "
                    "Shorten the run with --start and --days, or give other weather."
                )

    def running_mean_c(self, clock: Clock) -> NDArray[np.float64]:
        """For each day, the mean outdoor temperature of the seven days before it, as far as the file has them."""
        means = []
        for day in clock.dates:
            week = [self._key(day - timedelta(days=back)) for back in range(1, 8)]
            known = [self.mean_c[key] for key in week if key in self.mean_c] or [self.mean_c[self._key(day)]]
            means.append(sum(known) / len(known))
        return np.array(means)

    def by_round(self, clock: Clock) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        """The temperature at each round's start, as the engine reads it, and the mean sun on the ground in the round.

        A row's temperature is that at its end, and its sun the mean up to then. A missing day repeats the one before.
        """
        lines: list[str] = []
        for day in clock.dates:
            lines += self.rows.get(self._key(day)) or lines[-1440 // self.row_minutes :]
        cells = [line.split(",") for line in lines]
        temp_c = np.array([float(row[_DRY_BULB]) for row in cells])
        edges = np.arange(len(lines) + 1) * self.row_minutes
        rounds = np.arange(clock.rounds + 1) * clock.round_minutes
        # The engine warms up on the first day, so a run starts from that day's last row.
        outdoor_c = np.interp(rounds[:-1], edges, [temp_c[1440 // self.row_minutes - 1], *temp_c])
        solar = np.array([float(row[_GLOBAL_SOLAR].strip() or _MISSING_SOLAR) for row in cells])
        if solar.max() >= _MISSING_SOLAR:
            return outdoor_c, None
        so_far = np.interp(rounds, edges, [0, *solar.cumsum()])
        return outdoor_c, np.diff(so_far) * self.row_minutes / clock.round_minutes

    def engine_copy(self) -> str:
        """The file as the engine needs it: with a 29 February for leap years, and no daylight saving.

        Without that day the engine skips it and is a weekday behind from March. It ignores the day in common years.
        """
        header = list(self.header)
        header[4] = ",".join(["HOLIDAYS/DAYLIGHT SAVINGS", "Yes", "0", "0", *(header[4].split(",")[4:] or ["0"])])
        rows = []
        for key, lines in self.rows.items():
            rows += lines
            if key == _DAY_BEFORE and _LEAP_DAY not in self.rows:
                cells = [line.split(",") for line in lines]
                rows += [",".join([*row[:2], "29", *row[3:]]) for row in cells]
        return "\n".join([*header, *rows, ""])

    def _key(self, day: date) -> MonthDay:
        key = (day.month, day.day)
        return _DAY_BEFORE if key == _LEAP_DAY and key not in self.rows else key


def read_weather(path: Path) -> Weather:
    return parse_weather(read_text(path), str(path))


@lru_cache(maxsize=1)  # A plan's weather designs its plant first, and then drives the run.
def parse_weather(text: str, source: str) -> Weather:
    lines = _lines(text, source)
    header = [line for _, line in lines[:_HEADER_LINES]]
    if len(lines) <= _HEADER_LINES or not header[0].upper().startswith("LOCATION,"):
        raise InputError(
            f"{source}: this is not an EPW file, which starts with 'LOCATION,'. Give the file as downloaded."
        )
    periods = [cell.strip() for cell in header[-1].split(",")]
    if (
        periods[0].upper() != "DATA PERIODS"
        or len(periods) < 3
        or periods[1] != "1"
        or periods[2] not in _ROWS_PER_HOUR
    ):
        raise InputError(
            f"{source}, line {lines[_HEADER_LINES - 1][0]}: expected a single data period, "
            "as in 'DATA PERIODS,1,1,Data,Sunday,1/1,12/31'. Restore the eight header lines."
        )
    rows_per_hour = int(periods[2])

    rows: dict[MonthDay, list[str]] = {}
    total_c: dict[MonthDay, float] = {}
    previous = None
    for number, line in lines[_HEADER_LINES:]:
        key, hour, dry_bulb_c = _parse_row(line, source, number)
        if key != previous:
            place = f"{source}, line {number}"
            if key in rows:
                raise InputError(f"{place}: {key[0]:02}-{key[1]:02} comes a second time. Cut the file to one year.")
            if previous and (len(rows[previous]) != 24 * rows_per_hour or key not in _days_after(previous)):
                raise InputError(f"{place}: rows are missing or out of order before this one. Download the file again.")
            rows[key], total_c[key], previous = [], 0.0, key
        if hour != len(rows[key]) // rows_per_hour + 1:
            raise InputError(
                f"{source}, line {number}: hour {hour} is out of turn. Each day needs hours 1 to 24, in order."
            )
        rows[key].append(line)
        total_c[key] += dry_bulb_c
    if previous and len(rows[previous]) != 24 * rows_per_hour:
        raise InputError(f"{source}, line {lines[-1][0]}: the file ends in the middle of a day. Download it again.")

    days = [f"{month}/{day}" for month, day in rows]
    header[-1] = f"DATA PERIODS,1,{rows_per_hour},Data,Sunday,{days[0]},{days[-1]}"
    return Weather(source, tuple(header), rows, {key: total / len(rows[key]) for key, total in total_c.items()})


def _lines(text: str, source: str) -> list[tuple[int, str]]:
    """The numbered lines from LOCATION on, with the commas and decimal points that a spreadsheet may have changed."""
    if not (found := _LOCATION.search(text, 0, 10_000)):
        return []
    if found[1] or found[2] != ",":
        lines = [(number, ",".join(map(_plain, row))) for number, row in split_rows(source, text, found[2])]
    else:
        lines = list(enumerate(text.split("\n"), start=1))
    above = text.count("\n", 0, found.start())
    return [(number, line.strip()) for number, line in lines if number > above and line.strip(", \t")]


def _plain(cell: str) -> str:
    return cell.replace(",", "." if _DECIMAL_COMMA.fullmatch(cell) else " ").replace("\n", " ")


def _parse_row(line: str, source: str, number: int) -> tuple[MonthDay, int, float]:
    cells = line.split(",", _FEWEST_FIELDS)
    try:
        if len(cells) < _FEWEST_FIELDS or not isfinite(sum(map(float, filter(str.strip, cells[_READINGS])))):
            raise ValueError
        day, hour, dry_bulb_c = date(2000, int(cells[1]), int(cells[2])), int(cells[3]), float(cells[_DRY_BULB])
    except (ValueError, OverflowError):
        raise InputError(
            f"{source}, line {number}: this is not a whole row of EPW data. Download the file again, "
            "or look for a number that a spreadsheet has turned into a date."
        ) from None
    if not -70 < dry_bulb_c < 70:
        raise InputError(
            f"{source}, line {number}: the dry-bulb temperature is {dry_bulb_c:g}, so it is missing. Fill it in, in °C."
        )
    return (day.month, day.day), hour, dry_bulb_c


def _days_after(key: MonthDay) -> set[MonthDay]:
    following = date(2000, *key) + timedelta(days=1)
    return {_LEAP_DAY, (3, 1)} if key == _DAY_BEFORE else {(following.month, following.day)}
