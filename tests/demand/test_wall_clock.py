"""Households, events and prices of demand response follow the region's wall clock."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from cozy.demand.matrix import Choices, demand_scenarios
from cozy.demand.scenario import load_setting
from cozy.home.house import open_house
from tests.support import write

REGION = """city = "Chicago"
[energy]
price_per_kwh = { electricity = 0.1 }
time_of_use = [{ hours = ["18:00", "19:00"], price_per_kwh = 0.5 }]
"""


def setting_of(tmp_path, region=REGION, **choices):
    (scenario,) = demand_scenarios(Choices(["commuters"], [str(write(tmp_path / "region.toml", region))], **choices))
    return load_setting(scenario)


@pytest.mark.parametrize("start", ["2025-03-07", "2025-07-07", "2025-10-31"])
def test_the_peak_price_meets_the_evening_event_on_every_day(tmp_path, start):
    setting = setting_of(tmp_path, start=start, days=4)
    for day in setting.starts:
        peak = [index for index, price in enumerate(setting.prices(day)) if price > 0.2]
        assert peak == list(setting.events[day].window(day)) == [20, 21]
    assert len(setting.notes) == (0 if start == "2025-07-07" else 1)


@pytest.mark.parametrize(("timezone", "hour"), [("", 18), ('timezone = "standard"\n', 17)])
def test_events_and_prices_in_utc_are_converted_alike(tmp_path, timezone, hour):
    events = write(tmp_path / "events.csv", "start (UTC),end (UTC)\n2025-07-07 23:00,2025-07-08 00:00")
    times = [datetime(2025, 7, 7) + timedelta(hours=later) for later in range(72)]
    rows = [f"{time:%Y-%m-%dT%H:%M}Z,{0.5 if time.hour == 23 else 0.1}" for time in times]
    prices = write(tmp_path / "prices.csv", "\n".join(["time,price_per_kwh", *rows]))
    setting = setting_of(tmp_path, timezone + REGION, events=events, prices=prices)
    ((day, event),) = setting.events.items()
    assert event.start == datetime(2025, 7, 7, hour)
    assert [index for index, price in enumerate(setting.prices(day)) if price > 0.2] == list(event.window(day))


@pytest.mark.slow
def test_a_summer_day_begins_at_seven_in_the_weathers_time(tmp_path):
    setting = setting_of(tmp_path, start="2025-07-07", days=1)
    (start,) = setting.starts
    with open_house(setting.scenario, setting.household, start, 1) as house:
        day = house.live(house.ordinary)
        outdoor_c = house.finish().energy.set_index("time").outdoor_c
    assert start == datetime(2025, 7, 7, 8)
    assert day.trace.outdoor_c == pytest.approx(outdoor_c["2025-07-07 07:00":"2025-07-08 06:30"].to_numpy())
    for member in setting.household.members:
        felt = day.sensations[member.name]
        assert tuple(~np.isnan(felt)) == member.at_home(start)
