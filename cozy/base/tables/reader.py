"""Finding the header and the rows of a file."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cozy.base import limits
from cozy.base.errors import InputError, listing
from cozy.base.files import decode, read_bytes
from cozy.base.tables.headings import Headings, Spellings
from cozy.base.tables.table import Table
from cozy.base.tables.workbook import is_workbook, sheets_as_text

SEPARATORS = ",;\t|"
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
    *,
    best_of: Spellings | None = None,
    keep_others: bool = False,
) -> Table:
    """Read a table with a header.

    `columns` maps each wanted column to its other spellings. A heading that is only close to one of them is refused.
    `best_of` has spellings in order of preference: of several in one table, the earliest is read.
    Other columns are skipped, or with `keep_others` are the table's `others`.
    """
    known = Headings(columns, best_of or {})
    text, (_, separator, header_line, header) = _find_table(path, known.column)
    where = f"{path}, line {header_line}"
    places = known.places(header, where)
    for name in columns:
        if name not in places:
            _refuse_near_miss(known, name, header, where)
    missing = [name for name in required if name not in places]
    if missing or (columns and not places):
        usual = required or list(columns)
        raise InputError(
            f"{where}: no column named {listing(missing or usual)}; found {listing(header)}. "
            f"Start the table with a header such as: {','.join(usual)}"
        )

    if not header:
        raise InputError(f"{path}: the file is empty. Export it again.")

    others = [place for place, cell in enumerate(header) if keep_others and cell and place not in places.values()]
    limits.TABLE_CELLS.check(text.count("\n") * (len(places) + len(others)), path)
    rows = split_rows(path, text, separator)
    title, lines, cells = read_body(path, rows, separator, header_line, header, [*places.values(), *others])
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


def read_body(
    path: Path,
    rows: Iterable[tuple[int, list[str]]],
    separator: str,
    header_line: int,
    header: list[str],
    places: Iterable[int],
) -> tuple[list[str], list[int], dict[int, list[str]]]:
    """The lines of the title, the line of each row below the header, and those rows' cells at some places."""
    cells: dict[int, list[str]] = {place: [] for place in places}
    lines, title = [], []
    width = max(place for place, cell in enumerate(header) if cell) + 1
    for line, row in rows:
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
    return title, lines, cells


def _refuse_near_miss(known: Headings, name: str, header: Sequence[str], where: str) -> None:
    for heading in header:
        if not known.column(heading) and known.near_miss(heading, name):
            raise InputError(
                f"{where}: the heading '{heading}' is close to '{name}'. If it means that, write '{name}'. "
                "If not, give it a different heading or delete the column."
            )


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line numbers and cells of a table without a header, whose rows may differ in length."""
    sheets = {name: text for name, text in read_sheets(path)[0].items() if text.strip(",\n")}
    if len(sheets) > 1:
        raise several_sheets(path, sheets)
    text = "".join(sheets.values())
    # A title may hold any character, so the last row decides. A comma is the last choice, as cells may contain one.
    last = text.rstrip(SEPARATORS + " \n").rpartition("\n")[2]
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
    """The lines of a text, each checked against the limit on its length."""
    for found in re.finditer(r".*\n|.+", text):
        limits.LINE_LETTERS.check(found.end() - found.start(), path)
        yield found[0]


def read_sheets(path: Path) -> tuple[dict[str, str], str]:
    """The text of each sheet by its name, and the separators that it may use. A text file is one unnamed sheet."""
    data = read_bytes(path)
    if is_workbook(data):
        return sheets_as_text(data, path), ","
    return {"": decode(data, path)}, SEPARATORS


def several_sheets(path: Path, names: Iterable[str]) -> InputError:
    return InputError(f"{path}: the sheets {listing(names)} could each be the table. Save one in a file of its own.")


def _find_table(path: Path, wanted: Callable[[str], str | None]) -> tuple[str, _Header]:
    """The text of the file, or of the one sheet that has the wanted columns, and its header."""
    texts, separators = read_sheets(path)
    sheets = {name: (text, _find_header(text, wanted, separators)) for name, text in texts.items()}
    best = max(sheets.values(), key=lambda sheet: sheet[1].named)
    rivals = [name for name, (_, header) in sheets.items() if header.named >= min(max(best[1].named, 1), 2)]
    if len(rivals) > 1:
        raise several_sheets(path, rivals)
    return best


def _find_header(text: str, wanted: Callable[[str], str | None], separators: str) -> _Header:
    """The early line that names most of the wanted columns. A tie goes to the one with most cells of text."""
    best, most = _Header(0, ",", 1, []), (-1, 0)
    for line, content in enumerate(text[:100_000].split("\n")[:_HEADER_WITHIN_LINES], start=1):
        for separator in separators:
            row = [cell.strip() for cell in next(csv.reader([content], delimiter=separator, skipinitialspace=True))]
            named = len({wanted(cell) for cell in row} - {None})
            rank = (named, named and sum(cell[:1].isalpha() for cell in row))
            if rank > most and any(row):
                best, most = _Header(named, separator, line, row), rank
    return best
