"""Tables whose headings cannot be listed beforehand, such as utilities' exports, read by the look of their values."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.tables.reader import SEPARATORS, read_body, read_sheets, several_sheets, split_rows
from cozy.base.tables.table import Table, is_unanswered


class Shape(Enum):
    """What a cell or a column looks like."""

    MOMENT = auto()  # A date with a time of day.
    DATE = auto()  # Or a month.
    CLOCK = auto()
    NUMBER = auto()
    TEXT = auto()


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    rf"(?:\d{{1,4}}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d{{1,4}}|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
)
_CLOCK = r"\d\d?(?::\d\d?|\s?[ap]\.?m\b)"
_RANGE_MARK = r"\s?(?:-|–|to|bis|tot)\s?"
# A zone, or the end of a range, may follow a time of day.
_SHAPES = {
    Shape.MOMENT: re.compile(rf"{_DATE}(?:,?\s+|T){_CLOCK}[^;|\t]*", re.IGNORECASE),
    Shape.DATE: re.compile(
        rf"{_DATE}(?:{_RANGE_MARK}{_DATE})?|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}|\d\d\.20\d\d|{_MONTH}[ -]\d{{4}}",
        re.IGNORECASE,
    ),
    Shape.CLOCK: re.compile(rf"{_CLOCK}[^;|\t]*", re.IGNORECASE),
    Shape.NUMBER: re.compile(r"[+−-]?[.,]?\d[\d.,'’\s]*(?:e[+-]?\d+)?", re.IGNORECASE),
}
_LINES_SEARCHED = 80
_CELLS_SAMPLED = 200
_REMARK = re.compile(r"[^\W\d]{2}[^;|\t]*|[#*].*")
_UNDER_A_DATE = re.compile(r"[\W_]*(?:[dmyhs]{1,4}\b[\W_]*)*", re.IGNORECASE)  # Nothing, or a format.


class _Header(NamedTuple):
    dated_rows: int  # How many rows below it have a date and a number.
    rows: int
    line: int
    width: int
    separator: str
    cells: list[str]
    above: list[str]  # The row before it.


def shape_of_cell(cell: str) -> Shape:
    return next((shape for shape, pattern in _SHAPES.items() if pattern.fullmatch(cell)), Shape.TEXT)


def shape_of_column(cells: Sequence[str]) -> Shape | None:
    """The shape of most of a column's values, so that a mistyped one is refused by its line. None if it has none."""
    values = list(dict.fromkeys(cells))
    sample = [cell for cell in values[:: len(values) // _CELLS_SAMPLED + 1] if not is_unanswered(cell)]
    counts = Counter(map(shape_of_cell, sample))
    if Shape.MOMENT in counts:  # Some programs write midnight as a date alone.
        counts[Shape.MOMENT] += counts.pop(Shape.DATE, 0)
    return max(Shape, key=lambda shape: counts[shape]) if sample else None


def read_by_values(path: Path) -> Table:
    """Every column of a table of dated rows, under its heading. A heading's second use is numbered, as 'Cost #2'.

    The header is the line of words that has the most dated rows below it. Remarks between rows are passed over.
    """
    text, header = _find_table(path)
    limits.TABLE_CELLS.check(text.count("\n") * len(header.cells), path)
    rows = _without_remarks(split_rows(path, text, header.separator), header.line)
    title, lines, cells = read_body(path, rows, header.separator, header.line, header.cells, range(len(header.cells)))
    headings = header.cells
    if _is_row_of_units(header, [column[0] for column in cells.values()]):
        headings = [f"{name} {unit}".strip() for name, unit in zip(header.above, header.cells)]
        title.pop()
    columns, spelt, uses = {}, {}, Counter[str]()
    for place, heading in enumerate(headings):
        name = " ".join(heading.split()) or f"column {place + 1}"
        uses[name] += 1
        key = name if uses[name] == 1 else f"{name} #{uses[name]}"
        if heading or any(cells[place]):
            columns[key], spelt[key] = cells[place], name
    return Table(path, columns, lines, spelt, header.separator, header=headings, title=title)


def _without_remarks(rows: Iterable[tuple[int, list[str]]], header_line: int) -> Iterator[tuple[int, list[str]]]:
    for line, row in rows:
        is_alone = not any(map(str.strip, row[1:]))
        if line <= header_line or not (is_alone and _REMARK.fullmatch(row[0]) and shape_of_cell(row[0]) is Shape.TEXT):
            yield line, row


def _is_row_of_units(header: _Header, first_row: Sequence[str]) -> bool:
    """Whether the line that was found is the header's second, in which the dates have no name."""
    dated = [place for place, cell in enumerate(first_row) if shape_of_cell(cell) in (Shape.MOMENT, Shape.DATE)]
    if not dated or len(header.above) != len(header.cells) or not all(header.above):
        return False
    return bool(_UNDER_A_DATE.fullmatch(header.cells[dated[0]]))


def _find_table(path: Path) -> tuple[str, _Header]:
    """The text of the file, or of the one sheet that has dated rows, and its header."""
    texts, separators = read_sheets(path)
    if not any(text.strip(f"{SEPARATORS} \n") for text in texts.values()):
        raise InputError(f"{path}: the file is empty. Export it again.")
    found = {}
    for name, text in texts.items():
        headers = [header for mark in separators for header in _headers(text, mark)]
        if headers:
            found[name] = max(headers)
    if not found:
        raise InputError(f"{path}: no line names the columns. Start the table with a header such as: start,kWh")
    rivals = [name for name, header in found.items() if header.dated_rows]
    if len(rivals) > 1:
        raise several_sheets(path, rivals)
    best = max(found, key=lambda name: found[name])
    return texts[best], found[best]


def _headers(text: str, separator: str) -> list[_Header]:
    """Each early line that has several cells, and neither a date nor a number."""
    headers: list[_Header] = []
    above: list[str] = []
    for line, content in enumerate(text[:100_000].split("\n")[:_LINES_SEARCHED], start=1):
        row = [cell.strip() for cell in next(csv.reader([content], delimiter=separator, skipinitialspace=True))]
        shapes = {shape_of_cell(cell) for cell in row if cell}
        if len(row) < 2 or not shapes or (headers and row == headers[-1].cells):
            continue
        is_dated = bool(shapes & {Shape.MOMENT, Shape.DATE})
        is_remark = headers and headers[-1].dated_rows and not any(row[1:])
        if not is_dated and Shape.NUMBER not in shapes and not is_remark:
            headers.append(_Header(0, 0, line, len(row), separator, row, above))
        elif headers:
            last = headers[-1]
            is_reading = is_dated and any(_is_amount(cell) for cell in row)
            headers[-1] = last._replace(dated_rows=last.dated_rows + is_reading, rows=last.rows + 1)
        above = row
    return headers


def _is_amount(cell: str) -> bool:
    """Whether a cell is a number, perhaps with its unit."""
    return shape_of_cell(cell.rstrip("kKMWwHh ")) is Shape.NUMBER
