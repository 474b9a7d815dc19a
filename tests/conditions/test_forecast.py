from datetime import datetime, timedelta

import numpy as np
import pytest

import cozy
from cozy.control.trial import try_strategy
from cozy.simulation.world import load_world
from cozy.strategies import find_strategy
from tests.support import CHICAGO, write

TARIFF = {"price_per_kwh": {"electricity": 0.1}, "time_of_use": [{"hours": ["16:00", "20:00"], "price_per_kwh": 0.4}]}


def watch(made, hours=24):
    with cozy.Simulation(made) as simulation:
        seen = []
        while not simulation.done:
            seen.append((observation := simulation.observe(), observation.forecast(hours)))
            simulation.advance({})
    return seen


@pytest.mark.parametrize("minutes", [15, 60])
def test_a_perfect_forecast_equals_what_is_later_observed(tmp_path, scenario, minutes):
    lines = CHICAGO.read_text().splitlines()
    cells = lines[8 + 48 + 13].split(",")  # 3 January, the hour that ends at 14:00.
    cells[6], cells[13] = "30", "1111"
    lines[8 + 48 + 13] = ",".join(cells)
    weather = write(tmp_path / "spike.epw", "\n".join(lines))
    seen = watch(scenario(days=2, weather=weather, forecast_error=0, round_minutes=minutes, energy=TARIFF))
    for index, (_, forecast) in enumerate(seen):
        later = [observation for observation, _ in seen[index:]][: len(forecast.time)]
        assert len(forecast.time) == len(forecast.outdoor_c) == len(forecast.price_per_kwh) == 24 * 60 // minutes
        assert list(forecast.time[: len(later)]) == [each.time for each in later]
        assert forecast.outdoor_c[: len(later)] == pytest.approx([each.outdoor_c for each in later], abs=1e-9)
        assert forecast.head_count["East"][: len(later)].tolist() == [len(each.zones["East"].people) for each in later]
        assert forecast.price_per_kwh == pytest.approx([0.4 if 16 <= time.hour < 20 else 0.1 for time in forecast.time])

    _, forecast = seen[len(seen) // 2]
    assert forecast.time[forecast.outdoor_c.argmax()] == datetime(2023, 1, 3, 14)
    assert {time.hour for time, sun in zip(forecast.time, forecast.solar_w_m2) if sun > 1110} == {13}
    assert forecast.carbon_kg_per_kwh is None
    _, last = seen[-1]  # Beyond the period, the weather is still the file's: 4 January, 01:00.
    assert last.outdoor_c[last.time.index(datetime(2023, 1, 4, 1))] == pytest.approx(float(lines[8 + 72].split(",")[6]))


def test_errors_are_seeded_unbiased_and_grow_with_the_lead_as_documented():
    def forecasts(**settings):
        world = load_world(cozy.load_scenario(**{"seed": 3} | settings))
        return [world.forecaster.at(datetime(2023, 1, 1) + timedelta(hours=25 * n), 24) for n in range(345)]

    true, noisy = forecasts(forecast_error=0), forecasts()
    error_k = np.array([one.outdoor_c - other.outdoor_c for one, other in zip(noisy, true)])
    assert not error_k[:, 0].any()
    for lead_h in (1, 6, 23):  # 345 samples: the SD is good to 4%, the mean to 5% of the SD.
        expected_k = 1.5 * np.sqrt(1 - np.exp(-2 * lead_h / 6))
        assert error_k[:, 2 * lead_h].std() == pytest.approx(expected_k, rel=0.12)
        assert abs(error_k[:, 2 * lead_h].mean()) < 0.17 * expected_k
    assert all((one.price_per_kwh == other.price_per_kwh).all() for one, other in zip(noisy, true))  # A tariff.

    heads, true_heads = (np.array([each.head_count["Conference"] for each in one]) for one in (noisy, true))
    hours = np.array([[time.hour for time in each.time] for each in true])
    assert heads.min() == 0 and not heads[hours < 5].any()
    assert ((heads > 0) & (true_heads == 0)).any() and (heads < true_heads).any()

    july = load_world(cozy.load_scenario(seed=3, start="07-01", days=9)).forecaster
    assert july.at(noisy[176].time[0], 6).outdoor_c == pytest.approx(noisy[176].outdoor_c[:12])
    assert forecasts(seed=4)[0].outdoor_c[5] != noisy[0].outdoor_c[5]


def test_a_strategy_cannot_spoil_later_forecasts_or_ask_for_nonsense(scenario):
    with cozy.Simulation(scenario(forecast_error=0, energy=TARIFF)) as simulation:
        first = simulation.observe().forecast(2)
        first.outdoor_c[:] = first.price_per_kwh[:] = first.head_count["East"][:] = 99
        again = simulation.observe().forecast(2)
        assert max(again.outdoor_c.max(), again.price_per_kwh.max(), again.head_count["East"].max()) < 99
        assert len(simulation.observe().forecast(168).time) == 336
        for hours in (0, 169):
            with pytest.raises(ValueError, match="up to 168"):
                simulation.observe().forecast(hours)


def test_a_controller_that_looks_ahead_can_be_checked_without_an_engine():
    class Ahead:
        def decide(self, observation):
            forecast = observation.forecast(3)
            return {"office": (20, 26 - (forecast.outdoor_c.max() > 30) - forecast.price_per_kwh[-1])}

    assert try_strategy(find_strategy(Ahead)).answers["everybody is hot"] == (20, 24.8)
