"""Excel workbooks, turned into the comma-separated text that the table reader takes."""

import csv
import io
import re
import warnings
import zipfile
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.files import open_zip, read_member, refuse_entities

_CELL = re.compile(rb"[<:]c[\s/>]")
_DAY_ZERO = datetime(1899, 12, 31)  # A spreadsheet holds 24:00 as its first day.


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def sheets_as_text(data: bytes, path: Path) -> dict[str, str]:
    """Each visible sheet by its name, with a line for each row."""
    try:
        data = _unpacked(data, path)
        sheets = _cells(data, path, saved_values=False)
        if any(cell.data_type == "f" for rows in sheets.values() for row in rows for cell in row):
            formulas, sheets = sheets, _cells(data, path, saved_values=True)
            for name in sheets:
                _refuse_uncalculated(path, formulas[name], sheets[name])
    except InputError:
        raise
    except Exception:  # openpyxl lets through whatever the zip and XML parsers raise.
        raise InputError(
            f"{path}: this is not a workbook that cozy can read. Unpack it if it is a zip file, "
            "or save it again as .xlsx or CSV."
        ) from None
    return {name: _as_text(rows) for name, rows in sheets.items()} or {"": ""}


def _unpacked(data: bytes, path: Path) -> bytes:
    """The workbook without compression, once it is known to be within the limits. openpyxl has none of its own."""
    plain, cells = io.BytesIO(), 0
    with open_zip(data, path, limits.FILE_BYTES) as archive, zipfile.ZipFile(plain, "w") as copy:
        for member in archive.infolist():
            content = read_member(archive, member)
            refuse_entities(content, path)
            cells += sum(1 for _ in islice(_CELL.finditer(content), limits.WORKBOOK_CELLS.most + 1))
            limits.WORKBOOK_CELLS.check(cells, path)
            copy.writestr(member.filename, content)
    return plain.getvalue()


def _cells(data: bytes, path: Path, saved_values: bool) -> dict[str, list[Any]]:
    import openpyxl

    sheets: dict[str, list[Any]] = {}
    count = 0
    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=saved_values).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs state too small a size, which would cut rows off.
                sheets[sheet.title] = []
                for row in sheet.iter_rows():
                    count += len(row) or 1  # With the empty cells, which the file leaves out.
                    limits.WORKBOOK_CELLS.check(count, path)
                    sheets[sheet.title].append(row)
    return sheets


def _refuse_uncalculated(path: Path, formulas: list[Any], values: list[Any]) -> None:
    for row in zip(formulas, values):
        for formula, saved in zip(*row):
            if formula.data_type == "f" and saved.value is None and saved.data_type == "n":
                raise InputError(
                    f"{path}, cell {formula.coordinate}: this formula has no saved value. "
                    "Open the workbook in a spreadsheet and save it."
                )


def _as_text(rows: list[Any]) -> str:
    timed = {
        place
        for row in rows
        for place, cell in enumerate(row)
        if isinstance(cell.value, datetime) and (cell.value.time() != time() or "h" in cell.number_format.lower())
    }
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_shown(cell, place in timed) for place, cell in enumerate(row)] + [""] * (len(row) == 1 < width)
        for row in rows
    )
    return text.getvalue()


def _shown(cell: Any, with_clock: bool) -> str:
    value = cell.value
    if isinstance(value, time):
        value = datetime.combine(_DAY_ZERO, value)
    if isinstance(value, datetime) and value <= _DAY_ZERO + timedelta(days=1):
        value -= _DAY_ZERO
    # Times are held as fractions of a day, so 09:00 may come back as 08:59:59.999.
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
    if isinstance(value, datetime):
        return f"{value + timedelta(seconds=0.5):{'%Y-%m-%d %H:%M:%S' if with_clock else '%Y-%m-%d'}}"
    if type(value) in (int, float):
        return f"{value * 100:.15g}%" if "%" in cell.number_format else f"{value:.15g}"
    return "" if value is None else " ".join(str(value).splitlines())
