"""Meter data in a table: CSV or a workbook."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cozy.advisor.importing.columns import COLUMNS, Found, find_meters, names_electricity
from cozy.advisor.importing.labels import KW_IN, KWH_IN, NET, OTHER, read_label
from cozy.advisor.importing.periods import Periods
from cozy.advisor.importing.series import Hints, Imported, finish, series
from cozy.errors import InputError, counted, listing
from cozy.tables import Table, read_table

Floats = NDArray[np.float64]

_RISES_A_FALL = 8  # Energy falls about as often as it rises. A running total falls only when it is reset.
_LARGE_KW = 10


def read_meter_table(path: Path, hints: Hints) -> Imported:
    notes: list[str] = []
    table = _electric_rows(read_table(path, COLUMNS, also=names_electricity), notes)
    meters = find_meters(table, notes)
    found, needs_zone = [], False
    if meters:
        periods = Periods(table, [meter.rows for meter in meters], hints, notes)
        columns = list(dict.fromkeys(meter.column for meter in meters))
        values = dict(zip(columns, table.amounts(*columns)))
        for meter in meters:
            read = _register if meter.label.is_register else _intervals
            unit, factor = _unit(table, meter, hints)
            found.append(read(table, meter, values[meter.column][meter.rows] * factor, unit, periods, notes))
        needs_zone = periods.needs_zone
    readings = finish(path, found, hints, notes)
    return Imported(readings, needs_zone, list(dict.fromkeys(notes)))


def _electric_rows(table: Table, notes: list[str]) -> Table:
    """Without the rows that are in another commodity's unit, and without a last row of totals."""
    foreign = [cell for cell in dict.fromkeys(table.texts("unit")) if read_label(cell).meaning == OTHER]
    keep = [row for row, cell in enumerate(table.texts("unit")) if cell not in foreign]
    if not keep:
        raise InputError(f"{table.path}: the readings are in {listing(foreign)}. Give a file of electricity.")
    if foreign:
        notes.append(f"Left out as not electricity: {counted(len(table) - len(keep), 'row')} in {listing(foreign)}.")
    if len(keep) > 1 and next(iter(table.columns.values()))[keep[-1]].casefold().rstrip(":") in (
        "total",
        "totals",
        "sum",
        "summe",
    ):
        notes.append(f"Left out: the totals on line {table.lines[keep.pop()]}.")
    columns = {name: [cells[row] for row in keep] for name, cells in table.columns.items()}
    return replace(table, columns=columns, lines=[table.lines[row] for row in keep])


def _unit(table: Table, meter: Found, hints: Hints) -> tuple[str, Floats]:
    """kWh or kW, and each row's factor to it."""
    column = table.texts("unit")
    cells, units = [column[row] for row in meter.rows], {}
    for cell in dict.fromkeys(cells):
        row = meter.rows[cells.index(cell)]
        if cell and not read_label(cell).unit:
            raise table.error(row, f"the unit is '{cell}'. Write one of: {listing(KWH_IN | KW_IN)}.")
        said = {read_label(cell).unit, meter.label.unit, hints.unit} - {None}
        if not said and not cell and any(cells):
            raise table.error(row, "the unit is blank. Fill it in or delete the row.")
        if not said:
            raise InputError(
                f"{table.path}: nothing gives the unit of '{meter.column}'. Say it with --unit: kWh or Wh for each "
                "row's energy, kW or W for its mean power."
            )
        units[cell] = min(map(str, said))
        if len(said) > 1:
            both = " and ".join(sorted(map(str, said)))
            raise table.error(row, f"'{meter.column}' is said to be in {both}. Correct the file, or leave out --unit.")
    is_power = {unit in KW_IN for unit in units.values()}
    if len(is_power) > 1 or (True in is_power and meter.label.is_register):
        raise InputError(f"{table.path}: '{meter.column}' mixes energy and power. Keep only the energy.")
    factors = {cell: (KWH_IN | KW_IN)[unit] for cell, unit in units.items()}
    return "kW" if True in is_power else "kWh", np.array([factors[cell] for cell in cells])


def _intervals(
    table: Table, meter: Found, values: Floats, unit: str, periods: Periods, notes: list[str]
) -> pd.DataFrame:
    start, end = periods.of(meter.rows)
    # Some exports fill the hour that the clocks skip with zeros.
    _refuse_skipped(table, meter.rows[np.isnat(start) & (np.nan_to_num(values) != 0)])
    keep = ~np.isnat(start) & ~np.isnan(values)
    if len(blank := meter.rows[~np.isnat(start) & ~keep]):
        where = f"{counted(len(blank), 'row')}, the first on line {table.lines[blank[0]]}"
        notes.append(f"'{meter.column}' has no value in {where}.")
    rows, start, end, values = meter.rows[keep], start[keep], end[keep], values[keep]
    periods.check_spacing(rows, start, end)
    hours = (end - start) / np.timedelta64(1, "h")
    if unit == "kW":
        for row in rows[hours > 1][:1]:
            raise table.error(row, f"'{meter.column}' is power, which tells little of so long an interval. Export kWh.")
        notes.append(f"'{meter.column}' is power. It is taken as each interval's mean, and turned into kWh.")
        values = values * hours
    elif not meter.label.is_interval and _looks_cumulative(values[np.argsort(start)], float(hours.sum())):
        raise InputError(
            f"{table.path}: '{meter.column}' keeps rising, like a running total. If it is one, put 'register' in its "
            "heading. If each row is its own interval's energy, put 'interval' there."
        )
    return series(meter.label.meaning, start, end, values, [table.lines[row] for row in rows])


def _looks_cumulative(kwh: Floats, hours: float) -> bool:
    rises, falls = ((sign * np.diff(kwh) > 0).sum() for sign in (1, -1))
    return bool(
        rises >= _RISES_A_FALL * max(falls, 1)
        or (rises and not falls and kwh.sum() > _LARGE_KW * hours and kwh[-1] < 2 * kwh[0])
    )


def _register(table: Table, meter: Found, kwh: Floats, _: str, periods: Periods, notes: list[str]) -> pd.DataFrame:
    """The energy between one reading of a register and the next."""
    at, known = periods.moments(meter.rows), ~np.isnan(kwh)
    _refuse_skipped(table, meter.rows[np.isnat(at) & known])
    read = pd.DataFrame({"row": meter.rows, "at": at, "kwh": kwh})[known].drop_duplicates(["at", "kwh"])
    rows, at, kwh = (each.to_numpy() for _, each in read.sort_values("at").items())
    used = np.diff(kwh).round(9)
    for row in rows[1:][(used < 0) & (meter.label.meaning != NET)][:1]:
        raise table.error(
            row,
            f"the register '{meter.column}' falls. If the meter was changed or reset, split the file here. "
            "If each row is its own interval's energy, put 'interval' in the heading.",
        )
    notes.append(f"'{meter.column}' is a register, so each reading is the rise from one row to the next.")
    return series(meter.label.meaning, at[:-1], at[1:], used, [table.lines[row] for row in rows[1:]])


def _refuse_skipped(table: Table, rows: NDArray[np.intp]) -> None:
    for row in rows[:1]:
        raise table.error(
            row,
            "the clocks skip this time, so the file is in another time zone or ignores daylight saving. Name its zone "
            "with --timezone, or put a fixed offset in the heading, as in 'start (UTC-5)'.",
        )
