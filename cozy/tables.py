"""The one table reader. It takes delimited text as people save it, and refuses what is ambiguous."""

import csv
import io
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cozy.errors import InputError, listing
from cozy.files import read_text

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_WHOLE = re.compile(r"(\d+)([.,]0+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?")
_DATE_SPELLINGS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCK_SPELLINGS = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S", "T%H:%M")


@dataclass(frozen=True)
class Table:
    """Columns of text, and the line that each row came from. Its methods parse a column or say where it is wrong."""

    path: Path
    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]
    headings: Mapping[str, str] = field(default_factory=dict)  # As the file spells them.

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def texts(self, column: str) -> Sequence[str]:
        """A column as text; an absent one is blank."""
        return self.columns.get(column) or [""] * len(self)

    def names(self, column: str) -> list[str]:
        """A column of ids, none blank."""
        cells = self.texts(column)
        if "" in cells:
            raise self.error(cells.index(""), f"'{column}' is blank. Fill it in or delete the row.")
        tidy = {cell: identifier(cell) for cell in set(cells)}
        return [tidy[cell] for cell in cells]

    def choices(self, column: str, meanings: Mapping[str, T]) -> list[T | None]:
        """A column of words from a closed set, in any letter case; None where blank."""
        words = [identifier(cell).casefold() for cell in self.texts(column)]
        for row, word in enumerate(words):
            if word not in meanings and word not in _MISSING:
                raise self.error(row, f"'{column}' is '{self.texts(column)[row]}'. Write one of: {listing(meanings)}.")
        return [meanings.get(word) for word in words]

    def numbers(self, column: str, low: float = -np.inf, high: float = np.inf) -> NDArray[np.float64]:
        """A column of numbers with decimal points or commas; NaN where blank."""
        cells = self.texts(column)
        values = {}
        for cell in dict.fromkeys(cells):
            text = cell.casefold().replace("−", "-")
            if text in _MISSING:
                values[cell] = np.nan
            elif not _NUMBER.fullmatch(text):
                raise self.error(cells.index(cell), f"'{column}' is '{cell}'. Write a plain number, such as 21.5.")
            elif low <= (value := float(text.replace(",", "."))) <= high:
                values[cell] = value
            else:
                raise self.error(cells.index(cell), f"'{column}' is {cell}. It must be from {low:g} to {high:g}.")
        return np.array([values[cell] for cell in cells], dtype=np.float64)

    def times(self, *columns: str) -> list[NDArray[np.datetime64]]:
        """Columns of local dates with times. They share one spelling, so that day and month cannot swap midway."""
        distinct = list(dict.fromkeys(cell for column in columns for cell in self.texts(column)))
        if all(map(_ISO_TIME.fullmatch, distinct)):
            try:
                return [np.array(self.texts(column), dtype="datetime64[s]") for column in columns]
            except ValueError:
                pass  # An impossible date: the slower way below finds its line.

        readings = [_read_times(distinct, spelling) for spelling in _DATE_SPELLINGS]
        whole = [reading for reading in readings if len(reading) == len(distinct)]
        if not whole:
            cell = distinct[max(map(len, readings))]
            problem = (
                "is not a date and time spelt like the others. Write local time without a zone, as 2023-07-31 09:30."
            )
            raise self._cell_error(columns, cell, problem)
        for cell, first, last in zip(distinct, whole[0], whole[-1]):
            if first != last:
                problem = (
                    f"could be {first:%d %B} or {last:%d %B}. Write dates with the year first, as {first:%Y-%m-%d}."
                )
                raise self._cell_error(columns, cell, problem)
        value = dict(zip(distinct, whole[0]))
        return [np.array([value[cell] for cell in self.texts(column)], dtype="datetime64[s]") for column in columns]

    def _cell_error(self, columns: Sequence[str], cell: str, problem: str) -> InputError:
        column = next(column for column in columns if cell in self.texts(column))
        return self.error(self.texts(column).index(cell), f"{column} '{cell}' {problem}")


