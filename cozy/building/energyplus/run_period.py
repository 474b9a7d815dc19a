"""A model's calendar in a run: its run period, daylight saving and holidays."""

from calendar import isleap
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from cozy.base.clock import STANDARD, Clock
from cozy.base.errors import counted
from cozy.building.energyplus import special_days, wall_clock
from cozy.building.energyplus.model import Model, upper
from cozy.conditions.weather import Weather
from cozy.scenario import Scenario
from cozy.scenario.period import days_around, with_holidays, with_timezone

_DAYLIGHT_SAVING = "RunPeriodControl:DaylightSavingTime"


def set_calendar(model: Model, scenario: Scenario, clock: Clock, weather: Weather) -> tuple[Clock, list[str]]:
    """Put the model on the run's calendar. Returns the clock with its time zone and holidays settled, and notes.

    The holidays are the scenario's. If it states none, they are the model's and those that `clock` has already.
    """
    _adopt_weather_calendar(model, weather)
    _set_period(model, clock)
    clock, notes = with_timezone(clock, scenario.timezone, weather.position)
    if scenario.holidays is None:
        clock = replace(clock, holidays=clock.holidays | special_days.holidays_of(model, days_around(clock)))
    else:
        clock = with_holidays(clock, scenario.holidays)

    has_own_calendar = any(named for kind, named in model.objects.items() if kind.startswith("RunPeriodControl:"))
    if wall_clock.has_schedules(model) and not has_own_calendar:
        return clock, [*notes, *wall_clock.follow(model, clock)]
    notes += special_days.set_holidays(model, clock)
    if scenario.timezone != STANDARD:
        notes += _clock_mismatch(model, clock)
    elif model.objects.pop(_DAYLIGHT_SAVING, None):
        notes.append("The model's daylight saving is switched off: schedules and people follow standard time.")
    return clock, notes


def _adopt_weather_calendar(model: Model, weather: Weather) -> None:
    """Turn the holidays and daylight saving that the model takes from its weather file into objects of its own."""
    period = model.first("RunPeriod")
    cells = [cell.strip() for cell in weather.header[4].split(",")]
    start, end = [*cells[2:4], "", ""][:2]
    source = f"{weather.source}, HOLIDAYS/DAYLIGHT SAVINGS"
    uses_daylight_saving = upper(period.get("use_weather_file_daylight_saving_period")) != "NO"
    if uses_daylight_saving and start.strip("0") and end.strip("0") and not model.all(_DAYLIGHT_SAVING):
        start, end = (special_days.from_weather_file(text, source) for text in (start, end))
        model.add(_DAYLIGHT_SAVING, "From the weather", start_date=start, end_date=end)
    if upper(period.get("use_weather_file_holidays_and_special_days")) != "NO":
        for number, text in enumerate(filter(None, cells[6::2]), start=1):
            special_days.add_holiday(model, f"Weather holiday {number}", special_days.from_weather_file(text, source))


def _set_period(model: Model, clock: Clock) -> None:
    start, end = clock.start, clock.dates[-1]
    if isleap(start.year) and end.year > start.year:
        end += timedelta(days=1)  # The engine can end such a run a day early. cozy stops it by counting steps.
    kept = {
        key: value for key, value in model.first("RunPeriod").items() if key.startswith(("use_", "apply_", "first_"))
    }
    kept["use_weather_file_daylight_saving_period"] = kept["use_weather_file_holidays_and_special_days"] = "No"
    for edge, day in (("begin", start), ("end", end)):
        kept |= {f"{edge}_month": day.month, f"{edge}_day_of_month": day.day, f"{edge}_year": day.year}
    model.objects["RunPeriod"] = {"cozy": kept}

    control = model.first("SimulationControl") | {
        "run_simulation_for_sizing_periods": "No",
        "run_simulation_for_weather_file_run_periods": "Yes",
    }
    model.objects["SimulationControl"] = {"cozy": control}


def _clock_mismatch(model: Model, clock: Clock) -> list[str]:
    """A note on the days when the model's schedules keep another time than the people."""
    noons = np.array(clock.dates, dtype="datetime64[s]") + np.timedelta64(12, "h")
    leads_h = (clock.to_wall(noons) - noons) / np.timedelta64(1, "h")
    apart = [day for day, lead_h in zip(clock.dates, leads_h) if lead_h != _own_lead_h(model, day)]
    if not apart:
        return []
    own = "its own daylight saving" if model.all(_DAYLIGHT_SAVING) else "standard time"
    return [
        f"The model's schedules keep {own}, which differs from the clocks of {clock.timezone} on "
        f"{counted(len(apart), 'day')}, from {apart[0]}. People, opening hours and tariffs follow those clocks."
    ]


def _own_lead_h(model: Model, day: date) -> int:
    """How far the model's schedules are ahead of standard time. The engine's late change on the last day is ignored."""
    rule = model.first(_DAYLIGHT_SAVING)
    if not rule:
        return 0
    source = f"{model.source}: {_DAYLIGHT_SAVING}"
    start, end = (special_days.date_of(rule.get(key), day.year, source) for key in ("start_date", "end_date"))
    if not start or not end:
        return 0
    return int(start <= day < end if start <= end else not end <= day < start)
