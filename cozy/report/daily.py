"""Reading a daily file: running totals by date, as Co-zyBench and cozy both write them."""

import math
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from cozy.base.errors import InputError
from cozy.base.files import read_text
from cozy.scenario.documents import parse_json


@dataclass(frozen=True)
class Daily:
    path: Path
    dates: list[date]
    cooling_j: list[float | None]
    heating_j: list[float | None]
    itc: dict[str, float | None]  # By person, on the last date.
    equality: dict[str, float | None]
    total_itc: float | None
    is_cozys: bool  # Co-zyBench has no fan output.


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path, "Copy the file again, or repeat the run.")


def read_daily(path: Path) -> Daily:
    document = read_json(path)
    try:
        days = {date.fromisoformat(key): totals for key, totals in document.items()}
        dates = sorted(days)
        last = days[dates[-1]]
        return Daily(
            path,
            dates,
            [_number(days[day]["cooling_consumption"]) for day in dates],
            [_number(days[day]["heating_consumption"]) for day in dates],
            {person: _number(value) for person, value in last["itc"].items()},
            {person: _number(value) for person, value in last["equality"].items()},
            _number(last.get("total_itc")),
            "fan_consumption" in last,
        )
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a daily result file. That has dates such as 2010-12-29 as its keys, each with numbers "
            "for cooling_consumption, heating_consumption, itc and equality."
        ) from None


def _number(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
