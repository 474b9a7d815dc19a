"""Tables with a row for each day and a column for each time of day."""

import re
from dataclasses import replace

from cozy.base.tables import Table
from cozy.base.tables.by_values import Shape, shape_of_cell, shape_of_column
from cozy.base.tables.headings import fold
from cozy.base.tables.stamps import seconds_of_day

_MIDNIGHT = re.compile(r"0?0:00(:00)?|12(:00){0,2} ?am", re.IGNORECASE)
_UNITS = ("kWh", "Wh", "kW")


def with_row_for_each_time(table: Table, notes: list[str]) -> Table:
    """The same readings, one in each row. Any other table is returned as it is."""
    headings = {name: table.heading(name) for name in table.columns}
    timed = [name for name, heading in headings.items() if shape_of_cell(heading) is Shape.CLOCK]
    if len(timed) < 2:
        return table
    unit = next((unit for unit in _UNITS if unit.lower() in headings[timed[0]].lower()), "")
    clocks = [headings[name] for name in timed]
    if unit:  # As in '12:15 AM kWh'.
        clocks = [clock[: clock.lower().find(unit.lower())].rstrip(" ([") for clock in clocks]
    elif fold(table.header[0]) == "giorno":
        unit = "kWh"
        notes.append("The file gives no unit, but has the layout of e-distribuzione, which writes kWh.")
    is_rising = (seconds_of_day(clocks[0]) or 0) <= (seconds_of_day(clocks[-2]) or 0)
    if is_rising and _MIDNIGHT.fullmatch(clocks[-1]):
        clocks[-1] = "24:00"

    # Other numbers are the day's, such as its total.
    kept = [name for name in table.columns if name not in timed and not _is_amount(table, name)]
    columns = {name: [cell for cell in table.texts(name) for _ in timed] for name in kept}
    columns["time of day"] = clocks * len(table)
    columns[f"value {unit}".strip()] = [cell for row in zip(*map(table.texts, timed)) for cell in row]
    return replace(table, columns=columns, lines=[line for line in table.lines for _ in timed])


def _is_amount(table: Table, column: str) -> bool:
    """Unlike a meter's number, or a date such as 20240617."""
    cells = table.texts(column)
    return shape_of_column(cells) is Shape.NUMBER and not (cells[0].isdigit() and len(cells[0]) >= 8)
