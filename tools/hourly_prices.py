"""Make the synthetic hourly prices of the region `chicago`. They are fitted to no market.

    python tools/hourly_prices.py > models/homes/regions/chicago-prices.csv

A delivery charge, plus a wholesale price that rises steeply with an invented net load: daily peaks, cooling and heating
by the city's real weather, less the sun, and seeded wind that lasts for about a day.
"""

from datetime import date

import numpy as np

from cozy.base.clock import Clock
from cozy.base.draws import Draws
from cozy.conditions.weather import read_weather
from cozy.generate.cities import city_weather

DELIVERY_PER_KWH, TYPICAL_WHOLESALE_PER_KWH, WIND_MEMORY = 0.06, 0.045, 0.95


def main() -> None:
    clock = Clock(date(2025, 1, 1), 365, 60)
    outdoor_c, solar_w_m2 = read_weather(city_weather("Chicago")).by_round(clock)
    hour = np.arange(clock.rounds) % 24

    def peak(at: float, width_h: float) -> np.ndarray:
        return np.exp(-((((hour - at + 12) % 24 - 12) / width_h) ** 2) / 2)

    wind = np.sqrt(1 - WIND_MEMORY**2) * Draws(0, ["wind"]).normal("prices", np.arange(clock.rounds))[:, 0]
    for index in range(1, clock.rounds):
        wind[index] += WIND_MEMORY * wind[index - 1]
    is_weekend = np.repeat([day.weekday() >= 5 for day in clock.dates], 24)
    load = 0.45 * peak(7.5, 1.5) + 0.9 * peak(19, 2.2) - 0.5 * peak(3, 2.5) - 0.2 * is_weekend - 0.25 * wind
    load += 0.07 * np.maximum(outdoor_c - 22, 0) + 0.02 * np.maximum(5 - outdoor_c, 0) - 0.7 * solar_w_m2 / 1000

    print("time,price_per_kwh")
    for time, price in zip(clock.times.tolist(), DELIVERY_PER_KWH + TYPICAL_WHOLESALE_PER_KWH * np.exp(load)):
        print(f"{time:%Y-%m-%d %H:%M},{price:.3f}")


if __name__ == "__main__":
    main()
