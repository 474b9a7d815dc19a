import pytest
from scipy.stats import binomtest

from cozy.study.statistics import wilson


@pytest.mark.parametrize(
    ("successes", "trials", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_published_intervals(successes, trials, interval):
    """The examples of Newcombe (1998), Statistics in Medicine 17."""
    assert wilson(successes, trials) == pytest.approx(interval, abs=5e-5)


def test_every_count_agrees_with_scipy_and_lies_in_its_interval():
    for successes in range(71):
        low, high = wilson(successes, 70)
        assert (low, high) == pytest.approx(binomtest(successes, 70).proportion_ci(method="wilson"))
        assert 0 <= low <= successes / 70 <= high <= 1


def test_no_trials_give_no_interval():
    assert wilson(0, 0) is None
