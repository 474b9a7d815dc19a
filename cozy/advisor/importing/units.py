"""The unit of a meter table's readings: in a heading, a column, the cells themselves or the title."""

import re

import numpy as np
from numpy.typing import NDArray

from cozy.advisor.importing.columns import Found
from cozy.advisor.importing.gas import gas_error, is_converted, names_volume, names_water
from cozy.advisor.importing.hints import Hints
from cozy.advisor.importing.labels import KW_IN, KWH_IN, OTHER, UNITS, read_label
from cozy.base.errors import InputError, counted, listing
from cozy.base.tables import Table
from cozy.base.tables.by_values import Shape, shape_of_cell

UNIT = "(unit)"  # The column of units, whatever its heading.

_SAYS_UNIT = re.compile(
    r"\b(units?( of measure(ment)?)?|uom|einheit|eenheid|unit[éeà]|unidad|enhe[dt])\b", re.IGNORECASE
)
_WITH_UNIT = re.compile(r"([+−-]?[\d.,]*\d)\s?(kwh|wh|mwh|kw|w)", re.IGNORECASE)
_IN_TITLE = re.compile(r"(?<![\d/])(?<![\d/] )(?<!per )\b(kwh|wh|mwh|kw|w(?=[\d\W]*$))\b", re.IGNORECASE)
_NO_READING = ("unavailable", "no ct", "no data", "missing")


def with_units_apart(table: Table) -> Table:
    """The table with its column of units under UNIT, and with a unit that follows each number in its heading."""
    for name, cells in table.columns.items():
        values = [cell for cell in dict.fromkeys(cells) if cell]
        if UNIT not in table.columns and values and _are_units(name, values):
            table = table.without([name]).with_column(UNIT, cells, name)
            continue
        plain = {cell: "" for cell in values if cell.casefold() in _NO_READING}
        found = [each for each in map(_WITH_UNIT.fullmatch, values) if each]
        heading = table.heading(name)
        if len({each[2].lower() for each in found}) == 1 and read_label(heading).unit in (
            None,
            UNITS[found[0][2].lower()],
        ):
            plain |= {each[0]: each[1] for each in found}
            heading = f"{heading} ({found[0][2]})"
        if plain:
            table = table.with_column(name, [plain.get(cell, cell) for cell in cells], heading)
    return table


def _are_units(heading: str, values: list[str]) -> bool:
    if _SAYS_UNIT.fullmatch(heading.replace("_", " ")):
        return shape_of_cell(values[0]) is not Shape.NUMBER  # A British bill counts its kWh as 'units'.
    return all(cell.lower() in (*UNITS, "kvarh") or (names_volume(cell) and len(cell) <= 6) for cell in values)


def electric_rows(table: Table, notes: list[str]) -> Table:
    """Without the rows that are in another commodity's unit."""
    units = table.texts(UNIT)
    foreign = [cell for cell in dict.fromkeys(units) if read_label(cell).meaning == OTHER]
    if not foreign:
        return table
    kept = table.with_rows([row for row, cell in enumerate(units) if cell not in foreign])
    volumes = table.with_rows([row for row, cell in enumerate(units) if names_volume(cell)])
    if not len(kept) and len(volumes) and not names_water(table):
        raise gas_error(table.path, f"the readings are in {listing(foreign)}")
    if not len(kept):
        raise InputError(f"{table.path}: the readings are in {listing(foreign)}. Give a file of electricity.")
    if any(is_converted(kept.columns[name], volumes.columns[name]) for name in table.columns):
        raise gas_error(table.path, f"each reading in {listing(foreign)} is given again in kWh")
    notes.append(f"Left out as not electricity: {counted(len(table) - len(kept), 'row')} in {listing(foreign)}.")
    return kept


def read_unit(table: Table, meter: Found, hints: Hints) -> tuple[str, NDArray[np.float64]]:
    """kWh or kW, and each row's factor to it."""
    column = table.texts(UNIT)
    cells, units = [column[row] for row in meter.rows], {}
    for cell in dict.fromkeys(cells):
        row = meter.rows[cells.index(cell)]
        if cell and not read_label(cell).unit:
            raise table.error(row, f"the unit is '{cell}'. Write one of: {listing(KWH_IN | KW_IN)}.")
        said = {unit for unit in (read_label(cell).unit, meter.label.unit, hints.unit) if unit}
        if not said and any(cells):
            raise table.error(row, "the unit is blank. Fill it in or delete the row.")
        if len(said) > 1:
            both = " and ".join(sorted(said))
            raise table.error(row, f"'{meter.column}' is said to be in {both}. Correct the file, or leave out --unit.")
        units[cell] = said.pop() if said else _in_title(table, meter)
    is_power = {unit in KW_IN for unit in units.values()}
    if len(is_power) > 1 or (True in is_power and (meter.label.is_register or hints.is_cumulative)):
        raise InputError(f"{table.path}: '{meter.column}' mixes energy and power. Keep only the energy.")
    factors = {cell: (KWH_IN | KW_IN)[unit] for cell, unit in units.items()}
    return "kW" if True in is_power else "kWh", np.array([factors[cell] for cell in cells])


def _in_title(table: Table, meter: Found) -> str:
    """The one unit that a title names. '5 kW' is the size of something, and a lone W may be an initial."""
    stating = [place for place, line in enumerate(table.title) if _SAYS_UNIT.search(line)]
    lines = [line for place in stating for line in table.title[place : place + 2]]  # Its value may stand below it.
    stated = {UNITS[unit.lower()] for line in lines for unit in _IN_TITLE.findall(line)}
    named = {UNITS[unit.lower()] for line in table.title for unit in _IN_TITLE.findall(line)}
    units = stated or (named if named <= KWH_IN.keys() else set())
    if len(units) != 1:
        raise InputError(
            f"{table.path}: nothing gives the unit of '{meter.column}'. Say it with --unit: kWh or Wh for energy, "
            "kW or W for each row's mean power."
        )
    return units.pop()
