"""Files of prices and carbon intensities by the hour, laid on a run's clock."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock
from cozy.errors import InputError, counted
from cozy.tables import Table, read_table

Series = tuple[NDArray[np.float64], list[str]]

_TIME = {"time": ("datetime", "date_time", "timestamp", "start")}
_OFFSET = re.compile(r"(.*\d:\d\d(?::\d\d)?(?:\.\d+)?) ?(?:Z|UTC|([+-])(\d\d):?(\d\d))")
_PRICES = {  # Each column's spellings, and its factor to a price per kWh.
    "price_per_kwh": (("price (per kWh)",), 1.0),
    "price_per_mwh": (("price (per MWh)",), 1e-3),
}
_INTENSITIES = {  # In order of preference, with the factor to kg per kWh. The first and last are Electricity Maps's.
    "life_cycle": (("Carbon Intensity gCO2eq/kWh (LCA)", "Carbon intensity gCO2eq/kWh (Life cycle)"), 1e-3),
    "carbon_kg_per_kwh": ((), 1.0),
    "carbon_g_per_kwh": ((), 1e-3),
    "direct": (("Carbon Intensity gCO2eq/kWh (direct)",), 1e-3),
}


def read_prices(path: Path, clock: Clock, utc_offset_h: float | None) -> Series:
    """The price of a kWh in each round, and notes."""
    return _read(path, _PRICES, "time,price_per_kwh (or price_per_mwh)", -np.inf, clock, utc_offset_h)


def read_carbon(path: Path, clock: Clock, utc_offset_h: float | None) -> Series:
    """The kg of CO2e in a kWh in each round, and notes."""
    return _read(path, _INTENSITIES, "time,carbon_g_per_kwh", 0, clock, utc_offset_h)


def _read(
    path: Path,
    columns: Mapping[str, tuple[tuple[str, ...], float]],
    header: str,
    lowest: float,
    clock: Clock,
    utc_offset_h: float | None,
) -> Series:
    table = read_table(path, _TIME | {name: others for name, (others, _) in columns.items()}, required=["time"])
    if not (column := next((name for name in columns if name in table.columns), None)):
        raise InputError(f"{path}: no column's name gives a value with its unit. Use the header {header}.")
    values = table.numbers(column, lowest) * columns[column][1]
    if np.isnan(values).any():
        raise table.error(int(np.isnan(values).argmax()), f"'{table.headings[column]}' is blank. Fill in every row.")

    starts = _local_standard_times(table, utc_offset_h)
    order = np.argsort(starts, kind="stable")
    steps = np.diff(starts[order])
    step = np.timedelta64(int(np.median(steps.astype(int))) if len(steps) else 3600, "s")
    for index in np.flatnonzero((steps != step) | (steps == np.timedelta64(0)))[:1]:
        problem = (
            "repeats an earlier one"
            if steps[index] == np.timedelta64(0)
            else f"follows {starts[order][index]}, so rows are missing or uneven"
        )
        raise table.error(
            int(order[index + 1]),
            f"this time {problem}. Give evenly spaced rows. If the clocks change there, "
            "write times in UTC or with offsets.",
        )
    return _on_clock(path, starts[order][0], step, values[order], clock)


def _local_standard_times(table: Table, utc_offset_h: float | None) -> NDArray[np.datetime64]:
    """Times are local standard time, unless the heading says UTC or each has its offset."""
    cells = table.texts("time")
    zoned = [_OFFSET.fullmatch(cell) for cell in cells]
    heading = re.search(
        r"(?:utc|gmt)\s*(?:([+-])\s*(\d\d?):?(\d\d)?)?", table.headings["time"].replace("−", "-"), flags=re.IGNORECASE
    )
    if not any(zoned) and not heading:
        if re.search(r"\b(?!YYYY|ISO|HH|MM|DD)[A-Z]{1,3}[SDE]T\b", table.headings["time"]):
            raise InputError(
                f"{table.path}: the heading '{table.headings['time']}' names a time zone that cozy does not read. "
                "Write its offset, as in 'time (UTC+1)', or just 'time' for local standard time."
            )
        return table.times("time")[0]
    if any(zoned) and not all(zoned):
        raise table.error(
            zoned.index(None), "this time has no UTC offset, but others do. Give every time one, or none."
        )
    if utc_offset_h is None:
        raise InputError(
            f"{table.path} is in UTC, but the building's time zone is unknown. Write local standard times."
        )
    bare = replace(table, columns={"time": [found[1] if found else cell for found, cell in zip(zoned, cells)]})
    offsets = (found.groups()[-3:] if found else (None, None, None) for found in (each or heading for each in zoned))
    ahead = [
        int(f"{sign}1") * (int(hours or 0) * 60 + int(minutes or 0)) if sign else 0 for sign, hours, minutes in offsets
    ]
    return np.asarray(bare.times("time")[0] + (round(utc_offset_h * 60) - np.array(ahead)) * np.timedelta64(1, "m"))


def _on_clock(
    path: Path, first: np.datetime64, step: np.timedelta64, values: NDArray[np.float64], clock: Clock
) -> Series:
    """Each round's mean. A time that the file lacks takes the same month, day and time from a year that it has."""
    minutes = np.arange(1440) * np.timedelta64(1, "m")
    years = range(int(str(first)[:4]), int(str(first + step * len(values))[:4]) + 1)
    means, borrowed = [], 0
    for day in clock.dates:
        like = day - timedelta(days=1) if (day.month, day.day) == (2, 29) else day
        found = np.full(1440, np.nan)
        for source in (day, *(like.replace(year=year) for year in years)):
            row = (np.datetime64(source, "s") + minutes - first) // step
            usable = np.isnan(found) & (row >= 0) & (row < len(values))
            found[usable] = values[row[usable]]
            borrowed += int(usable.sum()) * (source != day)
        if np.isnan(found).any():
            raise InputError(f"{path} starts at {first} and does not cover {day}. Extend it, or shorten the run.")
        means.append(found.reshape(clock.rounds_per_day, -1).mean(axis=1))
    hours = counted(-(-borrowed // 60), "hour")
    note = f"{path.name} lacks {hours} of the run; they take the same month, day and time of another year in it."
    return np.concatenate(means), [note] * bool(borrowed)
