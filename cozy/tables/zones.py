"""Times with UTC offsets, and the wall clock of a zone with daylight saving."""

import re
from dataclasses import replace
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from cozy.errors import InputError
from cozy.tables.table import Table

Times = NDArray[np.datetime64]
Lengths = NDArray[np.timedelta64]

_OFFSET = re.compile(r"(.*\d:\d\d(?::\d\d)?(?:\.\d+)?) ?(?:Z|UTC|([+-])(\d\d):?(\d\d))")
_HEADING_OFFSET = re.compile(r"(?:utc|gmt)\s*(?:([+-])\s*(\d\d?):?(\d\d)?)?", re.IGNORECASE)
_HEADING_ZONE = re.compile(r"\b(?!YYYY|ISO|HH|MM|DD|ZEIT)[A-Z]{1,3}[SDE]T\b")


def split_offsets(table: Table, column: str) -> tuple[Table, Lengths | None]:
    """The table with a column's offsets taken off, and how far each time is ahead of UTC, if it or its heading says."""
    cells, heading = table.texts(column), table.headings[column]
    zoned = [_OFFSET.fullmatch(cell) for cell in cells]
    stated = _HEADING_OFFSET.search(heading.replace("−", "-"))
    if not any(zoned) and not stated:
        if _HEADING_ZONE.search(heading):
            raise InputError(
                f"{table.path}: the heading '{heading}' names a time zone that cozy does not read. "
                f"Write its offset, as in '{column} (UTC+1)', or just '{column}' for local time."
            )
        return table, None
    if any(zoned) and not all(zoned):
        raise table.error(
            zoned.index(None), "this time has no UTC offset, but others do. Give every time one, or none."
        )
    bare = [found[1] if found else cell for found, cell in zip(zoned, cells)]
    offsets = (found.groups()[-3:] for found in (each or stated for each in zoned) if found)
    ahead = [int(f"{sign or ''}1") * (int(hours or 0) * 60 + int(minutes or 0)) for sign, hours, minutes in offsets]
    return replace(table, columns={**table.columns, column: bare}), np.array(ahead, dtype="timedelta64[m]")


def instants(wall: Times, zone: tzinfo) -> tuple[Times, Times]:
    """The first and the last UTC time at which a zone's clocks show each time. Both are NaT where they skip it."""
    import pandas as pd

    one, other = (
        pd.DatetimeIndex(wall)
        .tz_localize(zone, np.full(len(wall), summer), "NaT")
        .tz_convert(None)
        .to_numpy(wall.dtype)
        for summer in (True, False)
    )
    return np.minimum(one, other), np.maximum(one, other)


def to_wall(utc: Times, zone: tzinfo) -> Times:
    import pandas as pd

    return np.asarray(pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy(utc.dtype))


def to_utc(wall: Times, zone: tzinfo) -> Times:
    """The times of one series, in its file's order, in UTC. That order tells a repeated hour's passes apart."""
    first, last = instants(wall, zone)
    repeated, days = first < last, wall.astype("datetime64[D]")
    for day in np.unique(days[repeated]):
        rows = np.flatnonzero(repeated & (days == day))
        around = wall[days == day] if len(np.unique(wall[days == day])) > 1 else wall
        if np.sign(np.diff(around).astype(int)).sum() < 0:  # The file has the newest first.
            rows = rows[::-1]
        steps = np.diff(wall[rows]).astype(int)
        # Either the clock goes back once, or the file was sorted by it and each time stands beside its twin.
        second = rows[1:][np.cumsum(steps <= 0) > 0 if (steps < 0).any() else steps == 0]
        first[second] = last[second]
    return first
