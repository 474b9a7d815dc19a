"""The weather at the home: Open-Meteo's forecast where that reaches, and otherwise the typical year, labelled so."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from cozy.advisor import open_meteo
from cozy.advisor.home import OPEN_METEO, TYPICAL, Home
from cozy.advisor.timeline import ROUND_S, Timeline, spread
from cozy.base.errors import InputError
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import Weather, read_weather
from cozy.generate.cities import city_weather

_SUN = ("global_w_m2", "direct_w_m2", "diffuse_w_m2")
_FIELDS = {"temp_c": 6, "dew_point_c": 7, "humidity_pct": 8, "wind_m_per_s": 21} | dict(zip(_SUN, (13, 14, 15)))
_INFRARED, _SKY_COVER, _UNKNOWN = 12, slice(22, 24), 9999
_MOST_HOURS_FROM_THE_STATION = 2.5


@dataclass(frozen=True)
class Outlook:
    rounds: pd.DataFrame  # A row for each round of a timeline.
    is_forecast: bool
    note: str


class Sky:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.year = read_weather(home.weather or city_weather(str(home.city)))
        station = climate_of(self.year)
        self.utc_offset = timedelta(hours=station.utc_offset_h)
        self.latitude = station.latitude if home.latitude is None else home.latitude
        self.longitude = station.longitude if home.longitude is None else home.longitude
        for name, hours in (
            (f"time zone {home.timezone}", (datetime.now(home.zone).utcoffset() or timedelta()) / timedelta(hours=1)),
            (f"longitude {self.longitude:g}", station.utc_offset_h + (self.longitude - station.longitude) / 15),
        ):
            if abs((hours - station.utc_offset_h + 12) % 24 - 12) > _MOST_HOURS_FROM_THE_STATION:
                raise InputError(
                    f"The home's {name} is far from its weather, of {station.place}, so the sun would shine at the "
                    "wrong hours. Correct that (west is negative), or give a nearer city or weather file."
                )

    def outlook(self, line: Timeline) -> Outlook:
        hours, fault = self._forecast
        if hours is not None and hours.index[0] <= line.edges_s[0] and line.edges_s[-1] <= hours.index[-1]:
            return Outlook(_by_round(hours, line), True, "The weather is a forecast by Open-Meteo.com.")
        fault = "Open-Meteo's forecast does not reach that day" if hours is not None else fault
        return self.typical(line, fault)

    def typical(self, line: Timeline, reason: str = "") -> Outlook:
        first, last = (self._standard(each).date() for each in (line.edges_s[0] - 3600, line.edges_s[-1]))
        days = [first + timedelta(days=index) for index in range((last - first).days + 1)]
        self.year.check_complete(days)
        cells = [row.split(",") for day in days for row in self.year.rows_of(day)]
        rows = {name: [float(row[field]) for row in cells] for name, field in _FIELDS.items()}
        hours = pd.DataFrame(rows, index=np.concatenate([self._row_ends_s(day) for day in days]))
        kind = "a synthetic" if self.year.synthetic else "a typical"
        note = f"The weather is {kind} year's for {self._home.city or self.year.place}, not a forecast"
        return Outlook(_by_round(hours, line), False, f"{note}: {reason}." if reason else f"{note}.")

    def year_with_forecast(self, days: list[date]) -> Weather:
        """The typical year for the engine, with the forecast in place of these days, as far as it covers them."""
        hours, rows = self._forecast[0], dict(self.year.rows)
        assert hours is not None
        for day in days:
            ends_s = self._row_ends_s(day)
            means = _between(hours, np.append(ends_s[0] - 60 * self.year.row_minutes, ends_s), at=ends_s)
            rows[day.month, day.day] = [
                _rewritten(row, day, forecast) if hours.index[0] < end_s <= hours.index[-1] else _dated(row, day)
                for row, end_s, forecast in zip(self.year.rows_of(day), ends_s, means.to_dict("records"))
            ]
        return replace(self.year, rows=dict(sorted(rows.items())))

    @cached_property
    def _forecast(self) -> tuple[pd.DataFrame | None, str]:
        """The hours, or why there are none."""
        if (source := self._home.forecast) == TYPICAL:
            return None, ""
        url = open_meteo.URL if source == OPEN_METEO else source
        try:
            return open_meteo.fetch(url, self.latitude, self.longitude), ""
        except open_meteo.NoForecast as fault:
            return None, f"Open-Meteo gave none ({fault})"

    def _standard(self, unix_s: int) -> datetime:
        return datetime.fromtimestamp(int(unix_s), UTC) + self.utc_offset

    def _row_ends_s(self, day: date) -> np.ndarray:
        midnight_s = (datetime(day.year, day.month, day.day, tzinfo=UTC) - self.utc_offset).timestamp()
        step_s = 60 * self.year.row_minutes
        return int(midnight_s) + np.arange(step_s, 86_401, step_s)


def _by_round(hours: pd.DataFrame, line: Timeline) -> pd.DataFrame:
    return _between(hours, line.edges_s, at=line.edges_s[:-1] + ROUND_S // 2)


def _between(hours: pd.DataFrame, edges_s: np.ndarray, at: np.ndarray) -> pd.DataFrame:
    """The mean sun between edges, and all else at some times."""
    ends_s = hours.index.to_numpy()
    step_s = ends_s[1] - ends_s[0]
    return pd.DataFrame(
        {
            name: spread(ends_s - step_s, ends_s, values.clip(lower=0).to_numpy() * step_s, edges_s) / np.diff(edges_s)
            if name in _SUN
            else np.interp(at, ends_s, values)
            for name, values in hours.items()
        }
    )


def _dated(row: str, day: date) -> str:
    """A leap day borrows the rows of the day before."""
    year, _, _, rest = row.split(",", 3)
    return f"{year},{day.month},{day.day},{rest}"


def _rewritten(row: str, day: date, forecast: dict[str, float]) -> str:
    cells = _dated(row, day).split(",")
    for name, field in _FIELDS.items():
        cells[field] = f"{min(forecast[name], 39.9) if name == 'wind_m_per_s' else forecast[name]:.1f}"
    cells[_INFRARED], cells[_SKY_COVER] = str(_UNKNOWN), [f"{forecast['cloud_pct'] / 10:.0f}"] * 2  # The engine's sum.
    return ",".join(cells)
