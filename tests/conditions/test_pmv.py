"""PMV against ISO 7730's own table, and against its corrections worked by hand."""

import numpy as np
import pytest

from cozy.conditions.pmv import heat_balance_pmv, one_zone_pmv, pmv, zone_pmv


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ((22, 22, 0.1, 60, 1.2, 0.5), -0.75),
        ((27, 27, 0.1, 60, 1.2, 0.5), 0.77),
        ((23.5, 25.5, 0.3, 60, 1.2, 0.5), -0.55),
        ((19, 19, 0.1, 40, 1.2, 1.0), -0.60),
        ((27, 27, 0.1, 60, 1.6, 0.5), 1.17),
    ],
)
def test_the_equation_matches_table_d1_whose_air_speeds_are_relative(inputs, expected):
    assert heat_balance_pmv(*inputs) == pytest.approx(expected, abs=0.015)


def test_office_work_by_hand():
    """1.2 met and 0.8 clo in air at 0.1 m/s.

    Relative speed: 0.1 + 0.3 * 0.2 = 0.16 m/s. Walking speed: 0.0052 * (69.78 - 58) = 0.0613 m/s.
    Area factor: 1 + 0.28 * 0.8 = 1.224. Total insulation at rest: 0.8 + 0.7 / 1.224 = 1.3719 clo.
    In motion: 1.3719 * exp(-0.281 * 0.01 - 0.492 * 0.0613 + 0.176 * 0.0613²) = 1.3283 clo,
    of which the air layer has 0.7 * exp(-0.533 * 0.01 - 0.462 * 0.0613 + 0.201 * 0.0613²) / 1.224 = 0.5534.
    """
    expected = heat_balance_pmv(22, 22, 0.16, 50, 1.2, 1.3283 - 0.5534)
    assert expected == pytest.approx(-0.39, abs=0.01)
    assert pmv(22, 22, 0.1, 50, 1.2, 0.8) == pytest.approx(expected, abs=0.001)
    assert one_zone_pmv(22.0, None, None, 0.8) == pytest.approx(expected, abs=0.001)
    air_c = np.full((2, 3), 22.0)
    scored = zone_pmv(air_c, air_c, np.full((2, 3), 50.0), np.full((2, 1), 0.8))
    assert scored == pytest.approx(np.full((2, 3), expected), abs=0.001)


def test_someone_at_rest_stirs_no_air():
    assert pmv(24, 24, 0.15, 50, 1.0, 0.8) == pytest.approx(heat_balance_pmv(24, 24, 0.15, 50, 1.0, 0.8), abs=0.002)


def test_pmv_rises_with_warmth_and_with_clothing():
    votes = pmv(np.arange(16.0, 29)[:, None], 22, 0.1, 50, 1.2, np.arange(0.4, 1.2, 0.02))
    assert (np.diff(votes, axis=0) > 0).all() and (np.diff(votes, axis=1) > 0).all()
