"""Sunshine for each hour: pvlib's sun and clear sky, dimmed by clouds until each month has its table's totals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pvlib
from numpy.typing import NDArray
from scipy.special import expit

from cozy.base.errors import InputError
from cozy.generate.weather.hourly import HOURS, Series, by_month, each_hour, solved, standard_pressure_pa
from cozy.generate.weather.table import ClimateTable

YEAR = 2023

_SAMPLES_PER_HOUR = 6
_W_PER_DAILY_KWH = 1000 / 24
_DARKEST = 0.08  # The share of clear-sky radiation that the thickest cloud lets through.
_NO_BEAM_BELOW = 0.2
_LEAST_DIFFUSE = 0.06
_TWILIGHT_W = 2  # Real polar months have a little light from a sun below the horizon.
_MOST_OF_SPACE = 0.85  # No month on Earth gets more of the radiation above the atmosphere.


@dataclass(frozen=True)
class Sunshine:
    """Means in W/m² over the hour that ends at each row's time."""

    space_horizontal: Series
    space_normal: Series
    clear_horizontal: Series
    global_horizontal: Series
    direct_normal: Series
    diffuse_horizontal: Series


def sunshine(table: ClimateTable, brightness: Series) -> Sunshine:
    """`brightness` is a standard normal series, high when the sky is clear."""
    wanted = np.array(table.monthly.global_kwh_per_m2) * _W_PER_DAILY_KWH
    wanted_diffuse = np.array(table.monthly.diffuse_kwh_per_m2) * _W_PER_DAILY_KWH
    space, space_normal, clear, clear_normal, clear_beam = _clear_sky(table)
    _refuse_months(
        table, wanted > _MOST_OF_SPACE * by_month(space) + _TWILIGHT_W, "global_kwh_per_m2", "more than the sun gives"
    )
    # The cosine of the zenith angle, weighted by the beam, because the sun moves within the hour.
    height = np.divide(clear_beam, clear_normal, out=np.zeros(HOURS), where=clear_normal > 0)
    # In dry, clean air a month can have more sun than the model's clear sky.
    headroom = each_hour(np.clip(wanted / np.maximum(0.94 * by_month(clear), 1e-9), 1, 3))

    def share(offset: Series) -> Series:
        return np.asarray(_DARKEST + (1 - _DARKEST) * expit(offset + 1.6 * brightness))

    ceiling = clear * headroom
    total = solved(lambda offset: ceiling * share(offset), wanted, (-12, 12))
    leeway = 0.02 * wanted + _TWILIGHT_W
    _refuse_months(table, np.abs(by_month(total) - wanted) > leeway, "global_kwh_per_m2", "beyond any sky")
    clearness = np.divide(total, ceiling, out=np.zeros(HOURS), where=ceiling > 0)
    opening = np.clip((clearness - _NO_BEAM_BELOW) / (1 - _NO_BEAM_BELOW), 0, 0.98)
    opening **= 1 / np.sqrt(np.maximum(height, 0.05))  # A low sun has more clouds in its way.
    beam = solved(
        lambda offset: np.minimum(clear_beam * headroom * opening ** np.exp(-offset), (1 - _LEAST_DIFFUSE) * total),
        wanted - wanted_diffuse,
        (-6, 3),
    )
    missed = np.abs(by_month(total - beam) - wanted_diffuse) > leeway
    _refuse_months(table, missed, "diffuse_kwh_per_m2", "too small a share of global_kwh_per_m2 for any sky")
    direct = np.divide(beam, height, out=np.zeros(HOURS), where=height > 0)
    return Sunshine(space, space_normal, clear, total, direct, total - beam)


def _clear_sky(table: ClimateTable) -> list[Series]:
    """Hourly means: above the atmosphere (horizontal, normal), and under a clear sky (global, normal, beam)."""
    minutes = (np.arange(HOURS * _SAMPLES_PER_HOUR) + 0.5) * 60 / _SAMPLES_PER_HOUR - 60 * table.utc_offset_h
    times = pd.Timestamp(YEAR, 1, 1, tz="UTC") + pd.to_timedelta(minutes, unit="min")
    elevation_deg = pvlib.solarposition.ephemeris(times, table.latitude, table.longitude)["elevation"].to_numpy()
    up, height = elevation_deg > 0, np.sin(np.radians(elevation_deg))
    space = np.asarray(pvlib.irradiance.get_extra_radiation(times))
    clear = pvlib.clearsky.simplified_solis(
        np.maximum(elevation_deg, 0.01),
        aod700=0.1,
        precipitable_water=1.5,
        pressure=standard_pressure_pa(table.elevation_m),
        dni_extra=space,
    )
    samples = (space * height, space, clear["ghi"], clear["dni"], clear["dni"] * height)
    return [np.where(up, each, 0).reshape(HOURS, -1).mean(axis=1) for each in samples]


def _refuse_months(table: ClimateTable, wrong: NDArray[np.bool_], key: str, cause: str) -> None:
    if wrong.any():
        month = int(wrong.argmax())
        raise InputError(
            f"monthly.{key} is {getattr(table.monthly, key)[month]:g} in month {month + 1}, which is {cause} at "
            f"latitude {table.latitude:g}. Give kWh/m² a day on the horizontal, and a latitude that is negative south."
        )
