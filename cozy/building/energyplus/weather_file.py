"""The weather file that the engine gets, and the parts of a model that ask more of it than the run's own days."""

from datetime import date

from cozy.base.clock import Clock
from cozy.base.errors import InputError
from cozy.building.energyplus.model import Model
from cozy.conditions.weather import Weather, includes_leap_day

_SIZED_ON_WEATHER = ("SizingPeriod:WeatherFileDays", "SizingPeriod:WeatherFileConditionType")
_ADAPTIVE_MODELS = ("adaptiveash55", "adaptivecen15251")
_ADAPTIVE_VENTING = ("ashrae55adaptive", "cen15251adaptive")
_ADAPTIVE_OUTPUTS = ("zone thermal comfort ashrae 55 adaptive", "zone thermal comfort cen 15251 adaptive")


def weather_file(model: Model, weather: Weather, clock: Clock) -> bytes:
    """The engine's copy of the weather for a run. This may take adaptive comfort reports out of the model."""
    if any(model.all(kind) for kind in _SIZED_ON_WEATHER):
        weather.check_complete(date(2000, *day) for day in weather.rows)
    _fit_adaptive_comfort(model, weather, clock)
    return weather.engine_copy(clock).encode()


def _fit_adaptive_comfort(model: Model, weather: Weather, clock: Clock) -> None:
    """The engine runs People's adaptive comfort models only on 365 days of hourly weather from 1 January.

    As a report they change no result, so they stay only if something in the model acts on them.
    """
    requests = [
        (fields, key)
        for fields in model.all("People").values()
        for key, value in fields.items()
        if key.startswith("thermal_comfort_model_") and str(value).lower() in _ADAPTIVE_MODELS
    ]
    if not requests:
        return
    user = _user_of_adaptive_comfort(model)
    if user is None:
        for fields, key in requests:
            del fields[key]
        return
    cause = f"{model.source}: {user} may act on an adaptive comfort model, which EnergyPlus cannot run"
    if includes_leap_day(clock):
        raise InputError(f"{cause} over 29 February. Choose a common year, or days without that one.")
    days = list(weather.rows)
    if (days[0], days[-1]) != ((1, 1), (12, 31)) or weather.row_minutes != 60:
        raise InputError(f"{cause} on {weather.source}. Give hourly weather from 1 January to 31 December.")


def _user_of_adaptive_comfort(model: Model) -> str | None:
    """An object that opens windows by an adaptive model, or hands its output to a program."""
    for kind, name, fields in model.each():
        if (
            kind == "AvailabilityManager:HybridVentilation"  # Its schedule may choose the adaptive modes.
            or str(fields.get("ventilation_control_mode")).lower() in _ADAPTIVE_VENTING
            or any(str(value).lower().startswith(_ADAPTIVE_OUTPUTS) for value in fields.values())
        ):
            return f"{kind} '{name}'"
    return None
