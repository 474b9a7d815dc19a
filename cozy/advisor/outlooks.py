"""A day's weather, solar power and prices."""

from datetime import date

import numpy as np
from numpy.typing import ArrayLike

from cozy.advisor.context import Context
from cozy.advisor.results import PricedSpan, Prices, Series, SolarForecast, Span, WeatherForecast
from cozy.advisor.solar import solar_kw
from cozy.advisor.timeline import Timeline, stretches
from cozy.demand.plan import ROUND_HOURS
from cozy.errors import InputError


def series_of(line: Timeline, **values: ArrayLike) -> Series:
    listed = {name: np.asarray(each).tolist() for name, each in values.items()}
    return Series(time=[line.time(index) for index in range(line.rounds)], values=listed)


def span_of(line: Timeline, rounds: range) -> Span:
    return Span(start=line.time(rounds.start), end=line.time(rounds.stop))


def weather_forecast(context: Context, day: date) -> WeatherForecast:
    outlook = context.sky.outlook(line := context.whole(day))
    outdoor_c, sun_w_m2 = (outlook.rounds[name].to_numpy() for name in ("temp_c", "global_w_m2"))
    return WeatherForecast(
        day=day,
        is_forecast=outlook.is_forecast,
        lowest_c=outdoor_c.min(),
        highest_c=outdoor_c.max(),
        warmest_at=line.time(int(outdoor_c.argmax())),
        sun_kwh_per_m2=ROUND_HOURS * sun_w_m2.sum() / 1000,
        notes=[outlook.note],
        series=series_of(line, outdoor_c=outdoor_c, sun_w_m2=sun_w_m2),
    )


def solar_forecast(context: Context, day: date) -> SolarForecast:
    if not context.home.pv:
        raise InputError(f"{context.home_file} has no solar panels. If the home has some, add [pv].")
    outlook = context.sky.outlook(line := context.whole(day))
    power_kw = solar_kw(context.home.pv, context.sky, line, outlook)
    strong = np.flatnonzero((power_kw >= power_kw.max() / 2) & (power_kw > 0)).tolist()
    return SolarForecast(
        day=day,
        is_forecast=outlook.is_forecast,
        kwh=ROUND_HOURS * power_kw.sum(),
        peak_kw=power_kw.max(),
        best_hours=span_of(line, range(strong[0], strong[-1] + 1)) if strong else None,
        notes=[outlook.note],
        series=series_of(line, solar_kw=power_kw),
    )


def prices(context: Context, day: date) -> Prices:
    per_kwh, notes = context.tariff.all_prices(line := context.whole(day))
    return Prices(
        day=day,
        currency=context.tariff.currency,
        lowest_price_per_kwh=per_kwh.min(),
        highest_price_per_kwh=per_kwh.max(),
        export_price_per_kwh=context.home.export_price_per_kwh,
        periods=[
            PricedSpan(**dict(span_of(line, rounds)), price_per_kwh=price)
            for price, rounds in stretches(per_kwh.round(4))
        ],
        notes=list(notes),
        series=series_of(line, price_per_kwh=per_kwh),
    )
