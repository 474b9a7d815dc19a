"""How often the 95% intervals of demand response hold the truth, in simulated studies of 14 events a home and seed.

    python tools/interval_coverage.py

Log odds of acceptance have a normal term for the home (SD 0.8), the seed (0.3) and the run (0.3). A second method adds
0.5, and a term of its own for the home (0.4). Both meet the same draws, as in a real study.
"""

import numpy as np
from scipy.special import expit

from cozy.study.statistics import difference_of, share_of, wilson

EVENTS = 14
HOME_SD, SEED_SD, RUN_SD, GAIN, GAIN_SD = 0.8, 0.3, 0.3, 0.5, 0.4


def true_share(mean, *spreads):
    """Over all homes and seeds, by quadrature."""
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    return float(expit(mean + np.linalg.norm(spreads) * points) @ weights / weights.sum())


def coverage(homes, seeds, studies):
    """The share of studies covered: for acceptance, for its paired difference, and were events independent."""
    random, covered = np.random.default_rng(0), []
    first = true_share(0, HOME_SD, SEED_SD, RUN_SD)
    gap = true_share(GAIN, HOME_SD, SEED_SD, RUN_SD, GAIN_SD) - first
    for _ in range(studies):
        odds = random.normal(0, HOME_SD, (homes, 1)) + random.normal(0, SEED_SD, seeds)
        odds += random.normal(0, RUN_SD, (homes, seeds))
        better = odds + random.normal(GAIN, GAIN_SD, (homes, 1))
        draws = random.uniform(size=(EVENTS, homes, seeds))
        counts = [(draws < expit(each)).sum(axis=0) for each in (odds, better)]
        one, other = ({key: (count, EVENTS) for key, count in np.ndenumerate(each)} for each in counts)
        intervals = share_of(one)[1:], difference_of(other, one)[1:], wilson(counts[0].sum(), draws.size)
        covered.append([low <= truth <= high for (low, high), truth in zip(intervals, (first, gap, first))])
    return np.mean(covered, axis=0)


if __name__ == "__main__":
    print("| Homes | Seeds | Acceptance | Paired difference | Were events independent |")
    for homes, seeds in ((5, 1), (5, 2), (5, 5), (20, 1), (20, 5)):
        print(f"| {homes} | {seeds} | {' | '.join(f'{100 * each:.0f}' for each in coverage(homes, seeds, 2000))} |")
