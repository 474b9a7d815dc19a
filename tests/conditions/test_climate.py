from datetime import date, timedelta

import pytest

from cozy import InputError
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import parse_weather
from tests.support import CHICAGO

LINES = CHICAGO.read_text(encoding="latin-1").splitlines()


def climate(lines):
    return climate_of(parse_weather("\n".join(lines), "place.epw"))


def made_year(dry_bulb_c, humidity_pct=50):
    days = [date(2023, 1, 1) + timedelta(days=day) for day in range(365)]
    rows = [
        f"2023,{day.month},{day.day},{hour},0,?,{dry_bulb_c(day, hour)},0,{humidity_pct}" + ",0" * 13
        for day in days
        for hour in range(1, 25)
    ]
    return [LINES[0], "DESIGN CONDITIONS,0", *LINES[2:8], *rows]


def test_the_place_and_design_days_are_those_of_the_header():
    chicago = climate(LINES)
    assert (chicago.latitude, chicago.longitude, chicago.utc_offset_h, chicago.elevation_m) == (41.98, -87.92, -6, 201)
    assert chicago.design == (1, -20.0, 7, 33.3, 23.7, 10.5)


def test_without_stated_design_days_the_year_gives_similar_ones():
    stated, observed = climate(LINES).design, climate([LINES[0], "DESIGN CONDITIONS,0", *LINES[2:]]).design
    assert observed == pytest.approx(stated, abs=1.6)
    assert (observed.coldest_month, observed.hottest_month) == (1, 7)


def test_degree_days_count_daily_means_not_hours():
    """January's days average 8 °C and July's 23 °C. The rest swing about 18 °C, and so count for nothing."""
    year = climate(made_year(lambda day, hour: {1: 8, 7: 23}.get(day.month, 18) + (6 if hour > 12 else -6)))
    assert (year.heating_degree_days(), year.cooling_degree_days()) == (31 * 10, 31 * 5)
    assert year.heating_degree_days(base_c=10) == 31 * 2
    assert year.monthly_mean_c == (8, 18, 18, 18, 18, 18, 23, 18, 18, 18, 18, 18)
    assert (year.design.heating_c, year.design.cooling_c, year.design.cooling_range_k) == (2, 29, 12)


def test_the_wet_bulb_is_that_of_a_psychrometric_chart():
    assert climate(made_year(lambda day, hour: 30, 50)).design.cooling_wet_bulb_c == pytest.approx(22.0, abs=0.5)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (LINES[: 8 + 24 * 40], "place.epw has 40 days"),
        (["LOCATION,Nowhere", *LINES[1:]], "place.epw, line 1: LOCATION"),
    ],
)
def test_a_file_that_cannot_describe_a_climate_is_refused(lines, words):
    with pytest.raises(InputError, match=words):
        climate(lines)
