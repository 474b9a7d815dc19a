"""Which columns and rows of a meter table hold electricity, and of which channel."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cozy.advisor.importing import stamps
from cozy.advisor.importing.labels import KINDS, KW_IN, KWH_IN, NET, OTHER, PLAIN, USE, Label, channel_name, read_label
from cozy.advisor.importing.periods import Rows
from cozy.advisor.store import EXPORT, METER, SOLAR
from cozy.errors import InputError, counted, listing
from cozy.tables import Table

COLUMNS = stamps.COLUMNS | {
    "unit": ["units", "uom", "unit of measure", "einheit", "eenheid", "unité", "unidad"],
    "type": ["read type", "reading type", "direction", "flow direction", "register", "commodity", "fuel"],
    "device": ["device name", "appliance", "appliance name", "circuit", "channel"],
    "device_type": ["category"],
}
_WHOLE_HOME = (PLAIN, USE, NET, METER, EXPORT, SOLAR)
_METER_ID = re.compile(r"meter\W*(number|no|id|serial)|cups|mpan|mprn", re.IGNORECASE)


class Found(NamedTuple):
    """One meter's numbers."""

    column: str
    rows: Rows
    label: Label


def names_electricity(heading: str) -> bool:
    label = read_label(heading)
    return label.meaning != OTHER and (bool(label.unit) or label.meaning in _WHOLE_HOME[1:])


def find_meters(table: Table, notes: list[str]) -> list[Found]:
    """The meters of a table, each with its channel (or NET) for a meaning."""
    labels = _value_columns(table, notes)
    found, foreign = [], []
    for (kind, device_type, device), rows in _groups(table).items():
        said = read_label(kind)
        if said.meaning == OTHER:
            foreign.append(f"{counted(len(rows), 'row')} of '{kind}'")
            continue
        name = _device(device_type, device)
        for column, label in labels.items():
            if not any(table.texts(column)[row] for row in rows):
                continue
            meaning = label.meaning
            if meaning in (PLAIN, USE):
                meaning = name or (meaning if said.meaning == PLAIN else said.meaning)
            elif name and name not in _WHOLE_HOME and meaning not in (SOLAR, EXPORT):
                meaning = name if meaning in _WHOLE_HOME else f"{name}_{meaning}"
            flags = (label.is_register or said.is_register, label.is_interval or said.is_interval, label.is_band)
            if meaning == OTHER:
                foreign.append(f"{counted(len(rows), 'row')} of '{device or device_type}'")
            else:
                found.append(Found(column, rows, Label(meaning, label.unit or said.unit, *flags)))
    if foreign:
        notes.append(f"Left out as not electricity used or made: {listing(foreign)}.")
    return _settle_whole_home(table, found, notes)


def _value_columns(table: Table, notes: list[str]) -> dict[str, Label]:
    numeric = {
        name: read_label(name)
        for name, cells in table.columns.items()
        if name not in COLUMNS and any(cells) and (names_electricity(name) or any(map(_is_number, set(cells))))
    }
    if sum(bool(re.match(r"\d\d?:\d\d", name)) for name in numeric) > 1:
        raise InputError(f"{table.path}: this has a column for each time of day. Export it with a row for each.")
    labels = {name: label for name, label in numeric.items() if label.meaning != OTHER}
    # Energy is better than power, and a column with neither a unit nor a telling name is the last resort.
    energy = {name: label for name, label in labels.items() if label.unit in KWH_IN}
    named = {name: label for name, label in labels.items() if not label.unit and label.meaning in _WHOLE_HOME[1:]}
    power = {name: label for name, label in labels.items() if label.unit in KW_IN}
    plain = {name: label for name, label in labels.items() if label.meaning == PLAIN}
    labels = energy or named or power or plain or labels
    for meaning in {label.meaning for label in labels.values()}:
        rivals = [name for name, label in labels.items() if label.meaning == meaning]
        whole = [name for name in rivals if not labels[name].is_band] or rivals
        best = [name for name in whole if not labels[name].is_register] or whole
        if len(best) > 1:
            raise InputError(f"{table.path}: the columns {listing(best)} mean the same. Add them up, or keep one.")
        labels = {name: label for name, label in labels.items() if name not in rivals or name in best}
    if any(label.meaning in _WHOLE_HOME[1:] for label in labels.values()):
        labels = {name: label for name, label in labels.items() if label.meaning != PLAIN}
    if not labels:
        raise InputError(
            f"{table.path}: no column holds electricity; found {listing(table.headings.values())}. "
            "Start the table with a header such as: start,kWh"
        )
    if unused := [name for name in numeric if name not in labels]:
        notes.append(f"Columns of numbers left out: {listing(unused)}.")
    return labels


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+−-]?[.,]?\d[\d.,]*", cell))


