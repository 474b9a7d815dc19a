"""A client for Open-Meteo's forecast API (open-meteo.com, data under CC BY 4.0)."""

from urllib.parse import urlencode

import numpy as np
import pandas as pd

from cozy.llm.text import Scrubber, json_object, shortened

URL = "https://api.open-meteo.com/v1/forecast"
LIMIT_S = 4.0

# Our name for each of its variables, its unit, and what is believable. As in an EPW file, the sun is the mean of the
# hour before each time, and the rest is as it is at that time.
_VARIABLES = {
    "temperature_2m": ("temp_c", "°C", -70, 70),
    "dew_point_2m": ("dew_point_c", "°C", -70, 70),
    "relative_humidity_2m": ("humidity_pct", "%", 0, 100),
    "wind_speed_10m": ("wind_m_per_s", "m/s", 0, 100),
    "cloud_cover": ("cloud_pct", "%", 0, 100),
    "shortwave_radiation": ("global_w_m2", "W/m²", -10, 1500),
    "direct_normal_irradiance": ("direct_w_m2", "W/m²", -10, 1500),
    "diffuse_radiation": ("diffuse_w_m2", "W/m²", -10, 1500),
}


class NoForecast(Exception):
    """The message says why, in a few words."""


def fetch(url: str, latitude: float, longitude: float) -> pd.DataFrame:
    """Hours by their end in Unix time, from five days ago for as long as all values are given."""
    from cozy.llm.exchange import download

    query = {
        "latitude": f"{latitude:.2f}",  # About a kilometre: all that the model needs to know of an address.
        "longitude": f"{longitude:.2f}",
        "hourly": ",".join(_VARIABLES),
        "wind_speed_unit": "ms",
        "timeformat": "unixtime",
        "past_days": 5,
        "forecast_days": 16,
    }
    try:
        response = download(f"{url}?{urlencode(query, safe=',')}", LIMIT_S)
    except TimeoutError:
        raise NoForecast(f"no reply within {LIMIT_S:g} s") from None
    except ConnectionError as error:
        raise NoForecast(str(error)) from None
    reply = json_object(response.content) or {}
    if response.status_code != 200:
        reason = shortened(Scrubber(()).line(str(reply.get("reason", ""))), 100)
        raise NoForecast(f"HTTP {response.status_code} {reason}".strip())
    try:
        ends_s, hours = np.array(reply["hourly"]["time"], dtype=np.int64), {}
        for theirs, (ours, unit, low, high) in _VARIABLES.items():
            hours[ours] = values = np.array(reply["hourly"][theirs], dtype=float)
            if reply["hourly_units"][theirs] != unit or (values < low).any() or (values > high).any():
                raise ValueError
        table = pd.DataFrame(hours, index=ends_s).dropna()
        if table.empty or (np.diff(table.index) != 3600).any():
            raise ValueError
    except (KeyError, TypeError, ValueError, OverflowError):
        raise NoForecast("its reply is no hourly forecast") from None
    return table
