"""Files of prices and carbon intensities by the hour, laid on a run's clock or in UTC."""

import re
from collections.abc import Mapping
from datetime import timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock
from cozy.errors import InputError, counted
from cozy.tables import Table, read_table
from cozy.tables.zones import split_offsets, to_utc

if TYPE_CHECKING:
    import pandas as pd

Series = tuple[NDArray[np.float64], list[str]]

_TIME = {"time": ("datetime", "date_time", "timestamp", "start")}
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
# A heading is matched without its brackets, so these would pass unseen.
_OTHER_UNIT = re.compile(r"[(\[].*(\b(c|cts?|cents?|p|pence|[øö]re|rp|lbs?|t)\b|¢)", re.IGNORECASE)


class _Kind(NamedTuple):
    columns: Mapping[str, tuple[tuple[str, ...], float]]
    header: str
    lowest: float


_PRICE = _Kind(_PRICES, "time,price_per_kwh (or price_per_mwh)", -1e9)
_CARBON = _Kind(_INTENSITIES, "time,carbon_g_per_kwh", 0)


def read_prices(path: Path, clock: Clock, utc_offset_h: float | None) -> Series:
    """The price of a kWh in each round, and notes."""
    return _by_round(path, _PRICE, clock, utc_offset_h)


def read_carbon(path: Path, clock: Clock, utc_offset_h: float | None) -> Series:
    """The kg of CO2e in a kWh in each round, and notes."""
    return _by_round(path, _CARBON, clock, utc_offset_h)


def price_series(path: Path, zone: tzinfo) -> "pd.Series":
    """The price of a kWh by evenly spaced UTC start. Times without an offset are the zone's wall clock."""
    return _by_instant(path, _PRICE, zone)


def carbon_series(path: Path, zone: tzinfo) -> "pd.Series":
    """The kg of CO2e in a kWh, likewise."""
    return _by_instant(path, _CARBON, zone)


def _by_round(path: Path, kind: _Kind, clock: Clock, utc_offset_h: float | None) -> Series:
    table, values = _read(path, kind)
    bare, ahead = split_offsets(table, "time")
    if ahead is not None and utc_offset_h is None:
        raise InputError(f"{path} is in UTC, but the building's time zone is unknown. Write local standard times.")
    starts = bare.times("time")[0]
    if ahead is not None and utc_offset_h is not None:
        starts = starts - ahead + np.timedelta64(round(utc_offset_h * 60), "m")
    return _on_clock(path, *_evenly_spaced(table, starts, values), clock)


def _by_instant(path: Path, kind: _Kind, zone: tzinfo) -> "pd.Series":
    import pandas as pd

    table, values = _read(path, kind)
    bare, ahead = split_offsets(table, "time")
    wall = bare.times("time")[0]
    starts = to_utc(wall, zone) if ahead is None else wall - ahead
    for row in np.flatnonzero(np.isnat(starts))[:1]:
        raise table.error(row, f"the clocks of {zone} skip this time. Write times in UTC or with offsets.")
    first, step, values = _evenly_spaced(table, starts, values, " UTC")
    return pd.Series(values, pd.date_range(first, periods=len(values), freq=pd.Timedelta(step), tz="UTC", unit="ns"))


def _read(path: Path, kind: _Kind) -> tuple[Table, NDArray[np.float64]]:
    table = read_table(path, _TIME | {name: others for name, (others, _) in kind.columns.items()}, required=["time"])
    if not (column := next((name for name in kind.columns if name in table.columns), None)):
        raise InputError(f"{path}: no column's name gives a value with its unit. Use the header {kind.header}.")
    heading = table.headings[column].casefold()
    if _OTHER_UNIT.search(heading) or ("kwh" in heading and "mwh" in heading):
        raise InputError(
            f"{path}: the heading '{table.headings[column]}' names a unit that cozy does not convert. "
            f"Convert the values, with prices in whole currency units, and use the header {kind.header}."
        )
    values = table.numbers(column, kind.lowest) * kind.columns[column][1]
    if np.isnan(values).any():
        raise table.error(int(np.isnan(values).argmax()), f"'{table.headings[column]}' is blank. Fill in every row.")
    return table, values


def _evenly_spaced(
    table: Table, starts: NDArray[np.datetime64], values: NDArray[np.float64], zone_name: str = ""
) -> tuple[np.datetime64, np.timedelta64, NDArray[np.float64]]:
    """The first start, the step, and the values in order."""
    order = np.argsort(starts, kind="stable")
    steps = np.diff(starts[order])
    step = np.timedelta64(int(np.median(steps.astype(int))) if len(steps) else 3600, "s")
    for index in np.flatnonzero((steps != step) | (steps == np.timedelta64(0)))[:1]:
        problem = (
            "repeats an earlier one"
            if steps[index] == np.timedelta64(0)
            else f"follows {starts[order][index]}{zone_name}, so rows are missing or uneven"
        )
        raise table.error(
            int(order[index + 1]),
            f"this time {problem}. Give evenly spaced rows. If the clocks change there, "
            "write times in UTC or with offsets.",
        )
    return starts[order][0], step, values[order]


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
