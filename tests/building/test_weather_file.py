"""Leap years in the engine's copy of the weather, and the adaptive comfort models that cannot have them."""

from datetime import date, timedelta

import pytest

import cozy
from cozy.base.clock import Clock
from cozy.building.energyplus.model import parse_idf
from cozy.building.energyplus.prepare import weather_file
from cozy.conditions.weather import parse_weather, read_weather
from tests.support import CHICAGO, bare_engine, box, write, write_stays

LINES = CHICAGO.read_text().splitlines()
RUNNING_MEAN = "Zone Thermal Comfort ASHRAE 55 Adaptive Model Running Average Outdoor Air Temperature"
SENSOR = f"EnergyManagementSystem:Sensor,Mean,East people,{RUNNING_MEAN};"


def adaptive(kind="AdaptiveASH55", extra=""):
    return box(extra=extra).replace("0.3,,Seated;", f"0.3,,Seated,,,EnclosureAveraged,,,,,,,{kind};")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("start", "idf"),
    [
        ("2024-02-28", adaptive()),
        ("2023-01-10", adaptive(extra=SENSOR)),
        slow("2023-01-10", adaptive()),
        slow("2023-12-30", adaptive("AdaptiveCEN15251")),
        slow("2024-12-30", adaptive(extra=SENSOR)),
        slow("2024-07-10", adaptive(extra=SENSOR)),
    ],
    ids=range(6),
)
def test_an_adaptive_comfort_report_changes_no_result(tmp_path, scenario, start, idf):
    stays = write_stays(tmp_path / "own.csv", first=date.fromisoformat(start))
    plain, reported = (
        cozy.run(scenario(text, start=start, days=4, occupants=stays), "native").kpis["hvac_kwh"]
        for text in (box(), idf)
    )
    assert reported == pytest.approx(plain) and plain > 1


def test_a_report_needs_no_whole_year():
    model = parse_idf(adaptive(), "m.idf")
    weather_file(model, parse_weather("\n".join(LINES[:56]), "w.epw"), Clock(date(2023, 1, 1), 2, 30))
    assert "adaptive" not in model.to_idf().lower()


@pytest.mark.parametrize(
    "extra",
    [SENSOR, "AirflowNetwork:MultiZone:Zone,East,ASHRAE55Adaptive;", "AvailabilityManager:HybridVentilation,H;"],
)
def test_a_model_that_acts_on_adaptive_comfort_keeps_it_or_is_refused_by_name(extra):
    model, year = parse_idf(adaptive(extra=extra), "m.idf"), read_weather(CHICAGO)
    weather_file(model, year, Clock(date(2024, 3, 1), 365, 30))
    assert model.to_idf().count("AdaptiveASH55") == 2
    with pytest.raises(cozy.InputError, match=f"m.idf: {extra.split(',')[0]} .*29 February"):
        weather_file(model, year, Clock(date(2024, 2, 28), 2, 30))
    with pytest.raises(cozy.InputError, match="1 January"):
        weather_file(model, parse_weather("\n".join(LINES[:56]), "w.epw"), Clock(date(2023, 1, 1), 2, 30))


def test_sizing_on_the_weather_needs_every_day():
    rows = [line.split(",") for line in LINES[8:56]]
    for row in rows[30:]:
        row[21] = "999"
    weather = parse_weather("\n".join([*LINES[:8], *map(",".join, rows)]), "w.epw")
    model = parse_idf(box(extra="SizingPeriod:WeatherFileDays,Cold,1,2,1,2;"), "m.idf")
    with pytest.raises(cozy.InputError, match="line 39"):
        weather_file(model, weather, Clock(date(2023, 1, 1), 1, 30))


@pytest.mark.parametrize(
    "start", ["2024-02-27", slow("2023-02-27"), slow("2024-03-01"), slow("2023-12-30"), slow("2024-12-30")]
)
@pytest.mark.parametrize("leap_file", [False, slow(True)])
def test_the_engine_has_the_right_weekday_and_weather_on_every_day(tmp_path, start, leap_file):
    clock, weather = Clock(date.fromisoformat(start), 5, 60), read_weather(CHICAGO)
    if leap_file:
        weather = parse_weather(weather.engine_copy(), "leap.epw")
    first, last = clock.start, clock.dates[-1] + timedelta(days=1)
    period = ",".join(f"{day.month},{day.day},{day.year}" for day in (first, last))
    outputs = "".join(
        f"Output:Variable,*,Site {name};" for name in ("Day Type Index", "Outdoor Air Drybulb Temperature")
    )
    idf = box(steps_per_hour=1, extra=outputs).replace("1,1,2023,1,2,2023", period)
    found = bare_engine(tmp_path, idf, write(tmp_path / "w.epw", weather.engine_copy(clock)))
    assert found["Environment,Site Day Type Index"][12:120:24] == [day.isoweekday() % 7 + 1 for day in clock.dates]
    noon_c = [float(weather.rows_of(day)[12].split(",")[6]) for day in clock.dates]
    assert found["Environment,Site Outdoor Air Drybulb Temperature"][12:120:24] == pytest.approx(noon_c)


@pytest.mark.slow
@pytest.mark.parametrize("year", [2023, 2024])
def test_a_run_may_fill_a_file_of_a_few_days(tmp_path, scenario, year):
    days = write(tmp_path / "july.epw", "\n".join(LINES[:8] + LINES[8 + 190 * 24 : 8 + 192 * 24]))
    run = {"start": f"{year}-07-10", "days": 2, "occupants": write_stays(tmp_path / "o.csv", first=date(year, 7, 10))}
    part, whole = (cozy.run(scenario(weather=path, **run), "native").kpis["hvac_kwh"] for path in (days, CHICAGO))
    assert part == pytest.approx(whole)
