"""The planner against brute force, with the bill worked out anew."""

from itertools import product

import numpy as np
import pytest

from cozy.advisor.home import Battery
from cozy.advisor.planner import Supply, dispatch, schedule
from cozy.advisor.schedule import Jobs
from cozy.advisor.timeline import Timeline
from cozy.home.devices import Car, Chore, Home

ROUNDS = 6


class Short(Timeline):
    rounds = ROUNDS


def situation(seed, **more):
    """Prices may be negative, or below what export earns. Powers are whole kW, so the optimum lies on that grid."""
    random = np.random.default_rng(seed)
    prices, carbon = random.integers(-10, 40, ROUNDS) / 100, random.integers(5, 60, ROUNDS) / 100
    supply = Supply(prices, random.choice([-0.02, 0, 0.05, 0.2]), carbon, 1.0 * random.integers(0, 4, ROUNDS), **more)
    return supply, 1.0 * random.integers(0, 3, ROUNDS)


def score(supply, net_kw, goal):
    if goal == "carbon":
        return sum(0.5 * kw * kg for kw, kg in zip(net_kw, supply.carbon_kg_per_kwh) if kw > 0)
    return sum(
        0.5 * kw * (price if kw > 0 else supply.export_price_per_kwh) for kw, price in zip(net_kw, supply.price_per_kwh)
    )


def jobs(chores=(), car=None, away=(), least_kw=0):
    home = Home(chores, None, car, (0.0,) * ROUNDS, np.inf, 0, 0, (0, 0))
    usual_kw = {"ev": np.ones(ROUNDS)} if car else {}
    is_away, is_avoided = np.isin(range(ROUNDS), away), np.zeros(ROUNDS, dtype=bool)
    return Jobs(Short(None, None, None), {}, usual_kw, home, is_away, is_avoided, least_kw).program()


def running(kw, start, rounds):
    return kw * np.isin(range(ROUNDS), range(start, start + rounds))


@pytest.mark.parametrize("goal", ["cost", "carbon"])
@pytest.mark.parametrize("seed", range(12))
def test_appliances_in_order_and_a_pump_under_a_limit(seed, goal):
    supply, other_kw = situation(seed, limit_kw=4)
    every = range(ROUNDS)
    chores = (
        Chore("washer", 1, 2, every, 0),
        Chore("dryer", 2, 1, every, 2, "washer"),
        Chore("pump", 1, 3, range(1, 6), 1),
    )
    nets_kw = [
        other_kw - supply.solar_kw + running(1, washer, 2) + running(2, dryer, 1) + running(1, pump, 3)
        for washer, dryer, pump in product(range(5), range(6), range(1, 4))
        if dryer >= washer + 2
    ]
    best = min(score(supply, net_kw, goal) for net_kw in nets_kw if net_kw.max() <= 4)
    found = schedule(jobs(chores), supply, other_kw, goal)
    assert score(supply, other_kw - supply.solar_kw + sum(found.devices_kw.values()), goal) == pytest.approx(best)
    assert (found.bill if goal == "cost" else found.carbon_kg) == pytest.approx(best)


@pytest.mark.parametrize("goal", ["cost", "carbon"])
@pytest.mark.parametrize("seed", range(12))
def test_a_car_that_is_away_and_cannot_trickle(seed, goal):
    supply, other_kw = situation(seed)
    charges_kw = (np.array(each) for each in product((0, 2, 3), repeat=ROUNDS) if sum(each) == 7 and not each[2])
    best = min(score(supply, other_kw - supply.solar_kw + kw, goal) for kw in charges_kw)
    found = schedule(jobs(car=Car(3, 3.5, 1, range(ROUNDS), 3.5, 1), away=[2], least_kw=2), supply, other_kw, goal)
    power_kw = found.devices_kw["ev"]
    assert (power_kw.sum(), power_kw[2]) == (pytest.approx(7), 0) and power_kw[power_kw > 0].min() >= 2
    assert score(supply, other_kw - supply.solar_kw + power_kw, goal) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(12))
def test_a_battery(seed):
    """It holds 1 kWh, and every course of its level in half kWh is tried, from every start."""
    supply, other_kw = situation(seed, battery=Battery(kwh=1, power_kw=2, efficiency=1))
    courses_kw = (np.diff([*levels, levels[0]]) for levels in product(range(3), repeat=ROUNDS))
    best = min(
        score(supply, other_kw - supply.solar_kw + kw, "cost") for kw in courses_kw if (other_kw + kw).min() >= 0
    )
    assert dispatch(supply, other_kw).bill == pytest.approx(best)


def test_a_battery_pays_its_losses_and_never_burns_energy():
    def best(*prices):
        supply = Supply(np.array(prices), 0, np.zeros(2), np.zeros(2), Battery(kwh=0.8, power_kw=3, efficiency=0.8))
        return dispatch(supply, np.full(2, 4.0))

    assert best(0.1, 0.5).battery_kw == pytest.approx([2, -1.6])
    assert best(0.1, 0.5).bill == pytest.approx(3 * 0.1 + 1.2 * 0.5)
    assert best(0.41, 0.5).battery_kw == pytest.approx([0, 0])  # 0.41 / 0.8 is more than 0.5.
    assert best(-1, -1).bill == pytest.approx(-4.2)  # One honest cycle loses 0.2 kWh, and no more can be lost.
