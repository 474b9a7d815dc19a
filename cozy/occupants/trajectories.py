"""Reading who stays where and when, from any of three formats, into one set of arrays."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cozy import limits
from cozy.errors import InputError, counted, listing
from cozy.files import find_in
from cozy.tables import Table, read_rows, read_table

_COLUMNS = {
    "person": ("person_id", "occupant"),
    "zone": ("room", "space"),
    "space_id": (),
    "start": ("start_date_time", "start_time", "from"),
    "end": ("end_date_time", "end_time", "to", "until"),
}
_ENDS = (".txt", ".csv", ".xlsx")
_SAMPLE_LASTS = np.timedelta64(30, "m")


@dataclass(frozen=True)
class Trajectories:
    """Stays [start, end) in file order. `person` and `place` index `people` and `places`."""

    source: str
    people: tuple[str, ...]
    places: tuple[str, ...]
    person: NDArray[np.intp]
    place: NDArray[np.intp]
    start: NDArray[np.datetime64]
    end: NDArray[np.datetime64]
    first_person_at: tuple[str, ...]  # The file and line that first name each person, for error messages.
    first_place_at: tuple[str, ...]
    places_are_spaces: bool  # SmartSPEC's space ids are never zone names, even where they look alike.
    notes: tuple[str, ...]

    @property
    def covered(self) -> tuple[date, date]:
        last = self.end.max() - np.timedelta64(1, "s")
        return self.start.min().astype("datetime64[D]").item(), last.astype("datetime64[D]").item()


def read_trajectories(path: Path) -> Trajectories:
    if not path.is_dir():
        return _read_stays(path)
    months = [find_in(path, *(f"{zero}{month}{end}" for zero in ("", "0") for end in _ENDS)) for month in range(1, 13)]
    if files := [file for file in months if file]:
        return _read_months(path, files)
    if file := find_in(path, "data.csv", "data.xlsx"):
        return _read_stays(file)
    raise InputError(
        f"{path}: this folder has none of 1.txt to 12.txt, and no data.csv. Give such a folder, or a table."
    )


def _read_stays(path: Path) -> Trajectories:
    """SmartSPEC's data.csv or a plain table. The event decides nothing: only the space does."""
    table = read_table(path, _COLUMNS, required=("person", "start", "end"))
    column = "zone" if "zone" in table.columns else "space_id"
    if column not in table.columns:
        raise InputError(
            f"{path}: no column named zone (or SmartSPEC's SpaceID). Use the header person,zone,start,end."
        )
    start, end = table.times("start", "end")
    return _assemble(path, [(table, table.names("person"), table.names(column))], start, end, column == "space_id")


def _read_months(folder: Path, files: Sequence[Path]) -> Trajectories:
    """Co-zyBench's samples, `zone;time;person,person,`, each of which holds for half an hour."""
    parts, starts, earlier = [], [], 0
    for file in files:
        cells: dict[str, list[str]] = {"zone": [], "time": [], "person": []}
        lines: list[int] = []
        for index, (line, row) in enumerate(read_rows(file)):
            if not lines and index < 5 and not _is_sample(row):
                continue  # A title or a header.
            if len(row) < 3:
                raise InputError(f"{file}, line {line}: expected zone;time;people, as in 1;2020-01-06 09:30:00;2,8,")
            for person in filter(None, map(str.strip, ",".join(row[2:]).split(","))):
                lines.append(line)
                for name, cell in zip(cells, (row[0], row[1], person)):
                    cells[name].append(sys.intern(cell))
            limits.TABLE_CELLS.check(len(cells) * (earlier + len(lines)), folder)
        if lines:
            table = Table(file, cells, lines)
            parts.append((table, table.names("person"), table.names("zone")))
            starts.append(table.times("time")[0])
            earlier += len(lines)
    if not parts:
        raise InputError(
            f"{folder}: {listing(file.name for file in files)} hold no rows. Give files with people in them."
        )
    start = np.concatenate(starts)
    found = _assemble(folder, parts, start, start + _SAMPLE_LASTS, places_are_spaces=False)
    gaps = np.diff(np.unique(start))
    if len(gaps) > 3 and gaps.min() > _SAMPLE_LASTS:
        note = (
            f"No two samples in {folder.name} are half an hour apart, yet each holds only that long: "
            "people are absent between them."
        )
        return replace(found, notes=(*found.notes, note))
    return found


def _is_sample(row: Sequence[str]) -> bool:
    """Whether a row is meant as data, even if it is not whole. A title may begin with a year."""
    return bool(re.match(r"\d+($|[;\t|])", row[0]) or (len(row) > 2 and re.search(r"\d:\d\d", row[1])))


def _assemble(
    source: Path,
    parts: Sequence[tuple[Table, list[str], list[str]]],
    start: NDArray[np.datetime64],
    end: NDArray[np.datetime64],
    places_are_spaces: bool,
) -> Trajectories:
    people, person, first_person_at = _indexed([(table, names) for table, names, _ in parts])
    places, place, first_place_at = _indexed([(table, names) for table, _, names in parts])
    limits.PEOPLE.check(len(people), source)
    keep = end > start
    if not keep.any():
        raise InputError(
            f"{source}: no row ends after it starts. Check that the start and end columns are not swapped."
        )
    person, place, start, end = person[keep], place[keep], start[keep], end[keep]

    repeats, overlaps = _count_oddities(person, place, start.astype(np.int64), end.astype(np.int64))
    oddities = (
        (int((~keep).sum()), "dropped for not ending after its start"),
        (repeats, "listed twice"),
        (overlaps, "overlapping another of the same person (the later row wins)"),
    )
    found = "; ".join(f"{number:,} {what}" for number, what in oddities if number)
    notes = (f"Of {counted(len(keep), 'stay')} in {source.name}: {found}.",) if found else ()
    return Trajectories(
        str(source),
        people,
        places,
        person,
        place,
        start,
        end,
        first_person_at,
        first_place_at,
        places_are_spaces,
        notes,
    )


def _indexed(parts: Sequence[tuple[Table, list[str]]]) -> tuple[tuple[str, ...], NDArray[np.intp], tuple[str, ...]]:
    """The distinct names whatever their case, each row's index among them, and where each first stands."""
    index: dict[str, int] = {}
    names: list[str] = []
    first_at, rows = [], []
    for table, column in parts:
        for line, name in zip(table.lines, column):
            rows.append(number := index.setdefault(name.casefold(), len(names)))
            if number == len(names):
                names.append(name)
                first_at.append(f"{table.path}, line {line}")
    return tuple(names), np.array(rows, dtype=np.intp), tuple(first_at)


def _count_oddities(
    person: NDArray[np.intp], place: NDArray[np.intp], start: NDArray[np.int64], end: NDArray[np.int64]
) -> tuple[int, int]:
    # Moving each person to their own stretch of time lets one running maximum serve for all.
    shift = person * (end.max() - start.min() + 1)
    stays = np.column_stack([start + shift, end + shift, place])
    stays = stays[np.lexsort(stays.T[::-1])]
    repeated = (stays[1:] == stays[:-1]).all(axis=1)
    overlapping = stays[1:, 0] < np.maximum.accumulate(stays[:, 1])[:-1]
    return int(repeated.sum()), int((overlapping & ~repeated).sum())
