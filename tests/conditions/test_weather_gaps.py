"""Weather files with missing readings, against the same files whole."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cozy
from cozy.base.clock import Clock
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import parse_weather, read_weather
from tests.support import CHICAGO, SHARED, bare_engine, box, needs_shared, write

LINES = CHICAGO.read_text().splitlines()
HEADER, ROWS = LINES[:8], LINES[8:]
JULY = ROWS[190 * 24 : 197 * 24]  # The 10th to the 16th.
DEW, HUMIDITY, PRESSURE, INFRARED, GLOBAL, DIRECT, DIFFUSE = 7, 8, 9, 12, 13, 14, 15
DIRECTION, WIND, COVER, OPAQUE = 20, 21, 22, 23
SUN = (GLOBAL, DIRECT, DIFFUSE)
CODES = {DEW: 99.9, HUMIDITY: 999, PRESSURE: 999999, DIRECTION: 999, WIND: 999, COVER: 99, OPAQUE: 99}
CODES |= dict.fromkeys((INFRARED, *SUN), 9999) | dict.fromkeys((16, 17, 18), 999999) | {19: 9999}


def without(columns, rows=JULY, where=None, written=None, header=HEADER):
    cells = [row.split(",") for row in rows]
    for index in range(len(rows)) if where is None else where:
        for column in columns:
            cells[index][column] = str(CODES[column] if written is None else written)
    return "\n".join([*header, *map(",".join, cells), ""])


def column(text, number):
    weather = parse_weather(text, "w.epw")
    return np.array([float(row.split(",")[number]) for day in weather.rows.values() for row in day])


WHOLE = without([])


def test_a_whole_file_reaches_the_engine_unchanged():
    weather = read_weather(CHICAGO)
    assert weather.engine_copy(Clock(date(2023, 1, 1), 365, 30)).splitlines()[8:] == ROWS
    assert not weather.notes and not weather.gaps


@needs_shared
@pytest.mark.parametrize("city", ["Cairo", "LA", "Mumbai", "Paris", "Scranton"])
def test_real_years_lack_nothing(city):
    weather = read_weather(SHARED / "weather" / f"{city}.epw.gz")
    assert not weather.notes and not weather.gaps


@pytest.mark.parametrize(
    ("lost", "number", "most_rms"),
    [
        ([DEW], DEW, 0.3),
        ([HUMIDITY], HUMIDITY, 1),
        ([PRESSURE], PRESSURE, 600),
        ([GLOBAL], GLOBAL, 3),
        ([DIRECT], DIRECT, 15),
        ([DIFFUSE], DIFFUSE, 4),
        ([DIRECT, DIFFUSE], DIRECT, 60),
        ([DIRECT, DIFFUSE], DIFFUSE, 35),
        ([OPAQUE], OPAQUE, 3),
        ([COVER, OPAQUE], OPAQUE, 4),
    ],
)
def test_a_lost_field_follows_from_the_others(lost, number, most_rms):
    error = column(without(lost), number) - column(WHOLE, number)
    assert np.sqrt(np.mean(error**2)) < most_rms
    assert not parse_weather(without(lost), "w.epw").gaps


@pytest.mark.parametrize("written", ["", " ", "-999", "-9999", "NaN", "9999.0", "99999", "0"])
def test_every_way_to_write_missing_sun_reads_alike(written):
    expected = column(without([DIRECT, DIFFUSE]), DIRECT)
    derived = column(without([DIRECT, DIFFUSE], written=written), DIRECT)
    lit = column(WHOLE, GLOBAL) > 50
    assert derived[lit].tolist() == expected[lit].tolist()


def test_units_that_the_format_does_not_have_are_no_readings():
    assert column(without([PRESSURE], written=1013), PRESSURE) == pytest.approx(98_934, abs=5)  # At 201 m.
    assert column(without([HUMIDITY], written=0.6), HUMIDITY) == pytest.approx(column(WHOLE, HUMIDITY), abs=3)


def test_a_short_gap_in_everything_is_bridged():
    text = without(CODES, where=[34, 35, 36])
    assert not parse_weather(text, "w.epw").gaps
    for number in (DEW, PRESSURE, WIND):
        before, *_, after = column(WHOLE, number)[33:38]
        assert column(text, number)[33:38] == pytest.approx(np.linspace(before, after, 5), abs=0.06)
    assert column(text, GLOBAL)[34:37].sum() == pytest.approx(column(WHOLE, GLOBAL)[34:37].sum(), rel=0.2)


def test_the_wind_turns_the_short_way_round():
    rows = without([DIRECTION], where=[0], written=340).splitlines()[8:]
    rows = without([DIRECTION], rows, where=[2], written=40).splitlines()[8:]
    rows = without([WIND], rows, written=3).splitlines()[8:]
    assert column(without([DIRECTION], rows, where=[1]), DIRECTION)[:3].tolist() == [340, 10, 40]


def test_missing_sun_at_night_is_darkness():
    night = [index for index in range(len(JULY)) if not 3 < index % 24 < 20]
    assert column(without(SUN, where=night), GLOBAL).tolist() == column(WHOLE, GLOBAL).tolist()


@pytest.mark.parametrize(
    ("lost", "field"),
    [(SUN, 14), ([GLOBAL, DIRECT], 14), ([GLOBAL, DIFFUSE], 14), ([DEW, HUMIDITY], 8), ([WIND], 22), ([DIRECTION], 21)],
)
def test_a_long_gap_is_refused_with_its_line_but_only_for_its_own_day(lost, field):
    weather = parse_weather(without(lost, where=range(34, 38)), "w.epw")
    with pytest.raises(cozy.InputError, match=rf"w.epw, line 43: 07-11 .*\(field {field}\)"):
        weather.check_covers(Clock(date(2023, 7, 10), 2, 30))
    assert list(weather.gaps) == [(7, 11)]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(sorted(CODES)), st.integers(0, 47), st.integers(1, 30)), max_size=8))
def test_stated_readings_stay_and_no_code_reaches_the_engine_unrefused(holes):
    rows = JULY[:48]
    for number, first, count in holes:
        rows = without([number], rows, range(first, min(first + count, 48))).splitlines()[8:]
    text = without([], rows)
    refused = np.repeat([day in parse_weather(text, "w.epw").gaps for day in [(7, 10), (7, 11)]], 24)
    for number in (DEW, HUMIDITY, PRESSURE, *SUN, DIRECTION, WIND):
        stated, read = np.array([float(row.split(",")[number]) for row in rows]), column(text, number)
        assert (read == stated)[stated != CODES[number]].all()
        assert (refused | ((read != CODES[number]) & (read >= 0))).all()


def test_forecasts_get_the_derived_sun():
    clock = Clock(date(2023, 7, 10), 7, 30)
    derived, whole = (parse_weather(text, "w.epw").by_round(clock)[1] for text in (without([GLOBAL]), WHOLE))
    assert derived == pytest.approx(whole, abs=10)


def test_design_days_take_no_code_for_a_humidity():
    header = [HEADER[0], "DESIGN CONDITIONS,0", *HEADER[2:]]
    whole, derived = (climate_of(parse_weather(without(lost, ROWS, header=header), "")) for lost in ([], [HUMIDITY]))
    assert derived.design.cooling_wet_bulb_c == pytest.approx(whole.design.cooling_wet_bulb_c, abs=0.2)
    with pytest.raises(cozy.InputError, match="hottest hours"):
        climate_of(parse_weather(without([DEW, HUMIDITY], ROWS, header=header), ""))


def office_kwh(path, start="2023-07-10", days=3):
    return cozy.run(cozy.load_scenario(weather=path, start=start, days=days), "const").kpis["hvac_kwh"]


@pytest.mark.slow
def test_a_file_of_global_sun_and_dew_point_cools_like_the_whole_one(tmp_path):
    lost = write(tmp_path / "lost.epw", without([HUMIDITY, PRESSURE, INFRARED, DIRECT, DIFFUSE], ROWS))
    assert office_kwh(lost) == pytest.approx(office_kwh(CHICAGO), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["2023-01-09", "2023-07-10"])
def test_the_office_uses_within_2_percent_of_its_energy_on_the_whole_file(tmp_path, start):
    whole = office_kwh(CHICAGO, start, 7)
    for lost in ([DEW, DIRECT], [HUMIDITY, PRESSURE, DIFFUSE], [DIRECT, DIFFUSE], [INFRARED, COVER, OPAQUE]):
        assert office_kwh(write(tmp_path / "lost.epw", without(lost, ROWS)), start, 7) == pytest.approx(whole, rel=0.02)


@pytest.mark.slow
def test_the_engine_takes_daylight_from_the_radiation_and_not_from_the_illuminances(tmp_path):
    idf = box(extra="Output:Variable,*,Site Exterior Horizontal Sky Illuminance,Hourly;")
    lost = write(tmp_path / "lost.epw", without([16, 17, 18, 19], ROWS))
    (whole,), (derived,) = (bare_engine(tmp_path / "bare", idf, path).values() for path in (CHICAGO, lost))
    assert derived == whole and max(whole) > 5000


def test_rows_of_half_an_hour_have_their_own_sun_and_their_own_short_gap():
    header = [*HEADER[:7], "DATA PERIODS,1,2,Data,Sunday,7/10,7/16"]
    halves = [row for row in JULY for _ in range(2)]
    derived = column(without([DIRECT, DIFFUSE], halves, header=header), DIRECT)
    assert derived.mean() == pytest.approx(column(WHOLE, DIRECT).mean(), rel=0.1)
    gaps = [parse_weather(without([WIND], halves, range(20, 20 + rows), header=header), "").gaps for rows in (6, 7)]
    assert list(map(list, gaps)) == [[], [(7, 10)]]


def test_without_a_position_no_sun_is_derived():
    weather = parse_weather(without([DIRECT], header=["LOCATION,Somewhere", *HEADER[1:]]), "w.epw")
    assert len(weather.gaps) == 7
