"""A model's calendar in a run: its run period, daylight saving and holidays."""

from calendar import isleap
from datetime import timedelta

from cozy.building.energyplus.model import Model
from cozy.clock import Clock


def set_period(model: Model, clock: Clock) -> list[str]:
    """One run period on the clock's calendar, in standard time."""
    start, end = clock.start, clock.dates[-1]
    if isleap(start.year) and end.year > start.year:
        end += timedelta(days=1)  # The engine can end such a run a day early. cozy stops it by counting steps.
    kept = {
        key: value for key, value in model.first("RunPeriod").items() if key.startswith(("use_", "apply_", "first_"))
    }
    kept["use_weather_file_daylight_saving_period"] = "No"
    for edge, day in (("begin", start), ("end", end)):
        kept |= {f"{edge}_month": day.month, f"{edge}_day_of_month": day.day, f"{edge}_year": day.year}
    model.objects["RunPeriod"] = {"cozy": kept}

    control = model.first("SimulationControl") | {
        "run_simulation_for_sizing_periods": "No",
        "run_simulation_for_weather_file_run_periods": "Yes",
    }
    model.objects["SimulationControl"] = {"cozy": control}
    shifted = model.objects.pop("RunPeriodControl:DaylightSavingTime", None)
    return (
        ["The model's daylight saving is switched off: schedules and people follow standard time."] if shifted else []
    )
