"""The engine, the weather and the people follow one calendar."""

from datetime import date

import numpy as np
import pytest

import cozy
from tests.support import CHICAGO, box, write, write_stays

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
BY_WEEKDAY = "Schedule:Compact,Week,,Through: 12/31," + ",".join(
    [*(f"For: {day},Until: 24:00,{15 + index}" for index, day in enumerate(DAYS)), "For: AllOtherDays,Until: 24:00,10;"]
)


def coded_weather(path, leap_day):
    """Chicago, with each day's temperature spelling its date: 3.01 °C is 1 March."""
    lines = CHICAGO.read_text().splitlines()
    rows = [line.split(",") for line in lines[8:]]
    if leap_day:
        rows[1416:1416] = [[*row[:2], "29", *row[3:]] for row in rows[1392:1416]]
    coded = [",".join([*row[:6], f"{row[1]}.{int(row[2]):02}", "-10", *row[8:]]) for row in rows]
    return write(path, "\n".join(lines[:8] + coded))


@pytest.mark.parametrize("leap_day", [False, True], ids=["8760 rows", "8784 rows"])
@pytest.mark.parametrize(
    ("first", "days"),
    [
        ("2020-02-27", 5),
        ("2023-02-27", 4),
        ("2020-02-29", 2),
        ("2020-12-29", 6),
        pytest.param("2019-12-30", 64, marks=pytest.mark.slow),
        pytest.param("2020-12-30", 63, marks=pytest.mark.slow),
    ],
)
def test_days_and_weekdays_are_right_in_leap_years_and_over_new_year(tmp_path, scenario, leap_day, first, days):
    weather = coded_weather(tmp_path / "coded.epw", leap_day)
    stays = write_stays(tmp_path / "stays.csv", ["East"], date.fromisoformat(first), days)
    idf = box(["East"], steps_per_hour=1, heating="Week", extra=BY_WEEKDAY)
    result = cozy.run(scenario(idf, weather=weather, occupants=stays, days=days, round_minutes=60), "native")

    noon = result.zones.merge(result.energy).query("time.dt.hour == 12")
    dates = np.arange(first, np.datetime64(first) + days, dtype="datetime64[D]").tolist()
    assert list(result.daily) == [day.isoformat() for day in dates]
    assert noon.heating_c.tolist() == [15 + day.weekday() for day in dates]
    coded = [2.28 if (day.month, day.day) == (2, 29) and not leap_day else day.month + day.day / 100 for day in dates]
    assert noon.outdoor_c.tolist() == pytest.approx(coded)
    assert noon.head_count.tolist() == [1] * days


@pytest.mark.parametrize("first", [date(2023, 3, 11), date(2023, 11, 4)])
def test_daylight_saving_loses_and_doubles_nothing(tmp_path, scenario, first):
    extra = """
    RunPeriodControl:DaylightSavingTime,2nd Sunday in March,1st Sunday in November;
    Schedule:Compact,Office,,Through: 12/31,For: AllDays,Until: 09:00,16,Until: 17:00,21,Until: 24:00,16;"""
    stays = write_stays(tmp_path / "stays.csv", ["East"], first, 3)
    zones = cozy.run(scenario(box(["East"], heating="Office", extra=extra), occupants=stays, days=3), "native").zones
    assert len(zones) == 3 * 48
    assert set(np.diff(zones.time) / np.timedelta64(1, "m")) == {30}
    zones = zones[zones.time.dt.date != date(2023, 11, 5)]  # The engine keeps summer time to the end of that Sunday.
    assert (zones.heating_c == 21).tolist() == (zones.head_count == 1).tolist()


def test_an_hour_ending_spike_shows_at_that_hour(tmp_path, scenario):
    lines = CHICAGO.read_text().splitlines()
    cells = lines[8 + 24 + 13].split(",")
    assert cells[1:4] == ["1", "2", "14"]
    lines[8 + 24 + 13] = ",".join([*cells[:6], "35.0", *cells[7:]])
    energy = cozy.run(scenario(weather=write(tmp_path / "spike.epw", "\n".join(lines))), "maj").energy
    hottest = energy.loc[energy.outdoor_c.idxmax()]
    assert (f"{hottest.time:%H:%M}", hottest.outdoor_c) == ("14:00", 35)


def test_part_year_and_sub_hourly_weather_run(tmp_path, scenario):
    lines = CHICAGO.read_text().splitlines()
    header, rows = lines[:7], lines[8 : 8 + 24 * 3]
    halves = [",".join([*row.split(",")[:4], minute, *row.split(",")[5:]]) for row in rows for minute in ("30", "60")]
    whole_year = hold_energy(scenario(days=2))
    part = write(tmp_path / "part.epw", "\n".join([*header, "DATA PERIODS,1,1,Data,Sunday,1/1,1/3", *rows]))
    assert hold_energy(scenario(weather=part, days=2)) == pytest.approx(whole_year)
    with pytest.raises(cozy.InputError, match=r"01-01.*01-03.*2023-01-04"):
        cozy.run(scenario(weather=part, days=3), "maj")
    fine = write(tmp_path / "fine.epw", "\n".join([*header, "DATA PERIODS,1,2,Data,Sunday,1/1,1/3", *halves]))
    assert hold_energy(scenario(weather=fine, days=2)) == pytest.approx(whole_year, rel=0.02)


def hold_energy(scenario):
    return cozy.run(scenario, "const").kpis["hvac_kwh"]
