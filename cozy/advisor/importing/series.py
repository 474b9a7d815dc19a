"""The last steps that every format shares: signs, repeats, plausibility and gaps."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cozy.advisor.importing.hints import Hints
from cozy.advisor.importing.labels import NET
from cozy.advisor.store import EXPORT, METER, SOLAR
from cozy.base.errors import InputError, counted, listing
from cozy.base.tables.zones import Times

MOST_KW = 100  # More than a home's supply carries: 400 A at 240 V is 96 kW.
_IDLE_KW = 0.05  # An inverter's own draw at night, or a clamp's noise.
_YEARS = (np.datetime64("1990"), np.datetime64("2100"))


class Imported(NamedTuple):
    readings: pd.DataFrame  # As the store takes them.
    needed_zone: bool  # The times had none of their own.
    notes: list[str]


def series(
    channel: str, start: Times, end: Times, kwh: NDArray[np.float64], lines: Sequence[int], part: str = ""
) -> pd.DataFrame:
    """One meter's readings, each with the line that it came from. A channel is the sum of its parts."""
    return pd.DataFrame({"channel": channel, "part": part, "start": start, "end": end, "kwh": kwh, "line": lines})


def finish(path: Path, found: list[pd.DataFrame], hints: Hints, notes: list[str]) -> pd.DataFrame:
    """Join series into readings, adding to the notes."""
    meters = defaultdict(list)
    for each in filter(len, found):
        meters[each["channel"].iloc[0]].append(each)
    found = [_added_up(path, pd.concat(parts), hints.zone, notes) for parts in meters.values()]
    if not found:
        raise InputError(f"{path}: there are no readings of electricity in it. {' '.join(notes)} Export those.")
    channels = {each["channel"].iloc[0] for each in found}
    if hints.device:
        if len(channels) > 1:
            names = listing(sorted(name.strip("()") for name in channels))
            raise InputError(f"{path}: --device is for a file with one channel, and this has {names}. Leave it out.")
        found = [each.assign(channel=hints.device) for each in found]
    signed = pd.concat([_signed(path, each, EXPORT in channels, notes) for each in found])
    rows = signed.groupby(["channel", "start", "end"], as_index=False)["kwh"].sum()
    notes += [note for channel, each in rows.groupby("channel") if (note := _gaps(channel, each, hints.zone))]
    start = rows["start"].dt.tz_localize("UTC")
    return pd.DataFrame({"channel": rows["channel"], "start": start, "seconds": _seconds(rows), "kwh": rows["kwh"]})


def span_in_words(seconds: float) -> str:
    unit_s, noun = next(
        each for each in ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second")) if seconds % each[0] == 0
    )
    return counted(int(seconds // unit_s), noun)


def _seconds(rows: pd.DataFrame) -> pd.Series:
    return (rows["end"] - rows["start"]).dt.total_seconds().astype("int64")


def _refuse_any(path: Path, rows: pd.DataFrame, problem: str) -> None:
    if len(rows):
        raise InputError(f"{path}, line {rows['line'].iloc[0]}: {problem}")


def _added_up(path: Path, rows: pd.DataFrame, zone: ZoneInfo, notes: list[str]) -> pd.DataFrame:
    """One channel's readings, from those of its tariffs, phases or devices."""
    is_part = rows["part"] != ""
    if not is_part.any():
        return _in_order(path, rows, zone, notes)
    parts = pd.concat(_in_order(path, each, zone, notes) for _, each in rows[is_part].groupby("part"))
    added = parts.groupby(["channel", "start", "end"], as_index=False).agg({"kwh": "sum", "line": "min"})
    # A reading that names no part may be the parts' total, so it is never added to them.
    return _in_order(path, pd.concat([added, rows.loc[~is_part, added.columns]]), zone, notes)


def _in_order(path: Path, rows: pd.DataFrame, zone: ZoneInfo, notes: list[str]) -> pd.DataFrame:
    _refuse_any(path, rows[~(rows["end"] > rows["start"])], "this reading does not end after it starts. Correct it.")
    is_outside = (rows["start"] < _YEARS[0]) | (rows["end"] > _YEARS[1])
    _refuse_any(path, rows[is_outside], f"this reading is not between {_YEARS[0]} and {_YEARS[1]}. Correct its date.")
    once = rows.drop_duplicates(["start", "end", "kwh"]).sort_values("start", kind="stable", ignore_index=True)
    if len(once) < len(rows):
        notes.append(f"Left out as exact repeats of other rows: {counted(len(rows) - len(once), 'reading')}.")
    for row in once.index[once["start"] < once["end"].shift()][:1]:
        raise InputError(
            f"{path}, line {once['line'][row]}: this reading overlaps the one on line {once['line'][row - 1]}, at "
            f"{_local(once['start'][row], zone)}. Keep one meter in a file, or choose its rows with --rows. "
            "If the clocks change there, check --timezone."
        )
    kw = once["kwh"].abs() * 3600 / _seconds(once)
    _refuse_any(
        path,
        once[kw > MOST_KW],
        f"this reading means over {MOST_KW} kW, which is more than a home draws. Check its unit and decimal mark. "
        "If the column is a running total, add --cumulative.",
    )
    return once


def _signed(path: Path, rows: pd.DataFrame, has_export: bool, notes: list[str]) -> pd.DataFrame:
    """Readings without negative values."""
    channel, kwh = rows["channel"].iloc[0], rows["kwh"]
    if channel == NET or (channel == METER and not has_export and (kwh < 0).any()):
        if (kwh < 0).any():
            notes.append(f"The readings are net: {counted(int((kwh < 0).sum()), 'negative one')} went to '{EXPORT}'.")
        return pd.concat([rows.assign(channel=to, kwh=(kwh * sign).clip(0)) for to, sign in ((METER, 1), (EXPORT, -1))])
    if (kwh >= 0).all():
        return rows
    kw = kwh * 3600 / _seconds(rows)
    if (channel == EXPORT and kw.max() <= 0) or (channel == SOLAR and kw.max() <= _IDLE_KW < -kw.min()):
        notes.append(f"'{channel}' is written with minus signs, which were dropped.")
        kwh, kw = -kwh, -kw
    _refuse_any(
        path,
        rows[kw < (0 if channel in (METER, EXPORT) else -_IDLE_KW)],
        f"'{channel}' is negative. Only a net meter, without a column of exports, can be. Correct or delete it.",
    )
    if small := int((kwh < 0).sum()):
        notes.append(f"'{channel}': {counted(small, 'reading')} under {_IDLE_KW * 1000:g} W below zero became 0.")
    return rows.assign(kwh=kwh.clip(0))


def _gaps(channel: str, rows: pd.DataFrame, zone: ZoneInfo) -> str | None:
    missing_s = (rows["start"].shift(-1) - rows["end"]).dt.total_seconds()
    if not (is_gap := missing_s > 0).any():
        return None
    return (
        f"'{channel}' has {counted(int(is_gap.sum()), 'gap')}, {span_in_words(missing_s[is_gap].sum())} in all, "
        f"the first from {_local(rows['end'][is_gap].iloc[0], zone)}. Gaps are not filled."
    )


def _local(utc: pd.Timestamp, zone: ZoneInfo) -> str:
    return f"{utc.tz_localize('UTC').tz_convert(zone):%Y-%m-%d %H:%M %Z}"
