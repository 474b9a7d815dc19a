"""Writing schedules into a model."""

from cozy.building.energyplus import wall_clock
from cozy.building.energyplus.model import Model
from cozy.generate.building.uses import Day, Week


def add_constant(model: Model, name: str, value: float) -> str:
    model.add("ScheduleTypeLimits", "Number")
    model.add("Schedule:Constant", name, schedule_type_limits_name="Number", hourly_value=value)
    return name


def add_week(model: Model, name: str, week: Week, *, winter: Day, summer: Day) -> str:
    """A schedule in wall-clock time. `winter` and `summer` are the design days, which size the plant."""
    days = {
        "WinterDesignDay": winter,
        "SummerDesignDay": summer,
        "Weekdays": week.weekday,
        "AllOtherDays": week.weekend,
    }
    fields: list[str | float] = ["Through: 12/31"]
    for kind, day in days.items():
        fields.append(f"For: {kind}")
        for hour, value in day.items():
            fields += [f"Until: {hour:02}:00", value]
    model.add("ScheduleTypeLimits", wall_clock.LIMITS)
    data = [{"field": each} for each in fields]
    model.add("Schedule:Compact", name, schedule_type_limits_name=wall_clock.LIMITS, data=data)
    return name
