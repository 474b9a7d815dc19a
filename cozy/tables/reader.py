"""Finding the header and the rows of a file."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cozy import limits
from cozy.errors import InputError, listing
from cozy.files import decode, read_bytes
from cozy.tables.headings import Headings, Spellings, both_mean
from cozy.tables.table import Table
from cozy.tables.workbook import is_workbook, sheets_as_text

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30


class _Header(NamedTuple):
    named: int  # How many of the wanted columns.
    separator: str
    line: int
    cells: list[str]


def read_table(
    path: Path,
    columns: Spellings,
    required: Sequence[str] = (),
    also: Callable[[str], bool] | None = None,
    *,
    best_of: Spellings | None = None,
    keep_others: bool = False,
) -> Table:
    """Read a table with a header.

    `columns` maps each wanted column to its other spellings. A heading that is only close to one of them is refused.
    `best_of` has spellings in order of preference: of several in one table, the earliest is read.
    Other columns are skipped, or with `keep_others` are the table's `others`.
    Where headings cannot be listed beforehand, `also` tells the wanted ones, and every column is kept, by its heading.
    """
    known = Headings(columns, best_of or {})

    def wanted(heading: str) -> str | None:
        return heading if also and also(heading) else known.column(heading)

    text, (_, separator, header_line, header) = _find_table(path, wanted)
    where = f"{path}, line {header_line}"
    if also:
        places = _every_place(header, wanted, where)
    else:
        places = known.places(header, where)
        for name in columns:
            if name not in places:
                _refuse_near_miss(known, name, header, where)
    missing = [name for name in required if name not in places]
    if missing or (columns and not places and not also):
        usual = required or list(columns)
        raise InputError(
            f"{where}: no column named {listing(missing or usual)}; found {listing(header)}. "
            f"Start the table with a header such as: {','.join(usual)}"
        )

    if not header:
        raise InputError(f"{path}: the file is empty. Export it again.")

    others = [place for place, cell in enumerate(header) if keep_others and cell and place not in places.values()]
    limits.TABLE_CELLS.check(text.count("\n") * (len(places) + len(others)), path)
    cells: dict[int, list[str]] = {place: [] for place in (*places.values(), *others)}
    lines, title = [], []
    width = max(place for place, cell in enumerate(header) if cell) + 1
    for line, row in split_rows(path, text, separator):
        if line < header_line:
            title.append(" ".join(row).strip())
        if line <= header_line or (row[0].strip() == header[0] and [cell.strip() for cell in row] == header):
            continue
        if any(cell.strip() for cell in row[len(header) :]) or (len(row) == 1 and width > 1):
            raise InputError(
                f"{path}, line {line}: the header has {width} cells but this row has {len(row)}. "
                f"Separate cells with {separator!r}, quote any that contain it, and delete notes below the table."
            )
        lines.append(line)
        for place, column in cells.items():
            column.append(sys.intern(row[place].strip()) if place < len(row) else "")
    if not lines:
        raise InputError(f"{path}: there are no rows below the header on line {header_line}. Add some.")
    return Table(
        path,
        {name: cells[place] for name, place in places.items()},
        lines,
        {name: header[place] for name, place in places.items()},
        separator,
        header=header,
        title=title,
        others=[(header[place], cells[place]) for place in others],
    )


def _every_place(header: Sequence[str], wanted: Callable[[str], str | None], where: str) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        name = wanted(cell) or cell
        if name and places.setdefault(name, place) != place:
            raise both_mean(where, header[places[name]], cell, name)
    return places


def _refuse_near_miss(known: Headings, name: str, header: Sequence[str], where: str) -> None:
    for heading in header:
        if not known.column(heading) and known.near_miss(heading, name):
            raise InputError(
                f"{where}: the heading '{heading}' is close to '{name}'. If it means that, write '{name}'. "
                "If not, give it a different heading or delete the column."
            )


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line numbers and cells of a table without a header, whose rows may differ in length."""
    data = read_bytes(path)
    if is_workbook(data):
        sheets = {name: text for name, text in sheets_as_text(data, path).items() if text.strip(",\n")}
        if len(sheets) > 1:
            raise _several_sheets(path, sheets)
        text = "".join(sheets.values())
    else:
        text = decode(data, path)
    # A title may hold any mark, so the last row tells. Commas come last, as they may also be inside cells.
    last = text.rstrip(_SEPARATORS + " \n").rpartition("\n")[2]
    separator = next((mark for mark in ";\t|" if mark in last), ",")
    return ((line, [cell.strip() for cell in row]) for line, row in split_rows(path, text, separator))


def split_rows(path: object, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line numbers and cells of the rows that are not blank."""
    reader = csv.reader(_lines(path, text), delimiter=separator, skipinitialspace=True)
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


def _lines(path: object, text: str) -> Iterator[str]:
    """One at a time: `StringIO` would copy the text at four bytes a character."""
    for found in re.finditer(r".*\n|.+", text):
        limits.LINE_LETTERS.check(found.end() - found.start(), path)
        yield found[0]


def _several_sheets(path: Path, names: Iterable[str]) -> InputError:
    return InputError(f"{path}: the sheets {listing(names)} could each be the table. Save one in a file of its own.")


def _find_table(path: Path, wanted: Callable[[str], str | None]) -> tuple[str, _Header]:
    """The text of the file, or of the one sheet that has the wanted columns, and its header."""
    data = read_bytes(path)
    if not is_workbook(data):
        text = decode(data, path)
        return text, _find_header(text, wanted, _SEPARATORS)
    sheets = {name: (text, _find_header(text, wanted, ",")) for name, text in sheets_as_text(data, path).items()}
    best = max(sheets.values(), key=lambda sheet: sheet[1].named)
    rivals = [name for name, (_, header) in sheets.items() if header.named >= min(max(best[1].named, 1), 2)]
    if len(rivals) > 1:
        raise _several_sheets(path, rivals)
    return best


def _find_header(text: str, wanted: Callable[[str], str | None], separators: str) -> _Header:
    """The early line that names most of the wanted columns; of several, the one with most words for cells."""
    best, most = _Header(0, ",", 1, []), (-1, 0)
    for line, content in enumerate(text[:100_000].split("\n")[:_HEADER_WITHIN_LINES], start=1):
        for separator in separators:
            row = [cell.strip() for cell in next(csv.reader([content], delimiter=separator, skipinitialspace=True))]
            named = len({wanted(cell) for cell in row} - {None})
            merit = (named, named and sum(cell[:1].isalpha() for cell in row))
            if merit > most and any(row):
                best, most = _Header(named, separator, line, row), merit
    return best
