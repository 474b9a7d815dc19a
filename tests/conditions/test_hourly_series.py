"""Hourly files as series in UTC, across the changes of the clock."""

from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from cozy.conditions.hourly import carbon_series, price_rows, price_series
from tests.support import write

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    ("times", "first"),
    [
        (["2024-03-31 00:00", "2024-03-31 01:00", "2024-03-31 03:00", "2024-03-31 04:00"], "2024-03-30 23:00"),
        (["27.10.2024 01:00", "27.10.2024 02:00", "27.10.2024 02:00", "27.10.2024 03:00"], "2024-10-26 23:00"),
        ([f"2024-06-01T0{hour}:00-05:00" for hour in range(4)], "2024-06-01 05:00"),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_prices(tmp_path, times, first, direction):
    rows = [f"{time},{price}" for time, price in zip(times, [100, -20, 30, 40])][::direction]
    series = price_series(write(tmp_path / "p.csv", "\n".join(["time,price_per_mwh", *rows])), PARIS)
    assert series.tolist() == pytest.approx([0.1, -0.02, 0.03, 0.04])
    assert list(series.index) == list(pd.date_range(first, periods=4, freq="h", tz="UTC"))


def test_carbon(tmp_path):
    series = carbon_series(write(tmp_path / "c.csv", "time (UTC),carbon_g_per_kwh\n2024-06-01 10:00,250"), PARIS)
    assert series.to_dict() == {pd.Timestamp("2024-06-01 10:00Z"): 0.25}


@pytest.mark.parametrize(("day", "prices"), [("03-31", [0, 1, 3, 4]), ("10-27", [0, 1, 2, 2, 3, 4])])
def test_a_file_with_24_hours_on_every_day_follows_the_clocks(tmp_path, day, prices):
    path = write(tmp_path / "p.csv", "time,price_per_kwh\n" + "".join(f"2024-{day} 0{h}:00,{h}\n" for h in range(5)))
    assert price_series(path, PARIS).tolist() == prices
    assert "'time (UTC+01:00)'" in price_rows(path).notes(PARIS)[0]
