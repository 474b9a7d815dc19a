"""Two months of a simulated home: its house runs in EnergyPlus, and its panels in pvlib, on the typical year."""

from dataclasses import replace
from datetime import UTC, date, datetime, time
from pathlib import Path

import numpy as np
import pandas as pd

from cozy.advisor import store
from cozy.advisor.home import Battery, HomeSettings, demo_home, load_home
from cozy.advisor.store import EXPORT, METER, SOLAR
from cozy.advisor.timeline import DAY, ROUND_S, Timeline
from cozy.advisor.weather import Sky, solar_kw
from cozy.generate.cities import city_weather
from cozy.home.devices import BASE, ROUND_HOURS, ROUNDS, Floats
from cozy.home.house import Day, open_house
from cozy.home.household import EvTable, Household, HouseholdFile, household_of, reference_households
from cozy.home.plans import timed_plan
from cozy.scenario import Scenario
from cozy.scenario.documents import read_toml, validate

DAYS = 60

_DAY_STARTS = "08:00"


def fill(db: Path, now: datetime | None = None) -> None:
    home = load_home(demo_home())
    today = now.date() if now else datetime.now(home.zone).date()
    store.add(db, _readings(home, today), store.ReadingSource("The demo", True, home.timezone, False))


def _readings(home: HomeSettings, today: date) -> pd.DataFrame:
    """For the DAYS before today, as the store takes them."""
    line, sky = Timeline(home.zone, today - DAYS * DAY, today - DAY), Sky(home)
    start = datetime.combine(line.first - DAY, time.fromisoformat(_DAY_STARTS))
    days = _live(home, start, sky)
    first = int(line.edges_s[0] - (start - sky.utc_offset).replace(tzinfo=UTC).timestamp()) // ROUND_S
    lived = pd.concat(pd.DataFrame({**day.operation.power_kw, "hvac": day.trace.hvac_kw}) for day in days)
    power_kw = lived.iloc[first : first + line.rounds].rename(columns={BASE: "lights_and_sockets"})

    generated_kw = solar_kw(home.pv, sky, line, sky.typical(line))
    net_kw = _after(home.battery, power_kw.sum(axis=1).to_numpy() - generated_kw)
    power_kw = power_kw.assign(**{SOLAR: generated_kw, METER: np.maximum(net_kw, 0), EXPORT: np.maximum(-net_kw, 0)})
    table = (ROUND_HOURS * power_kw).round(4).assign(start=pd.to_datetime(line.edges_s[:-1], unit="s", utc=True))
    return table.melt("start", var_name="channel", value_name="kwh").assign(seconds=ROUND_S)


def _live(home: HomeSettings, start: datetime, sky: Sky) -> list[Day]:
    """Everything runs at its usual time on the wall clock, and each appliance on so many days of the week."""
    assert home.city and home.ev
    household, days = _household(home), []
    devices, scenario = household.home, Scenario(building=household.building, weather=city_weather(home.city))
    with open_house(scenario, household, start, DAYS + 1) as house:
        for today in (start + index * DAY for index in range(DAYS + 1)):
            noon = today.replace(hour=12, tzinfo=home.zone)
            early = int(((noon.utcoffset() or sky.utc_offset) - sky.utc_offset).total_seconds()) // ROUND_S
            starts = {chore.name: chore.usual_start - early for chore in devices.chores}
            charging = range(devices.round_of(home.ev.usual_start) - early, ROUNDS)
            plan = timed_plan(devices, house.state, starts, ev_rounds=charging)
            running = {
                name: at for name, at in starts.items() if 3 * today.weekday() % 7 < home.appliances[name].runs_per_week
            }
            days.append(house.live(replace(plan, starts=running)))
    return days


def _household(home: HomeSettings) -> Household:
    """The commuters of demand response, with their hot water, lights and sockets, and this home's devices."""
    assert home.ev
    path = reference_households()["commuters"]
    commuters = validate(HouseholdFile, read_toml(path), path)
    all_day = (_DAY_STARTS, _DAY_STARTS)
    changes = {
        "day_starts": _DAY_STARTS,
        "heating_c": home.house.heating_c,
        "cooling_c": home.house.cooling_c,
        "limit_kw": 50,
        "chores": {name: each.model_copy(update={"window": all_day}) for name, each in home.appliances.items()},
        "ev": EvTable(power_kw=home.ev.power_kw, efficiency=1, plugged_in=all_day, driven_kwh=home.ev.daily_kwh),
    }
    return household_of(commuters.model_copy(update=changes), demo_home())


def _after(battery: Battery | None, net_kw: Floats) -> Floats:
    """A battery as most are set: it stores what would be exported, and gives it back as soon as the home would buy."""
    if not battery:
        return net_kw
    held_kwh, metered_kw = 0.0, []
    for kw in net_kw:
        room_kw = (battery.kwh - held_kwh) / battery.efficiency / ROUND_HOURS
        taken_kw = np.clip(-kw, -min(battery.power_kw, held_kwh / ROUND_HOURS), min(battery.power_kw, room_kw))
        held_kwh += ROUND_HOURS * taken_kw * (battery.efficiency if taken_kw > 0 else 1)
        metered_kw.append(kw + taken_kw)
    return np.array(metered_kw)
