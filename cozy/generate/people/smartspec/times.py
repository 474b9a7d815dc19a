"""SmartSPEC's time profiles: the days on which something happens, and its hours."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cozy.generate.people.smartspec.records import Record, Seconds, Weight

_PERIODS = {"d": "day", "w": "week", "m": "month", "y": "year"}
# For each period, the sets of keys that can choose its days. The first that is complete holds.
_RULES: dict[str, list[tuple[str, ...]]] = {
    "day": [()],
    "week": [("days_of_week",)],
    "month": [("days_of_month",), ("weeks_of_month", "days_of_week")],
    "year": [
        ("days_of_year",),
        ("weeks_of_year", "days_of_week"),
        ("days_of_month", "months_of_year"),
        ("months_of_year", "weeks_of_month", "days_of_week"),
    ],
}

Weekday = Annotated[int, Field(ge=0, le=7), AfterValidator(lambda day: day or 7)]
"""From Monday, 1, to Sunday, 7. SmartSPEC takes 0 for Sunday too."""


class Details(Record):
    repeat_every: int = Field(default=1, ge=1)
    days_of_week: tuple[Weekday, ...] | None = None
    days_of_month: tuple[Annotated[int, Field(ge=1, le=31)], ...] | None = None
    days_of_year: tuple[Annotated[int, Field(ge=1, le=366)], ...] | None = None
    weeks_of_month: tuple[Annotated[int, Field(ge=1, le=5)], ...] | None = None
    weeks_of_year: tuple[Annotated[int, Field(ge=1, le=53)], ...] | None = None
    months_of_year: tuple[Annotated[int, Field(ge=1, le=12)], ...] | None = None


class Pattern(Record):
    start_date: date
    end_date: date
    period: Annotated[
        Literal["day", "week", "month", "year"],
        BeforeValidator(lambda value: _PERIODS.get(str(value)[:1].lower(), value)),
    ]
    period_details: Details = Details()

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        if self.end_date < self.start_date:
            raise ValueError("end-date is before start-date. Swap them")
        if self._rule() is None:
            needs = ", or ".join(" and ".join(keys) for keys in _RULES[self.period]).replace("_", "-")
            raise ValueError(f"period-details names no days of the {self.period}. Add {needs}")
        return self

    def _rule(self) -> tuple[str, ...] | None:
        rules = _RULES[self.period]
        return next(
            (keys for keys in rules if all(getattr(self.period_details, key) is not None for key in keys)), None
        )

    def includes(self, day: date) -> bool:
        first, details = self.start_date, self.period_details
        if not first <= day <= self.end_date:
            return False
        elapsed = {
            "day": (day - first).days,
            "week": (day - first).days // 7,
            "month": (day.year - first.year) * 12 + day.month - first.month,
            "year": day.year - first.year,
        }
        numbers = {
            "days_of_week": day.isoweekday(),
            "days_of_month": day.day,
            "days_of_year": day.timetuple().tm_yday,
            "weeks_of_month": (day.day + 6) // 7,
            "weeks_of_year": day.isocalendar().week,
            "months_of_year": day.month,
        }
        due = elapsed[self.period] % details.repeat_every == 0
        return due and all(numbers[key] in getattr(details, key) for key in self._rule() or ())


class Duration(Record):
    """Means and standard deviations in seconds. Without `required`, a stay lasts from the start to the end."""

    start_time: tuple[Seconds, Seconds]
    end_time: tuple[Seconds, Seconds]
    required: tuple[Seconds, Seconds] | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_pairs(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        pairs = dict(data)
        for key in ("start-time", "end-time", "required"):
            deviation = pairs.pop(f"{key}-stdev", "00:00:00")
            if isinstance(pairs.get(key), str):
                pairs[key] = [pairs[key], deviation]
        return pairs

    @model_validator(mode="after")
    def _within_a_day(self) -> Self:
        if not self.start_time[0] < self.end_time[0] <= 86_400:
            raise ValueError("end-time must follow start-time within one day. Split a night in two at midnight")
        return self


class Entry(Record):
    pattern: Pattern
    duration: Duration


class Profile(Record):
    probability: Weight = 1.0
    profile: tuple[Entry, ...]
