"""Green Button XML: an Atom feed of ESPI resources, tied together by their links.

A UsagePoint has MeterReadings; each has one ReadingType, which gives the unit and direction, and IntervalBlocks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lxml import etree

from cozy.advisor.importing.hints import Hints
from cozy.advisor.importing.labels import KWH_IN, NET, gas_error
from cozy.advisor.importing.series import Imported, finish, series
from cozy.advisor.store import EXPORT, METER
from cozy.base.errors import InputError, counted, listing
from cozy.base.files import decode

_DIRECTIONS = {0: METER, 1: METER, 4: NET, 19: EXPORT}  # By flowDirection: unstated, forward, net and reverse.
_SERVICES = {1: "gas", 2: "water"}  # By ServiceCategory kind, where electricity is 0.
_ELECTRIC_COMMODITIES = (0, 1, 2)  # Unstated, and metered at low or high voltage.
_GAS = 7
_BY_INTERVAL = (0, 4)  # By accumulationBehaviour: unstated, and deltaData.
_WATT_HOURS = 72
_EXTREMES = (8, 9)  # By dataQualifier: maximum and minimum.


class _Entry(NamedTuple):
    resource: Any
    links: dict[str, set[str]]  # By relation.
    title: str


def read_green_button(path: Path, data: bytes, hints: Hints) -> Imported:
    entries = _entries(path, data)
    if hints.start or hints.end or hints.columns or hints.rows or hints.is_cumulative is not None:
        raise InputError(f"{path}: Green Button XML says what its readings are. Leave out the flags for tables.")
    if not entries["IntervalBlock"]:
        raise InputError(f"{path}: this XML has no Green Button readings. Download the usage data, as XML or CSV.")
    blocks: dict[tuple[int, int], list[Any]] = defaultdict(list)
    owners = {}
    for block in entries["IntervalBlock"]:
        meter = _parent(block, entries["MeterReading"])
        kind, point = _reading_type(path, block, meter, entries), _parent(meter or block, entries["UsagePoint"])
        owners[key := (id(meter), id(kind))] = kind.resource, point
        blocks[key] += block.resource.iterfind("{*}IntervalReading")

    found, left_out = defaultdict(list), Counter[str]()
    for key, (kind, point) in owners.items():
        if reason := _why_not(path, kind, point):
            left_out[reason] += len(blocks[key])
        elif len(rows := _series(path, blocks[key], kind, hints)):
            name = (point.title or min(point.links["self"], default="")) if point else ""
            found[rows["channel"][0]].append(rows.assign(point=id(point), name=name))
    if METER in found and NET in found:
        left_out["net energy, beside the energy bought"] += sum(map(len, found.pop(NET)))
    elif NET in found and EXPORT in found:
        left_out["export, which the net energy includes"] += sum(map(len, found.pop(EXPORT)))
    if not found and list(left_out) == ["gas"]:
        raise gas_error(path, f"it has {counted(left_out['gas'], 'reading')} of gas, and no other")
    joined = [_join(path, each, left_out) for each in found.values()]
    notes = [f"Left out: {counted(count, 'reading')} of {reason}." for reason, count in left_out.items() if count]
    return Imported(finish(path, joined, hints, notes), False, notes)


def _entries(path: Path, data: bytes) -> dict[str, list[_Entry]]:
    text = re.sub(r"^\s*<\?xml.*?\?>", "", decode(data, path))  # An editor may have changed the encoding that it names.
    if "<!DOCTYPE" in text:
        raise InputError(f"{path}: this XML has a DOCTYPE, which Green Button files do not. Download it again.")
    try:
        root = etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False, remove_comments=True))
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}: the XML is damaged or cut short ({error.msg}). Download it again.") from None
    entries = defaultdict(list)
    for entry in root.iter("{*}entry"):
        links = defaultdict(set)
        for link in entry.iterfind("{*}link[@href]"):
            links[link.get("rel")].add(link.get("href").strip().rstrip("/"))
        for resource in entry.iterfind("{*}content/{*}*"):
            title = " ".join(entry.findtext("{*}title", "").split())
            entries[etree.QName(resource).localname].append(_Entry(resource, links, title))
    return entries


def _parent(child: _Entry, candidates: list[_Entry]) -> _Entry | None:
    """The one that links to the child or its collection, or under whose address it lies, or that is the only one."""
    own = child.links["self"] | child.links["up"]
    linked = [each for each in candidates if each.links["related"] & own]
    above = [each for each in candidates if any(at.startswith(f"{top}/") for at in own for top in each.links["self"])]
    return next((found[0] for found in (linked, above, candidates) if len(found) == 1), None)


def _reading_type(path: Path, block: _Entry, meter: _Entry | None, entries: dict[str, list[_Entry]]) -> _Entry:
    kinds = entries["ReadingType"]
    linked = [kind for kind in kinds if meter and kind.links["self"] & meter.links["related"]]
    if len(linked or kinds) != 1:
        raise InputError(
            f"{path}, line {block.resource.sourceline}: no ReadingType is linked to these readings, so their unit and "
            "direction are unknown. Download the data again, or as CSV."
        )
    return (linked or kinds)[0]


def _whole(path: Path, element: Any, name: str, default: int | None = None) -> int:
    text = element.findtext("{*}" + name.replace("/", "/{*}"), "").strip()
    if re.fullmatch(r"[+-]?\d{1,15}", text):
        return int(text)
    if text or default is None:
        raise InputError(f"{path}, line {element.sourceline}: {name} is '{text}', not a whole number. Correct it.")
    return default


def _why_not(path: Path, kind: Any, point: _Entry | None) -> str | None:
    """What readings are, if they are not electrical energy by interval."""
    commodity, unit = _whole(path, kind, "commodity", 0), _whole(path, kind, "uom", _WATT_HOURS)
    if point and (service := _whole(path, point.resource, "ServiceCategory/kind", 0)):
        return _SERVICES.get(service, "another service")
    if commodity not in _ELECTRIC_COMMODITIES:
        return "gas" if commodity == _GAS else f"something other than electricity (commodity {commodity})"
    if unit != _WATT_HOURS:
        return f"something other than energy in Wh (uom {unit})"
    if _whole(path, kind, "accumulationBehaviour", 0) not in _BY_INTERVAL:
        return "a running total"
    if _whole(path, kind, "dataQualifier", 0) in _EXTREMES:
        return "maxima or minima"
    direction = _whole(path, kind, "flowDirection", 0)
    return None if direction in _DIRECTIONS else f"energy neither bought nor sent (flowDirection {direction})"


def _series(path: Path, readings: list[Any], kind: Any, hints: Hints) -> pd.DataFrame:
    where = f"{path}, line {kind.sourceline}"
    if _whole(path, kind, "uom", 0) and hints.unit:
        raise InputError(f"{where}: the file gives its own unit. Leave out --unit.")
    if (unit := "Wh" if _whole(path, kind, "uom", 0) else hints.unit) not in KWH_IN:
        raise InputError(f"{where}: the ReadingType gives no unit. Say it with --unit Wh or --unit kWh.")
    if abs(power := _whole(path, kind, "powerOfTenMultiplier", 0)) > 12:
        raise InputError(f"{where}: powerOfTenMultiplier is {power}. It must be from -12 to 12.")
    usual_s = _whole(path, kind, "intervalLength", 0) or None
    rows = []
    for reading, start_s, length_s in _timed(path, readings, usual_s):
        if text := reading.findtext("{*}value", "").strip():
            rows.append((start_s, length_s, _value(path, reading, text), reading.sourceline))
    starts_s, seconds, values, lines = np.array(rows, dtype=float).reshape(-1, 4).T
    seconds += seconds % 60 == 59  # Some end an interval with its last second.
    # Clipped so that a wild time is refused by its line, and does not overflow.
    start, end = (
        each.clip(0, 1e10).astype("int64").astype("datetime64[s]")
        for each in (starts_s.clip(0, 9e9), starts_s.clip(0, 9e9) + seconds)
    )
    channel = _DIRECTIONS[_whole(path, kind, "flowDirection", 0)]
    return series(channel, start, end, values * 10.0**power * KWH_IN[unit], lines.astype(int).tolist())


def _timed(path: Path, readings: list[Any], usual_s: int | None) -> Iterator[tuple[Any, int, int]]:
    """Readings with their starts and lengths. Those without a timePeriod follow one another through their block."""
    for block, members in groupby(readings, key=lambda reading: reading.getparent()):
        in_block, next_s = list(members), None
        if all(reading.find("{*}timePeriod") is None for reading in in_block):
            next_s = _whole(path, block, "interval/start")
            _check_filled(path, block, len(in_block), usual_s)
        for reading in in_block:
            if next_s is not None and usual_s:
                yield reading, next_s, usual_s
                next_s += usual_s
            elif reading.findtext("{*}value", "").strip():
                start_s = _whole(path, reading, "timePeriod/start")
                yield reading, start_s, _whole(path, reading, "timePeriod/duration", usual_s)


def _check_filled(path: Path, block: Any, count: int, usual_s: int | None) -> None:
    """If a reading without a time were missing, all those after it would be placed too early."""
    where = f"{path}, line {block.sourceline}: these readings have no times of their own"
    if not usual_s:
        raise InputError(f"{where}, and the ReadingType has no intervalLength. Download the data as CSV.")
    block_s = _whole(path, block, "interval/duration", count * usual_s)
    if abs(block_s - count * usual_s) > 1:
        raise InputError(
            f"{where}, and {count:,} of {usual_s} s do not fill their block of {block_s} s. Download the data as CSV."
        )


def _value(path: Path, reading: Any, text: str) -> float:
    if not re.fullmatch(r"[+-]?\d{1,15}(\.\d+)?", text):
        raise InputError(f"{path}, line {reading.sourceline}: the value '{text}' is not a number. Correct it.")
    return float(text)


def _join(path: Path, found: list[pd.DataFrame], left_out: Counter[str]) -> pd.DataFrame:
    """One channel's series. A file may give the same energy by the hour and by the day, and then the finer is kept."""
    lengths = [(rows["end"] - rows["start"]).median() for rows in found]
    kept = []
    for rows, length in zip(found, lengths):
        is_doubled = np.zeros(len(rows), dtype=bool)
        for other, other_length in zip(found, lengths):
            overlaps = _overlaps(rows, other)
            if other["point"][0] != rows["point"][0] and overlaps.any():
                names = listing([rows["name"][0], other["name"][0]])
                raise InputError(
                    f"{path}: two electricity meters cover the same time ({names}). "
                    "Download them one at a time, and import any but the home's main meter with --device."
                )
            is_doubled |= overlaps & (other_length * 1.5 < length)
        left_out["longer intervals that shorter ones overlap"] += int(is_doubled.sum())
        kept.append(rows[~is_doubled])
    return pd.concat(kept, ignore_index=True)


def _overlaps(rows: pd.DataFrame, others: pd.DataFrame) -> Any:
    begun = np.searchsorted(np.sort(others["start"]), rows["end"], side="left")
    return begun > np.searchsorted(np.sort(others["end"]), rows["start"], side="right")
