"""Which rows of a meter table belong together, by what their cells of text say."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cozy.advisor.importing.hints import Hints, find_name
from cozy.advisor.importing.labels import (
    KINDS,
    NET,
    OTHER,
    PLAIN,
    UNKNOWN,
    USE,
    WHOLE_HOME,
    Label,
    channel_name,
    may_be_generation,
    names_gas,
    read_label,
)
from cozy.advisor.importing.periods import Rows
from cozy.advisor.store import EXPORT, METER, SOLAR
from cozy.base.errors import InputError, listing
from cozy.base.tables import Table
from cozy.base.tables.by_values import Shape, shape_of_column
from cozy.base.tables.headings import Headings, spellings

_NAMED = Headings(
    {
        "device": spellings("device name, appliance, appliance name, circuit, circuit name"),
        "device_type": ("category",),
        "source": spellings("channel, entity id, entity, statistic id, sensor, type, kind"),
        "name": (),
    },
    {},
)
_TARIFF = re.compile(r"tarif|plan|product|rate(?!.*type)", re.IGNORECASE)
_MOST_LABELS = 200  # A column with more holds remarks.
_NOTHING = Label(PLAIN, None, False, False, "")


class Group(NamedTuple):
    """Rows that have the same labels."""

    rows: Rows
    said: Label  # What their labels say together.
    name: str  # The most telling of those, as the file writes it.


def group_rows(table: Table, hints: Hints) -> list[Group]:
    """The groups of a table that has no columns of times or units."""
    if hints.rows:
        return _named_groups(table, hints.rows)
    columns = _device_columns(table)
    for name, cells in table.columns.items():
        if name not in columns and shape_of_column(cells) is Shape.TEXT and (labels := _labels(table, name, hints)):
            columns[name] = labels
    if not columns:
        return [Group(np.arange(len(table)), _NOTHING, "")]
    by_cells = defaultdict(list)
    for row, cells in enumerate(zip(*map(table.texts, columns))):
        by_cells[cells].append(row)
    groups: dict[Label, tuple[list[int], str]] = {}
    for cells, rows in by_cells.items():
        said, name = _together([labels[cell] for labels, cell in zip(columns.values(), cells)], cells)
        groups.setdefault(said, ([], name))[0].extend(rows)  # 'Actual' and 'Estimated' are one.
    return [Group(np.sort(rows), said, name) for said, (rows, name) in groups.items()]


def refuse_mixed_rows(table: Table, rows: Rows, times: Sequence[object]) -> None:
    """Ask about rows that share their times, where a column with unknown labels tells them apart."""
    distinct = len({times[row] for row in rows})
    if distinct > 0.75 * len(rows):
        return
    for name, cells in table.columns.items():
        if len({(times[row], cells[row]) for row in rows}) < 1.3 * distinct:
            continue
        labels = dict.fromkeys(cells[row] for row in rows)
        is_id = all(len(label) > 5 and label.isdigit() for label in labels)
        if len(labels) <= _MOST_LABELS and (is_id or shape_of_column(list(labels)) is Shape.TEXT):
            raise _ask(table, name, {label: _NOTHING._replace(meaning=UNKNOWN) for label in labels})
        raise InputError(
            f"{table.path}: many rows have the same time, and differ in '{name}' ({listing(labels, 3)}). "
            "If that is a time, write it like 09:30 and name it with --start. If it names meters, choose with --rows."
        )


def _ask(table: Table, column: str, labels: Mapping[str, Label]) -> InputError:
    unknown = [f"'{cell}'" for cell, label in labels.items() if label.meaning == UNKNOWN]
    flags = [f'--rows "{cell}={label.suggestion}"' for cell, label in labels.items() if cell and label.meaning != OTHER]
    return InputError(
        f"{table.path}: cozy does not know what {listing(unknown)} means in '{column}'. "
        f"Name the rows to read, each with meter, export, solar or a device's name: {' '.join(flags[:12])}"
    )


def _named_groups(table: Table, channels: Mapping[str, str]) -> list[Group]:
    columns = {name: dict.fromkeys(cells) for name, cells in table.columns.items()}
    holders = {
        cell: name
        for name, cells in reversed(columns.items())
        if len(cells) <= _MOST_LABELS
        for cell in cells
        if cell and (cell in channels or shape_of_column([cell]) is Shape.TEXT)
    }
    groups: list[Group] = []
    for label, channel in channels.items():
        cell = find_name(table.path, "--rows", label, holders)
        rows = np.flatnonzero(np.array(table.texts(holders[cell])) == cell)
        if any(np.isin(rows, group.rows).any() for group in groups):
            raise InputError(f"{table.path}: --rows names the rows of '{cell}' twice. Give labels of one column.")
        groups.append(Group(rows, read_label(cell)._replace(meaning=channel, part=cell), cell))
    return groups


def _device_columns(table: Table) -> dict[str, dict[str, Label]]:
    """The column whose heading says that it names devices, which may then be called anything, and their types."""
    named = {_NAMED.column(name): name for name, cells in table.columns.items() if any(cells)}
    column = named.get("device") or (named.get("name") if "device_type" in named else None)
    if not column and "device_type" in named and len(set(table.texts(named["device_type"]))) > 1:
        column = named.pop("device_type")
    if not column:
        return {}
    names, types = table.texts(column), table.texts(named.get("device_type", ""))
    for row in range(len(table)):
        if not names[row] and not types[row]:
            raise table.error(row, "this row names no device, but others do. Name one, or 'meter'.")
    is_serial = len(set(names)) == 1 and not re.search(r"[^\W\d]{3}", names[0])
    labels = {column: {cell: _NOTHING if is_serial else _device(cell) for cell in set(names)}}
    if "device_type" in named:
        labels[named["device_type"]] = {cell: _device(cell) for cell in set(types)}
    return labels


def _device(cell: str) -> Label:
    name = channel_name(cell)
    meaning = read_label(cell).meaning
    if names_gas(cell):
        return _NOTHING._replace(meaning=OTHER)
    if not name or (meaning in WHOLE_HOME and not name.isdigit()):
        return _NOTHING._replace(meaning=meaning)
    return _NOTHING._replace(meaning=name)


def _labels(table: Table, column: str, hints: Hints) -> dict[str, Label] | None:
    """What each cell of a column says, if any says something of the readings."""
    cells = dict.fromkeys(table.texts(column))
    is_source = _NAMED.column(column) in ("source", "device_type")
    if len(cells) > _MOST_LABELS or (not is_source and read_label(column).meaning == OTHER):
        return None
    if len(cells) == 1 and _TARIFF.search(column):  # A tariff may be called 'Solar'.
        return None
    labels = {}
    for cell in cells:
        label = read_label(cell)
        is_commodity = names_gas(cell) or re.search("water|reactive|kvar", cell, re.IGNORECASE)
        if (label.is_device and not is_source) or (label.meaning == OTHER and not is_commodity):
            label = label._replace(meaning=UNKNOWN)
        if label.meaning == UNKNOWN and is_source and hints.unknown_as_devices:
            label = _device(cell)
        labels[cell] = label
    meanings = {label.meaning for label in labels.values()}
    may_be_sent = is_source and any(may_be_generation(cell) for cell in cells if labels[cell].meaning == UNKNOWN)
    if UNKNOWN in meanings and (may_be_sent or meanings - {UNKNOWN, PLAIN, OTHER}):
        raise _ask(table, column, labels)
    labels = {cell: _NOTHING if label.meaning == UNKNOWN else label for cell, label in labels.items()}
    return labels if set(labels.values()) != {_NOTHING} else None


def _together(labels: Sequence[Label], cells: Sequence[str]) -> tuple[Label, str]:
    """What a row's labels say together, and the one that says most."""

    def vagueness(place: int) -> int:
        order = [(OTHER,), KINDS, (EXPORT,), (SOLAR,), (), (METER, NET), (USE,), (PLAIN,)]
        return next((rank for rank, each in enumerate(order) if labels[place].meaning in each), order.index(()))

    place = min(range(len(labels)), key=vagueness)
    meaning = labels[place].meaning
    parts = [label.part for label in labels if label.part]
    if meaning in KINDS:
        parts = [label.meaning for label in labels]
    said = Label(
        meaning,
        next((label.unit for label in labels if label.unit), None),
        any(label.is_register for label in labels),
        any(label.is_interval for label in labels),
        " ".join(parts),
    )
    return said, cells[place]
