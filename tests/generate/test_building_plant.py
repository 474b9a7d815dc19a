"""Generated buildings in use: their fabric, and whether their plant holds a band without waste."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

import cozy
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import read_weather
from cozy.generate.building import build_model, load_plan
from tests.support import CHICAGO, ROOT, SHARED, bare_engine, needs_shared, write, write_stays

OFFICE = ROOT / "models" / "office" / "plan.toml"
WINTER, SUMMER = date(2023, 1, 23), date(2023, 7, 17)  # Mondays, so the building starts from a weekend's setback.


def model_of(plan, weather=CHICAGO):
    return build_model(plan, climate_of(read_weather(weather)))


def run_full(tmp_path, plan, first, strategy="const", weather=CHICAGO, days=2, hours=("08:00", "18:00")):
    """Run with every seat taken. Returns the scores and the share of occupied zone-hours that missed the band."""
    seats = [room.name for room in plan.rooms for _ in range(room.people)]
    scenario = cozy.load_scenario(
        building=write(tmp_path / "model.idf", model_of(plan, weather).to_idf()),
        weather=weather,
        occupants=write_stays(tmp_path / "stays.csv", seats, first, days, hours),
    )
    kpis = cozy.run(scenario, strategy).kpis
    return kpis, kpis["unmet_hours"] / (len(set(seats)) * days * (int(hours[1][:2]) - int(hours[0][:2])))


def run_bare(tmp_path, model, first, days, outputs, weather=CHICAGO):
    last = first + timedelta(days=days - 1)
    period = {"begin_month": first.month, "begin_day_of_month": first.day}
    model.first("RunPeriod").update(period, end_month=last.month, end_day_of_month=last.day)
    reported = bare_engine(tmp_path, model.to_idf() + outputs, weather)
    assert "** Severe" not in (tmp_path / "eplusout.err").read_text()
    return reported


def test_the_office_is_always_the_same_model():
    model = model_of(load_plan(OFFICE))
    seats = {
        "Large office": 12,
        "Small office": 1,
        "Conference": 18,
        "Kitchen": 6,
        "Medium office": 5,
        "Break room": 10,
    }
    assert list(model.all("Zone")) == [*seats, "Corridor"]
    assert [people["number_of_people"] for people in model.all("People").values()] == [*seats.values(), 0]
    assert sum(zone["floor_area"] for zone in model.all("Zone").values()) == 360
    assert model.to_idf() == model_of(load_plan(OFFICE)).to_idf()


def test_the_office_moves_air_only_when_it_is_needed(tmp_path):
    outputs = "Output:Surfaces:List,Details;"
    outputs += "Output:Variable,*,Air System Outdoor Air Mass Flow Rate,Hourly;Output:Meter,Fans:Electricity,Hourly;"
    reported = run_bare(tmp_path, model_of(load_plan(OFFICE)), SUMMER + timedelta(days=1), 1, outputs)
    assert sum(reported["Fans:Electricity"][:6] + reported["Fans:Electricity"][21:]) == 0
    # From 13:00, on a day too hot for the economiser: 16.2 people at 2.5 L/s and 360 m² at 0.3 L/s.
    # Air at Chicago's height weighs 1.176 g/L.
    litres = 2.5 * 16.2 + 0.3 * 360
    assert reported["VAV 1,Air System Outdoor Air Mass Flow Rate"][13] == pytest.approx(litres * 1.176e-3, rel=0.01)

    rows = [line.split(",") for line in (tmp_path / "eplusout.eio").read_text().splitlines()]
    u_values = {row[5]: float(row[7]) for row in rows if row[0] == "HeatTransfer Surface" and row[5].endswith("AIR")}
    assert u_values == pytest.approx({"WALL TO AIR": 0.30, "CEILING TO AIR": 0.18}, rel=0.02)


@pytest.mark.parametrize(("first", "centre_c"), [(WINTER, 27.5), (SUMMER, 18.5)])
@pytest.mark.parametrize("hvac", ["vav", "heat-pump"])
def test_plant_reaches_the_ends_of_the_safety_limits(tmp_path, hvac, first, centre_c):
    _, missed = run_full(tmp_path, replace(load_plan(OFFICE), hvac=hvac), first, f"const@width=1@centre={centre_c}")
    assert missed <= 0.02


def test_the_office_holds_its_band_on_a_weekend_night(tmp_path):
    _, missed = run_full(tmp_path, load_plan(OFFICE), WINTER - timedelta(days=1), days=1, hours=("01:00", "05:00"))
    assert missed == 0


def test_closed_boxes_open_to_hold_the_setback(tmp_path):
    outputs = "Output:Variable,*,Zone Air Temperature,Hourly;"
    reported = run_bare(tmp_path, model_of(load_plan(OFFICE)), WINTER - timedelta(days=1), 1, outputs)
    assert min(map(min, reported.values())) == pytest.approx(15, abs=0.1)


def test_a_home_keeps_its_own_schedule(tmp_path):
    uses = ("living-room", "home-kitchen", "bedroom", "bathroom", "hall")
    rooms = (f'{{name="{use}", use="{use}", rectangle=[[{4 * n},0],[{4 * n + 4},4]]}}' for n, use in enumerate(uses))
    plan = load_plan(write(tmp_path / "home.toml", f'hvac = "heat-pump"\n[[storey]]\nroom = [{",".join(rooms)}]'))
    reported = run_bare(tmp_path, model_of(plan), WINTER, 1, "Output:Variable,*,Zone Air Temperature,Hourly;")
    bedroom_c = reported["BEDROOM,Zone Air Temperature"]
    assert (bedroom_c[4], bedroom_c[20]) == pytest.approx((18, 20), abs=0.2)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("city", ["Cairo", "LA", "Mumbai", "Paris", "Scranton"])
def test_the_office_holds_its_band_in_real_climates(tmp_path, city):
    plan = load_plan(OFFICE)
    weather = write(tmp_path / "real.epw", read_weather(SHARED / "weather" / f"{city}.epw.gz").engine_copy())
    for first in (WINTER, SUMMER):
        assert run_full(tmp_path, plan, first, weather=weather, days=5)[1] <= 0.02
        run_bare(tmp_path, model_of(plan, weather), first, 7, "Output:Meter,Fans:Electricity;", weather)


@pytest.mark.slow
def test_a_milder_band_saves_energy(tmp_path):
    def used_kwh(first, centre_c):
        return run_full(tmp_path, load_plan(OFFICE), first, f"const@centre={centre_c}")[0]["hvac_kwh"]

    assert used_kwh(WINTER, 21) < 0.9 * used_kwh(WINTER, 24)
    assert used_kwh(SUMMER, 25) < 0.9 * used_kwh(SUMMER, 22)


@pytest.mark.slow
def test_the_tower_holds_its_band(tmp_path):
    assert run_full(tmp_path, load_plan(ROOT / "models" / "tower" / "plan.toml"), SUMMER)[1] <= 0.02
