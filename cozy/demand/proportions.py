"""The uncertainty of a share."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: float, trials: float) -> tuple[float, float] | None:
    """Wilson's 95% score interval for a share of independent trials, from 0 to 1. None without trials."""
    if not trials:
        return None
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    # At the ends, rounding would leave the observed share just outside its own interval.
    return (centre - reach if successes else 0.0, centre + reach if successes < trials else 1.0)
