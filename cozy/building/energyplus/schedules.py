"""Reading a model's schedules without the engine, and copying them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Literal

from cozy.building.energyplus.model import Fields, Model, groups_of, upper

DesignDay = Literal["WinterDesignDay", "SummerDesignDay"]

YEAR_SCHEDULES = ("Schedule:Compact", "Schedule:Year", "Schedule:Constant", "Schedule:File")
_WEEKS = ("Schedule:Week:Daily", "Schedule:Week:Compact")
_DAYS = ("Schedule:Day:Hourly", "Schedule:Day:Interval", "Schedule:Day:List")


class Schedules:
    """A model's schedules by name, in any letter case."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._years, self._weeks, self._days = (
            {upper(name): (kind, fields) for kind in kinds for name, fields in model.all(kind).items()}
            for kinds in (YEAR_SCHEDULES, _WEEKS, _DAYS)
        )

    def __contains__(self, name: object) -> bool:
        return upper(name) in self._years

    def add(self, kind: str, name: str, **fields: object) -> str:
        self.model.add(kind, name, **fields)
        self._years[upper(name)] = kind, self.model.all(kind)[name]
        return name

    def copy(self, name: object, new_name: str) -> str:
        """Add a copy of a schedule to the model. Returns its object type, by which actuators know it."""
        kind, fields = self._years[upper(name)]
        self.model.add(kind, new_name, **deepcopy(fields))
        return kind

    def values(self, name: object, day: DesignDay | None = None) -> set[float]:
        """Every value that a schedule takes, on any day or on one design day. Empty if they are in a file."""
        kind, fields = self._years.get(upper(name), ("", {}))
        if kind == "Schedule:Constant":
            return {float(fields.get("hourly_value", 0))}
        if kind == "Schedule:Compact":
            return set(_compact_values(fields, day))
        weeks = {upper(week.get("schedule_week_name")) for week in fields.get("schedule_weeks", ())}
        days = {name for week in weeks & self._weeks.keys() for name in _days_of_week(self._weeks[week][1], day)}
        return {value for name in days & self._days.keys() for value in _day_values(self._days[name][1])}


def _covers(day_types: str, day: DesignDay | None, is_taken: bool) -> bool:
    """Whether a list such as 'For: Weekdays SummerDesignDay' includes a design day that it may have met before."""
    return day is None or (not is_taken and bool(re.search(f"{day}|AllDays|AllOtherDay", day_types, re.IGNORECASE)))


def _compact_values(fields: Fields, day: DesignDay | None) -> Iterator[float]:
    applies = is_taken = False
    for entry in fields.get("data", ()):
        text = str(entry.get("field", "")).strip()
        if upper(text).startswith("THROUGH"):
            is_taken = False
        elif upper(text).startswith("FOR"):
            applies = _covers(text, day, is_taken)
            is_taken = is_taken or applies
        elif applies:
            with suppress(ValueError):  # The other fields are words, such as 'Until: 08:00'.
                yield float(text)


def _days_of_week(week: Fields, day: DesignDay | None) -> Iterator[str]:
    is_taken = False
    for entry in week.get("data", ()):
        if _covers(entry.get("daytype_list", ""), day, is_taken):
            is_taken = True
            yield upper(entry.get("schedule_day_name"))
    for field, name in week.items():
        if field.endswith("_schedule_day_name") and field.startswith((day or "").lower()):
            yield upper(name)


def _day_values(fields: Fields) -> Iterator[float]:
    for group in groups_of(fields):
        for field, value in group.items():
            if field in ("value", "value_until_time") or field.startswith("hour_"):
                yield float(value)