def _groups(table: Table) -> dict[tuple[str, str, str], Rows]:
    """The rows of each type and device. Types that mean the same, as 'Actual' and 'Estimated' do, are one."""
    meant = {kind: read_label(kind)._replace(is_band=False) for kind in dict.fromkeys(table.texts("type"))}
    first = {label: kind for kind, label in reversed(meant.items())}
    tidy = {cell: channel_name(cell) for name in ("device_type", "device") for cell in set(table.texts(name))}
    groups = defaultdict(list)
    for row, (kind, device_type, device) in enumerate(zip(*map(table.texts, ("type", "device_type", "device")))):
        groups[first[meant[kind]], tidy[device_type], tidy[device]].append(row)
    if len({key[1:] for key in groups}) > 1:
        for rows in (rows for key, rows in groups.items() if not any(key[1:])):
            raise table.error(rows[0], "this row names no device, but others do. Name one, or 'meter'.")
    return {key: np.array(rows) for key, rows in groups.items()}


def _device(device_type: str, device: str) -> str | None:
    if device_type in KINDS:
        return device_type
    if not (name := device or device_type):
        return None
    meanings = [read_label(each).meaning for each in (name, device_type) if each and not each.isdigit()]
    if "gas" in f"{device_type}_{device}".split("_"):
        return OTHER
    return next((each for each in meanings if each in _WHOLE_HOME), name)


def _settle_whole_home(table: Table, found: list[Found], notes: list[str]) -> list[Found]:
    """Decide what 'consumption' and 'generation' are, from the company that they keep."""
    has = {each.label.meaning for each in found}
    is_utilitys = any(map(_METER_ID.match, table.headings.values()))
    renamed = {PLAIN: METER, USE: METER}
    dropped: Collection[str] = ()
    if METER in has:
        dropped = (PLAIN, USE, NET) if EXPORT in has or NET not in has else (PLAIN, USE, METER)
    elif is_utilitys and {USE, SOLAR, NET} <= has and EXPORT not in has:
        renamed[SOLAR], dropped = EXPORT, (NET,)
        notes.append("'Generation' beside 'Net' in a utility's file is what its meter saw leave, so it is the export.")
    elif NET in has:
        dropped = (PLAIN, USE, EXPORT)
    elif SOLAR in has and has & {PLAIN, USE} and not (is_utilitys and EXPORT in has):
        name = next(each.column for each in found if each.label.meaning in (PLAIN, USE))
        raise InputError(
            f"{table.path}: beside solar generation, '{name}' could be the energy bought or all that the home used. "
            "If it was bought, call it 'import', and call generation 'export' if it is only what reached the grid. "
            "If not, delete it and import your utility's file as well."
        )
    if unused := dict.fromkeys(each.column for each in found if each.label.meaning in dropped):
        notes.append(f"Left out, since other readings give what was bought and sent: {listing(unused)}.")
    return [
        each._replace(label=each.label._replace(meaning=renamed.get(each.label.meaning, each.label.meaning)))
        for each in found
        if each.label.meaning not in dropped
    ]
