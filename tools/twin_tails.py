"""How far out the most extreme people lie, for real voters and for twins who vote in the same conditions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cozy.scoring.comfort import DISSATISFIED, worst_tenth_pct
from tools import twin_fit

HEADINGS = ("SD", "Lasting", "±1 (%)", "±2 (%)", "±2.5 (%)", "±2.85 (%)", "Dissatisfied (%)", "Worst tenth (%)")


class Tail(NamedTuple):
    """Of people's mean votes: their spread, and the shares that are at least so far from 0. Then cozy's own scores."""

    sd: float
    lasting: float  # The correlation between the means of the first and second halves of people's votes.
    beyond_1_pct: float
    beyond_2_pct: float
    beyond_2_5_pct: float
    beyond_2_85_pct: float
    dissatisfied_pct: float
    worst_tenth_pct: float


def tail_of(people: NDArray[np.intp], votes: NDArray[np.intp]) -> Tail:
    """`people` says who cast each vote. Each person has two or more, in the order of time."""
    person = np.unique(people, return_inverse=True)[1]
    counts, dissatisfied = np.bincount(person), np.bincount(person, np.abs(votes) >= DISSATISFIED)
    means = np.bincount(person, votes) / counts
    beyond = [100 * (np.abs(means) >= limit).mean() for limit in (1, 2, 2.5, 2.85)]
    is_early = pd.Series(person).groupby(person).cumcount().to_numpy() < counts[person] // 2
    early, late = (np.bincount(person, half * votes) / np.bincount(person, half) for half in (is_early, ~is_early))
    scores = 100 * dissatisfied.sum() / counts.sum(), worst_tenth_pct(counts, dissatisfied)
    return Tail(means.std(), np.corrcoef(early, late)[0, 1], *beyond, *scores)


def simulated_tail(
    votes: pd.DataFrame,
    fold: NDArray[np.int64],
    models: Sequence[twin_fit.Coefficients],
    draws: int,
    random: np.random.Generator,
) -> Tail:
    """The mean over some draws, in which each fold's rows are voted by that fold's model."""
    parts = [(models[each], votes[fold == each]) for each in np.unique(fold)]
    people = np.concatenate([rows.person for _, rows in parts])
    simulated = (np.concatenate([twin_fit.draw(model, rows, random) for model, rows in parts]) for _ in range(draws))
    return Tail(*np.mean([tail_of(people, each) for each in simulated], axis=0))
