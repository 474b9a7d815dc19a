"""Synthetic years, read back by pvlib's EPW reader and by the engine, and set beside real years."""

import io
import re
from functools import cache

import numpy as np
import pvlib
import pytest

from cozy.base.files import read_text
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import parse_weather, read_weather
from cozy.generate.cities import cities, city_weather, climate_table, find_city
from cozy.generate.weather.synthesis import synthetic_epw
from cozy.generate.weather.table import derive_table, read_climate_table
from tests.support import CHICAGO, SHARED, bare_engine, box, needs_shared, write

SYNTHETIC = [city.name for city in cities().values() if city.synthetic]
REAL = [city.name for city in cities().values() if not city.synthetic]


@cache
def table_of(city):
    found = find_city(city)
    return (
        read_climate_table(climate_table(found)) if found.synthetic else derive_table(read_weather(city_weather(city)))
    )


@cache
def text_of(city, seed=0):
    return synthetic_epw(table_of(city), seed)


@cache
def frame(text):
    return pvlib.iotools.read_epw(io.StringIO(text), coerce_year=2023)[0]


def degree_days(hours):
    daily_c = hours.temp_air.to_numpy().reshape(-1, 24).mean(axis=1)
    return [(18 - daily_c).clip(0).sum(), (daily_c - 18).clip(0).sum()]


def on_wall_kwh(hours, table, facing_deg):
    """pvlib stamps a row with the start of its hour."""
    sun = pvlib.solarposition.ephemeris(hours.index + np.timedelta64(30, "m"), table.latitude, table.longitude)
    light = [hours[key].to_numpy() for key in ("dni", "ghi", "dhi")]
    plane = pvlib.irradiance.get_total_irradiance(90, facing_deg, sun.zenith.values, sun.azimuth.values, *light)
    return plane["poa_global"].sum() / 1000


def humid_heat(hours):
    """Enthalpy above 40 kJ/kg in office hours: the work of cooling fresh air."""
    day = hours[hours.hour.between(9, 20)]
    vapour_pa = 611.2 * np.exp(17.62 * day.temp_dew / (243.12 + day.temp_dew))
    ratio = 0.622 * vapour_pa / (day.atmospheric_pressure - vapour_pa)
    return (1.006 * day.temp_air + ratio * (2501 + 1.86 * day.temp_air) - 40).clip(lower=0).sum()


def assert_alike(made, real, table):
    assert degree_days(made) == pytest.approx(degree_days(real), rel=0.1, abs=50)
    assert made.ghi_infrared.mean() == pytest.approx(real.ghi_infrared.mean(), rel=0.01)
    assert on_wall_kwh(made, table, 180) == pytest.approx(on_wall_kwh(real, table, 180), rel=0.1)
    # Together, since some real files have their sunshine half an hour early or late.
    east_and_west = [on_wall_kwh(hours, table, 90) + on_wall_kwh(hours, table, 270) for hours in (made, real)]
    assert east_and_west[0] == pytest.approx(east_and_west[1], rel=0.1)


@needs_shared
@pytest.mark.parametrize("city", SYNTHETIC)
def test_a_synthetic_city_is_like_its_real_year(city):
    path = SHARED / "weather" / f"{city}.epw.gz"
    made, real = frame(text_of(city)), frame(read_text(path))
    assert_alike(made, real, table_of(city))
    assert humid_heat(made) == pytest.approx(humid_heat(real), rel=0.1)
    derived = derive_table(read_weather(path))
    assert derived.model_copy(update={"name": city, "source": table_of(city).source}) == table_of(city)