def identifier(text: str) -> str:
    """An id as a spreadsheet may have rewritten it: 7, 07 and 7.0 are one id."""
    whole = _WHOLE.fullmatch(text)
    return str(int(whole[1])) if whole else text


def read_table(path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str] = ()) -> Table:
    """Read a table with a header. `columns` maps each wanted column to its other spellings; the rest are skipped."""
    text = read_text(path)
    spellings = {_fold(spelling): name for name, others in columns.items() for spelling in (name, *others)}
    separator, header_line, header = _find_header(text, spellings)
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        name = _column(cell, spellings)
        if name and places.setdefault(name, place) != place:
            both = f"'{header[places[name]]}' and '{cell}'"
            raise InputError(f"{path}, line {header_line}: columns {both} both mean '{name}'. Rename one.")
    missing = [name for name in required if name not in places]
    if missing or not places:
        raise InputError(
            f"{path}, line {header_line}: no column named {listing(missing or columns)}; found {listing(header)}. "
            f"Start the table with a header such as: {','.join(required or columns)}"
        )

    cells: dict[str, list[str]] = {name: [] for name in places}
    lines = []
    width = max(place for place, cell in enumerate(header) if cell) + 1
    for line, row in _rows(path, text, separator):
        if line <= header_line or (row[0].strip() == header[0] and [cell.strip() for cell in row] == header):
            continue
        if any(cell.strip() for cell in row[len(header) :]) or (len(row) == 1 and width > 1):
            raise InputError(
                f"{path}, line {line}: the header has {width} cells but this row has {len(row)}. "
                f"Separate cells with {separator!r}, quote any that contain it, and delete notes below the table."
            )
        lines.append(line)
        for name, place in places.items():
            cells[name].append(sys.intern(row[place].strip()) if place < len(row) else "")
    if not lines:
        raise InputError(f"{path}: there are no rows below the header on line {header_line}. Add some.")
    return Table(path, cells, lines, {name: header[place] for name, place in places.items()})


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line numbers and cells of a table without a header, whose rows may differ in length."""
    text = read_text(path)
    separator = next((mark for mark in ";\t|" if mark in text), ",")
    return ((line, [cell.strip() for cell in row]) for line, row in _rows(path, text, separator))


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if reader.line_num > line and any(cell.count(separator) > 1 and "\n" in cell for cell in row):
                raise csv.Error("a quoted cell swallows the rows below it")
            if row and (row[0].strip() or "".join(row).strip()) and not row[0].lower().startswith("sep="):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a quotation mark that is not closed.") from None


def _find_header(text: str, spellings: Mapping[str, str]) -> tuple[str, int, list[str]]:
    """The separator, line number and cells of the early line that names most of the wanted columns."""
    best, most = (",", 1, list[str]()), -1
    for line, content in enumerate(islice(io.StringIO(text[:100_000]), _HEADER_WITHIN_LINES), start=1):
        for separator in _SEPARATORS:
            row = [cell.strip() for cell in next(csv.reader([content], delimiter=separator, skipinitialspace=True))]
            named = len({_column(cell, spellings) for cell in row} - {None})
            if named > most and any(row):
                best, most = (separator, line, row), named
    return best


def _column(heading: str, spellings: Mapping[str, str]) -> str | None:
    """The wanted column that a heading names, with or else without what it has in brackets."""
    return spellings.get(_fold(heading)) or spellings.get(_fold(re.sub(r"\(.*\)|\[.*\]", "", heading)))


def _fold(heading: str) -> str:
    """A heading without its case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _read_times(cells: Sequence[str], date_spelling: str) -> list[datetime]:
    """Read cells under one spelling of dates, up to the first that does not fit."""
    times = []
    for cell in cells:
        for clock_spelling in _CLOCK_SPELLINGS:
            try:
                times.append(datetime.strptime(cell, date_spelling + clock_spelling))
                break
            except ValueError:
                continue
        else:
            break
    return times
