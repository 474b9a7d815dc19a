"""A model's holidays: reading its RunPeriodControl:SpecialDays, and giving it those of the run."""

import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from cozy.base.clock import Clock
from cozy.base.errors import InputError, listing
from cozy.building.energyplus.model import Fields, Model, upper

_KIND = "RunPeriodControl:SpecialDays"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY")
_SATURDAY = 5


def date_of(text: object, year: int, source: str) -> date | None:
    """What one of EnergyPlus's dates means in a year, such as `7/4`, `4 July` or `Last Monday in May`.

    None if the year has no such day.
    """
    words = upper(text)
    numbers = [int(digits) for digits in re.findall(r"\d{1,4}", words)]
    month = next((number for number, name in enumerate(_MONTHS, start=1) if name in words), None)
    weekday = _weekday_in(words)
    if month and weekday is not None and (numbers or "LAST" in words):
        days = (date(year, month, number + 1) for number in range(monthrange(year, month)[1]))
        matching = [day for day in days if day.weekday() == weekday]
        if "LAST" in words:
            return matching[-1]
        return matching[numbers[0] - 1] if numbers[0] <= len(matching) else None
    month, number, *_ = [month, *numbers, 0] if month else [*numbers, 0, 0]
    if not (1 <= month <= 12 and 1 <= number <= monthrange(2000, month)[1]):
        raise InputError(f"{source}: '{text}' is not a date. Write it as 7/4, July 4 or 1st Monday in September.")
    return date(year, month, number) if number <= monthrange(year, month)[1] else None


def from_weather_file(text: str, source: str) -> str:
    """An EPW's date as a model writes it. An EPW may also give the number of a day in the year."""
    if text.isdecimal() and 1 <= int(text) <= 365:
        day = date(2001, 1, 1) + timedelta(days=int(text) - 1)
        return f"{day.month}/{day.day}"
    date_of(text, 2000, source)  # So that an error names the weather file.
    return text


def holidays_of(model: Model, days: Sequence[date]) -> frozenset[date]:
    """Which of some consecutive days the engine takes as the model's holidays."""
    found: set[date] = set()
    for name, fields in _holiday_objects(model).items():
        duration = int(fields.get("duration") or 1)
        is_moved = _has_weekend_rule(model) and duration == 1 and _weekday_in(upper(fields.get("start_date"))) is None
        for year in range(days[0].year - 1, days[-1].year + 1):
            first = date_of(fields.get("start_date"), year, f"{model.source}: {_KIND} '{name}'")
            if first is None:
                continue
            if is_moved and first.weekday() >= _SATURDAY:
                first += timedelta(days=7 - first.weekday())
            found.update(first + timedelta(days=later) for later in range(duration))
    return frozenset(found.intersection(days))


def add_holiday(model: Model, name: str, start_date: str) -> None:
    model.add(_KIND, name, start_date=start_date, duration=1, special_day_type="Holiday")


def set_holidays(model: Model, clock: Clock) -> list[str]:
    """Make the clock's holidays the model's. Returns a note on any that the engine cannot be told."""
    dates = clock.dates
    wanted, own = clock.holidays.intersection(dates), holidays_of(model, dates)
    if not own <= wanted:
        for name in _holiday_objects(model):
            del model.objects[_KIND][name]
        own = frozenset()

    in_every_year = defaultdict(list)  # The engine repeats each special day every year.
    for day in dates:
        in_every_year[day.month, day.day].append(day)
    added, left_out = {}, []
    for day in sorted(wanted - own):
        alike = in_every_year[day.month, day.day]
        if not wanted.issuperset(alike):
            left_out.append(day)
        elif len(alike) == 1 and day.weekday() >= _SATURDAY and _has_weekend_rule(model):
            added[day.month, day.day] = _by_weekday(day)  # The rule would move a plain date to Monday.
        else:
            added[day.month, day.day] = f"{day.month}/{day.day}"
    for text in added.values():
        add_holiday(model, f"cozy holiday {text}", text)
    if added:
        _default_holidays_to_sunday(model)
    if not left_out:
        return []
    return [
        f"The model's own schedules take {listing(left_out, 3)} as ordinary days, since EnergyPlus would repeat "
        "them in every year of the run. Run a year at a time."
    ]


def _holiday_objects(model: Model) -> dict[str, Fields]:
    return {
        name: fields
        for name, fields in model.all(_KIND).items()
        if upper(fields.get("special_day_type") or "Holiday") == "HOLIDAY"
    }


def _has_weekend_rule(model: Model) -> bool:
    """Whether a one-day holiday that falls on a weekend is kept on the Monday.

    The engine takes a blank as Yes, although its schema's default is No.
    """
    return upper(model.first("RunPeriod").get("apply_weekend_holiday_rule")) != "NO"


def _weekday_in(words: str) -> int | None:
    return next((number for number, name in enumerate(_WEEKDAYS) if name[:3] in words), None)


def _by_weekday(day: date) -> str:
    place = ("1st", "2nd", "3rd", "4th", "Last")[(day.day - 1) // 7]
    return f"{place} {_WEEKDAYS[day.weekday()]} in {_MONTHS[day.month - 1]}"


def _default_holidays_to_sunday(model: Model) -> None:
    """Give holidays Sunday's values in every schedule that has none meant for them.

    They would otherwise be 0, even for a setpoint, or a working day's, as OpenStudio writes them.
    """
    for week in model.all("Schedule:Week:Daily").values():
        if upper(week.get("holiday_schedule_day_name")) == upper(week.get("monday_schedule_day_name")):
            week["holiday_schedule_day_name"] = week.get("sunday_schedule_day_name")
    for week in model.all("Schedule:Week:Compact").values():
        _join_holidays_to_sunday(week.get("data", []), "daytype_list")
    for schedule in model.all("Schedule:Compact").values():
        periods: list[list[Fields]] = []
        for entry in schedule.get("data", ()):
            text = upper(entry.get("field")).strip()
            if text.startswith("THROUGH"):
                periods.append([])
            elif text.startswith("FOR") and periods:
                periods[-1].append(entry)
        for entries in periods:
            _join_holidays_to_sunday(entries, "field")


def _join_holidays_to_sunday(entries: list[Fields], key: str) -> None:
    """Each entry lists kinds of day under `key`, as in `For: Weekends`."""
    if not any("HOLIDAY" in upper(entry.get(key)) for entry in entries):
        for entry in entries:
            if re.search("SUNDAY|WEEKEND", upper(entry.get(key))):
                entry[key] += " Holidays"