@pytest.mark.parametrize("seed", [0, 1])
def test_chicago_made_from_its_own_statistics_is_like_chicago(seed):
    made, real = frame(text_of("Chicago", seed)), frame(read_text(CHICAGO))
    assert_alike(made, real, table_of("Chicago"))
    assert humid_heat(made) == pytest.approx(humid_heat(real), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("city", REAL)
def test_so_is_every_station_of_the_engine(city):
    assert_alike(frame(text_of(city)), frame(read_text(city_weather(city))), table_of(city))


@pytest.mark.parametrize("city", SYNTHETIC)
def test_each_month_has_its_tables_statistics(city):
    hours, wanted = frame(text_of(city)), table_of(city).monthly
    months, days = hours.groupby("month"), hours.groupby(["month", "day"]).temp_air
    for made, statistic, within in [
        (months.temp_air.mean(), wanted.mean_c, 0.02),
        (days.mean().groupby("month").std(ddof=0), wanted.spread_k, 0.02),
        ((days.max() - days.min()).groupby("month").mean(), wanted.range_k, 0.1),
        (hours.groupby(["month", "hour"]).temp_air.mean().groupby("month").std(ddof=0) * 8**0.5, wanted.swing_k, 0.4),
        (months.temp_dew.mean(), wanted.dew_point_c, 0.05),
        (months.ghi.mean() * 0.024, wanted.global_kwh_per_m2, 0.01),
        (months.dhi.mean() * 0.024, wanted.diffuse_kwh_per_m2, 0.01),
        (months.wind_speed.mean(), wanted.wind_m_per_s, 0.05),
        (months.opaque_sky_cover.mean(), wanted.sky_cover_tenths, 0.05),
    ]:
        assert list(made) == pytest.approx(statistic, abs=within)
    assert climate_of(parse_weather(text_of(city), city)).design._asdict() == table_of(city).design.model_dump()


def assert_consistent(hours):
    assert (hours.temp_dew <= hours.temp_air).all()
    assert ((hours.dhi >= 0) & (hours.dhi <= hours.ghi) & (hours.ghi <= hours.etr + 1)).all()
    assert hours.dni.between(0, hours.etrn).all()
    assert (hours.ghi_infrared <= 5.6704e-8 * (hours.temp_air + 273.15) ** 4 + 1).all()
    assert hours.total_sky_cover.between(0, 10).all()
    assert hours.wind_direction.between(0, 360).all()
    assert (hours.wind_speed >= 0).all()
    humidity_pct = pvlib.atmosphere.rh_from_tdew(hours.temp_air, hours.temp_dew)
    assert (hours.relative_humidity - humidity_pct).abs().max() < 1


@pytest.mark.parametrize("city", ["Mumbai", "Scranton"])
def test_the_fields_agree_with_each_other(city):
    hours = frame(text_of(city))
    assert_consistent(hours)
    assert hours.atmospheric_pressure.mean() == pytest.approx(
        pvlib.atmosphere.alt2pres(table_of(city).elevation_m), 1e-3
    )
    noon = hours[hours.hour == 13]
    assert noon.dni.corr(noon.total_sky_cover) < -0.7
    mean_day = hours.groupby("hour").temp_air.mean()
    assert 5 <= mean_day.idxmin() <= 7
    assert 14 <= mean_day.idxmax() <= 16


def test_warm_and_cold_spells_last_as_in_the_real_year():
    def persistence(text):
        daily = frame(text).groupby(["month", "day"]).temp_air.mean()
        return (daily - daily.groupby("month").transform("mean")).autocorr()

    assert persistence(text_of("Chicago")) == pytest.approx(persistence(read_text(CHICAGO)), abs=0.15)


def test_the_seed_alone_decides_the_days():
    assert synthetic_epw(table_of("Chicago"), 0) == text_of("Chicago")
    assert (frame(text_of("Chicago", 1)).temp_air - frame(text_of("Chicago")).temp_air).abs().mean() > 2


def test_a_polar_year_in_the_south_has_its_dark_and_its_midnight_sun():
    paris = table_of("Paris")
    sun = (6.0, 3.5, 1.2, 0.1, 0, 0, 0, 0, 0.6, 2.5, 5.2, 7.0)
    changes = {"global_kwh_per_m2": sun, "diffuse_kwh_per_m2": tuple(0.6 * kwh for kwh in sun)}
    monthly = paris.monthly.model_copy(update=changes | {"sky_cover_tenths": None, "sky_emissivity": None})
    hours = frame(synthetic_epw(paris.model_copy(update={"latitude": -78.0, "monthly": monthly}), 0))
    assert_consistent(hours)
    assert hours.ghi[hours.month == 6].max() == 0 < hours.ghi[hours.month == 12].min()
    assert list(hours.groupby("month").temp_air.mean()) == pytest.approx(monthly.mean_c, abs=0.02)


@pytest.mark.parametrize("city", ["Mumbai", pytest.param("Paris", marks=pytest.mark.slow)])
def test_the_engine_runs_the_year_and_finds_the_sun_where_the_file_has_it(city, tmp_path):
    """Mumbai's clock is half an hour off the whole hours, and both clocks are well ahead of the sun."""
    outputs = "Output:Variable,*,Site Solar Altitude Angle,Timestep;"
    outputs += "Output:Variable,*,Site Outdoor Air Drybulb Temperature,Timestep;"
    outputs += "Output:Variable,*,Site Rain Status,RunPeriod;"
    idf = box(zones=("East",), extra=outputs).replace("1,1,2023,1,2,2023", "1,1,2023,12,31,2023")
    reported = bare_engine(tmp_path, idf, write(tmp_path / "year.epw", text_of(city)))
    assert not re.search(r"\*\* Severe|Missing Data|Out of Range Data", (tmp_path / "eplusout.err").read_text())

    hours = frame(text_of(city))
    dry_bulb_c = reported["Environment,Site Outdoor Air Drybulb Temperature"]
    assert dry_bulb_c[3::4] == pytest.approx(list(hours.temp_air))
    assert reported["Environment,Site Rain Status"] == pytest.approx([np.mean(table_of(city).monthly.wet_share)], 0.15)
    at_ends = np.sin(np.radians(reported["Environment,Site Solar Altitude Angle"]))  # Of each quarter of an hour.
    height = ((at_ends + np.roll(at_ends, 1)) / 2).reshape(-1, 4)
    assert hours.ghi[height.max(axis=1) < -0.04].max() == 0
    assert hours.ghi[height.min(axis=1) > 0.05].min() > 0
    # The split of the light implies the sun's height. A quarter of an hour's shift would move that by up to 0.06.
    sunny = (hours.dni > 200).to_numpy() & (height.min(axis=1) > 0.1)
    implied = ((hours.ghi - hours.dhi) / hours.dni)[sunny]
    assert (implied - height.mean(axis=1)[sunny]).abs().max() < 0.025


@needs_shared
@pytest.mark.slow
def test_a_tables_wet_hours_are_those_that_the_engine_finds_in_the_real_year(tmp_path):
    idf = box(zones=("East",), extra="Output:Variable,*,Site Rain Status,Monthly;")
    real = write(tmp_path / "real.epw", read_text(SHARED / "weather" / "Mumbai.epw.gz"))
    reported = bare_engine(tmp_path, idf.replace("1,1,2023,1,2,2023", "1,1,2023,12,31,2023"), real)
    assert reported["Environment,Site Rain Status"] == pytest.approx(table_of("Mumbai").monthly.wet_share, abs=0.05)
