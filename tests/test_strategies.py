from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cozy
from tests.support import write_stays


def verdict(name, votes, losses=(), **ep_output):
    return cozy.get_atc(name, dict(enumerate(votes)), dict(enumerate(losses)), ep_output)


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ([-2, -2, 2], -2),
        ([3, 3, 1, 1, -1], 1),
        ([3, 3, -1, -1, 2], 3),
        ([1, 3], 1),
        ([-2, 2], 0),
        ([-1, -1, 1, 1, 0], 0),
        ([], 0),
    ],
)
def test_maj(votes, expected):
    assert verdict("maj", votes) == expected


@pytest.mark.parametrize(
    ("name", "votes", "outdoor", "expected"),
    [
        ("drift", [1, 0, 0], 5, 2),
        ("drift", [-3, 2], 30, -2),
        ("drift", [1, -1], 30, -1),
        ("drift", [0], 5, 1),
        ("drift", [0], 23, 1),
        ("drift@threshold=0.5", [-1, 0], 5, 1),
        ("drift@threshold=0.5", [1, 1, 0], 30, 2),
    ],
)
def test_drift(name, votes, outdoor, expected):
    assert verdict(name, votes, indoor_temp=23, temp_out=outdoor) == expected


def test_fair_sides_with_whoever_has_lost_most():
    assert verdict("fair", [-2, 2], [0, 0]) == 0
    assert verdict("fair", [-2, 2], [5, -5]) == -2
    assert verdict("fair", [-2, 2], [-1, 1]) == 1
    assert verdict("fair", [0, 1], [0, 0]) == 0
    assert verdict("fair", [3], [9]) == 3


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-12, 12)), min_size=1, max_size=7))
def test_fair_equals_exact_arithmetic(room):
    votes, losses = [vote for vote, _ in room], [Fraction(thirds, 3) for _, thirds in room]

    def rank(a):
        total = sum(abs(vote - a) for vote in votes)
        return (
            max(loss + abs(vote - a) - Fraction(total, len(votes)) for vote, loss in zip(votes, losses)),
            total,
            abs(a),
            a,
        )

    assert verdict("fair", votes, map(float, losses)) == min(range(-3, 4), key=rank)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=12))
def test_maj_is_symmetric_and_ignores_order(votes):
    assert verdict("maj", votes) == -verdict("maj", [-vote for vote in reversed(votes)])


def test_const_holds_every_zone_through_opening_hours(tmp_path, scenario):
    result = cozy.run(scenario(occupants=write_stays(tmp_path / "east.csv", ["East"])), "const@width=4@centre=22")
    west = result.zones.query("zone == 'West'").set_index("time")
    assert set(map(tuple, west.between_time("08:00", "19:30")[["heating_c", "cooling_c"]].values)) == {(20, 24)}
    assert west.heating_c.iloc[[0, -1]].tolist() == [15, 15]
    assert result.kpis["safety_adjustments"] == 0


def test_native_follows_the_models_own_schedule(scenario):
    zones = cozy.run(scenario(), "native").zones
    assert set(zip(zones.heating_c, zones.cooling_c, zones.released)) == {(20, 26, True)}
