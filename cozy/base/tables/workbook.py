"""Excel workbooks, turned into the comma-separated text that the table reader takes."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path

from python_calamine import CalamineError, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.files import ZIP_ERRORS, open_zip, read_member, refuse_entities

_DAY_ZERO = datetime(1899, 12, 31)  # A spreadsheet holds 24:00 as its first day.
_CELL = re.compile(rb"[<:]c[\s/>]")
_FILLED_CELL = re.compile(rb'[<:]c\s(?:[^<>]*\s)?r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_UNCALCULATED = re.compile(
    rb"""[<:]c\s (?![^<>]*\bt="[^n]) (?:[^<>]*\s)? r="(\w+)" [^<>]*>\s*  # A cell of the numeric type,
    <(?:\w+:)?f\b [^<>]* (?:/>|>[^<]*</(?:\w+:)?f>)  # with a formula,
    (?!\s*<(?:\w+:)?v\b[^<>/]*>[^<])  # and no value.""",
    re.VERBOSE,
)
# Excel's own formats for a date without a time of day, or a custom one that has days or years but no hours.
_DATE_ONLY_FORMAT = re.compile(rb'numFmtId="1[4-7]"|formatCode="(?=[^"]*(?:dd|yy))[^"h]*"', re.IGNORECASE)


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def sheets_as_text(data: bytes, path: Path) -> dict[str, str]:
    """Each visible sheet by its name, with a line for each row."""
    sheets = {}
    try:
        unpacked = _unpack(data, path)
        has_date_only_format = bool(_DATE_ONLY_FORMAT.search(unpacked))
        with load_workbook(io.BytesIO(unpacked)) as book:
            for each in book.sheets_metadata:
                if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
                    sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
                    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                    sheets[each.name] = _as_text(rows, has_date_only_format)
    except (CalamineError, KeyError, OSError, *ZIP_ERRORS):
        raise InputError(
            f"{path}: this is not a workbook that cozy can read. Unpack it if it is a zip file, "
            "or save it again as .xlsx or CSV."
        ) from None
    return sheets or {"": ""}


def _unpack(data: bytes, path: Path) -> bytes:
    """The workbook without compression, once it has passed the checks that calamine does not make."""
    unpacked = io.BytesIO()
    with open_zip(data, path, limits.FILE_BYTES) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        archive.getinfo("xl/workbook.xml")  # calamine reads other formats too, which these checks do not cover.
        for member in archive.infolist():
            content = read_member(archive, member)
            refuse_entities(content, path)
            limits.WORKBOOK_CELLS.check(_cell_count(content), path)
            if formula := _UNCALCULATED.search(content):  # calamine would read it as a blank.
                raise InputError(
                    f"{path}, cell {formula[1].decode()}: this formula has no saved value. "
                    "Open the workbook in a spreadsheet and save it."
                )
            copy.writestr(member.filename, content)
    return unpacked.getvalue()


def _cell_count(sheet_xml: bytes) -> int:
    """The number of cells that a sheet lists or, if that is more, of those in the rectangle that calamine allocates."""
    last_column, last_row = b"", 0
    for cell in _FILLED_CELL.finditer(sheet_xml):
        last_column, last_row = max(last_column, cell[1].rjust(3, b"@")), max(last_row, int(cell[2]))
    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last_column)))
    return max(columns * last_row, sum(1 for _ in _CELL.finditer(sheet_xml)))


def _as_text(rows: Sequence[Sequence[object]], has_date_only_format: bool) -> str:
    """calamine gives midnight as a date. That is kept only in a column that can be one of dates without times."""
    with_clock = [
        not has_date_only_format or any(isinstance(cell, datetime) for cell in column) for column in zip(*rows)
    ]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row, with_clock) for row in rows)
    return text.getvalue()


def _cell_text(value: object, with_clock: bool) -> str:
    if isinstance(value, time):
        value = datetime.combine(_DAY_ZERO, value)
    elif type(value) is date:
        value = datetime.combine(value, time())
    if isinstance(value, datetime) and value <= _DAY_ZERO + timedelta(days=1):
        value -= _DAY_ZERO
    # Times are held as fractions of a day, so 09:00 may come back as 08:59:59.999.
    match value:
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            clock = f"{minutes // 60:02}:{minutes % 60:02}"
            return f"{clock}:{seconds:02}" if seconds else clock
        case datetime():
            return (value + timedelta(seconds=0.5)).strftime("%Y-%m-%d %H:%M:%S" if with_clock else "%Y-%m-%d")
        case float():
            return f"{value:.15g}"
        case CellError():
            return value.value
    return " ".join(str(value).splitlines())
