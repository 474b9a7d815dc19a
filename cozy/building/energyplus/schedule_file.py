"""The table of a Schedule:File. The engine reads it, and would take 20,5 for two cells without a word."""

import re

from cozy.base.errors import InputError
from cozy.base.files import decode
from cozy.building.energyplus.model import Fields

_MARKS = {"Semicolon": ";", "Tab": "\t"}


def schedule_text(data: bytes, fields: Fields, source: str) -> str:
    """The table in the one form that the engine reads rightly."""
    text, stated = decode(data, source), str(fields.get("column_separator") or "Comma").title()
    if stated != "Comma":
        return re.sub(r"(?<=\d),(?=\d)", ".", text)

    lines, skipped = text.rstrip().split("\n"), str(fields.get("rows_to_skip_at_top", 0)).partition(".")[0]
    above = int(skipped) if skipped.isdecimal() else 0  # The engine refuses what is no count.
    header, rows = lines[:above], lines[above:]
    for name, mark in _MARKS.items():
        if re.search(rf"\d{mark}-?\d", lines[-1]):
            raise InputError(f"{source}: its cells are not separated by commas. Set the Column Separator to {name}.")
    widths = {row.count(",") for row in header[-1:] + rows if row}
    is_first = str(fields.get("column_number")).partition(".")[0] == "1"
    if is_first and widths == {0, 1} and all(re.fullmatch(r"(-?\d+(,\d+)?)?", row) for row in rows):
        row = next((row for row in rows if "," in row), None)
        if row:
            raise InputError(f"{source}: '{row}' could be one number or two. Write decimals with a point.")
    return text
