"""Small homes whose bills can be worked by hand."""

from datetime import datetime

import pandas as pd

from cozy.advisor import Advisor, store
from tests.support import write

ZONE = "America/Los_Angeles"
PLACE = f'city = "Fresno"\ntimezone = "{ZONE}"\nforecast = "typical"\n'
TIME_OF_USE = """[energy]
currency = "USD"
price_per_kwh = { electricity = 0.30 }
time_of_use = [{hours = ["01:00", "04:00"], price_per_kwh = 0.10}, {hours = ["16:00", "21:00"], price_per_kwh = 0.50}]
"""
HOURLY = '[energy]\ncurrency = "USD"\nprice_file = "prices.csv"\n'
EV = "[ev]\ndaily_kwh = 21\npower_kw = 7\n"
DISHWASHER = (
    '[appliances.dishwasher]\npower_kw = 1.2\nhours = 1.5\nwindow = ["19:00", "07:00"]\nusual_start = "20:00"\n'
)


def advisor(folder, *parts, now="2026-07-14T09:00", place=PLACE):
    """The parts follow the place in the home's file."""
    write(folder / "home.toml", place + "".join(parts))
    return Advisor(folder / "home.db", now=datetime.fromisoformat(now))


def write_hours(path, first, values, column="price_per_kwh"):
    """Hourly values from a local midnight, stamped as the wall clock has them."""
    times = pd.date_range(first, periods=len(values), freq="h", tz=ZONE)
    write(path, f"time,{column}\n" + "".join(f"{time:%Y-%m-%d %H:%M},{value}\n" for time, value in zip(times, values)))


def store_readings(folder, first, step="1h", **channels):
    """A None is a gap."""
    starts = pd.date_range(first, periods=len(next(iter(channels.values()))), freq=step, tz=ZONE).tz_convert("UTC")
    table = pd.DataFrame(channels, dtype=float).assign(start=starts).melt("start", var_name="channel", value_name="kwh")
    table = table.dropna().assign(seconds=int(pd.Timedelta(step).total_seconds()))
    store.add(folder / "home.db", table, store.ReadingSource("test.csv", False, ZONE, False))


def hours_of(runs):
    return [f"{run.start:%a %H:%M}-{run.end:%H:%M}" for run in runs]
