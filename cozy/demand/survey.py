"""The analysis of a questionnaire. docs/survey.md describes it."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from cozy.base.errors import counted
from cozy.demand.proportions import wilson
from cozy.demand.survey_file import Responses
from cozy.demand.survey_statistics import Values, bootstrap_means, cochran_q, difference_of_shares, holm, mcnemar_p

FORMAT = 1


def analyse(responses: Responses, model_counts: dict[str, tuple[int, int]], seed: int) -> dict[str, Any]:
    """The whole analysis, as `cozy dr survey --json` prints it."""
    accepted, methods = responses.accepted, responses.methods
    complete = accepted[~np.isnan(accepted).any(axis=1)]
    test = cochran_q(complete)
    scores = [np.sort(_given(column)) for column in responses.satisfaction.T]
    summaries = [
        {"method": method, **_acceptance(decisions), "satisfaction": _satisfaction(given, mean)}
        for method, decisions, given, mean in zip(methods, accepted.T, scores, _means(scores, seed))
    ]
    return {
        "format": FORMAT,
        "seed": seed,
        "participants": len(accepted),
        "methods": summaries,
        "cochran": {"participants": len(complete), **test._asdict()} if test else None,
        "pairs": _pairs(responses, seed),
        "personas": [
            {"persona": persona, "method": method, **_acceptance(decisions)}
            for persona in sorted(set(responses.personas) - {""})
            for method, decisions in zip(methods, accepted[np.array(responses.personas) == persona].T)
        ],
        "positions": [
            {"position": int(position), "method": method, **_acceptance(decisions[positions == position])}
            for position in np.unique(_given(responses.position))
            for method, decisions, positions in zip(methods, accepted.T, responses.position.T)
        ],
        "llm": [_against(each, *model_counts[each["method"]]) for each in summaries if each["method"] in model_counts],
        "notes": _notes(responses, len(complete)),
    }


def _acceptance(decisions: Values) -> dict[str, Any]:
    return _share(int(np.nansum(decisions)), len(_given(decisions)))


def _share(accepted: int, judged: int) -> dict[str, Any]:
    share = accepted / judged if judged else None
    return {"judged": judged, "accepted": accepted, "acceptance": share, "interval": wilson(accepted, judged)}


def _satisfaction(scores: Values, mean: dict[str, Any]) -> dict[str, Any] | None:
    if not len(scores):
        return None
    spread = float(scores.std(ddof=1)) if len(scores) > 1 else None
    return mean | {"sd": spread, "median": float(np.median(scores))}


def _means(samples: Sequence[Values], seed: int) -> list[dict[str, Any]]:
    return [
        {"participants": len(values), "mean": fmean(values.tolist()) if len(values) else None, "interval": interval}
        for values, interval in zip(samples, bootstrap_means(samples, seed))
    ]


def _pairs(responses: Responses, seed: int) -> list[dict[str, Any]]:
    """Each comparison uses whoever answered for both of its methods."""
    decisions, scores = (
        [_given(first - second) for first, second in combinations(table.T, 2)]
        for table in (responses.accepted, responses.satisfaction)
    )
    pairs: list[dict[str, Any]] = []
    for (name, other), gaps, in_acceptance, in_satisfaction in zip(
        combinations(responses.methods, 2), decisions, _means(decisions, seed), _means(scores, seed)
    ):
        only_first, only_second = int((gaps > 0).sum()), int((gaps < 0).sum())
        pairs.append(
            {
                "first": name,
                "second": other,
                "only_first": only_first,
                "only_second": only_second,
                "p": mcnemar_p(only_first, only_second) if len(gaps) else None,
                "holm_p": None,
                "acceptance_difference": in_acceptance,
                "satisfaction_difference": in_satisfaction,
            }
        )
    tested = [pair for pair in pairs if pair["p"] is not None]
    for pair, adjusted in zip(tested, holm([pair["p"] for pair in tested])):
        pair["holm_p"] = adjusted
    return pairs


def _against(people: dict[str, Any], accepted: int, trials: int) -> dict[str, Any]:
    gap, interval = difference_of_shares(accepted, trials, people["accepted"], people["judged"]) or (None, None)
    return {"method": people["method"], **_share(accepted, trials), "difference": gap, "difference_interval": interval}


def _notes(responses: Responses, complete: int) -> list[str]:
    notes = []
    if lacking := len(responses.accepted) - complete:
        notes.append(
            f"{counted(lacking, 'participant')} did not accept or refuse every method's plan. Each share uses the "
            "answers that it has; a test uses only those who answered for all of its methods."
        )
    unrated = np.isnan(responses.satisfaction) & ~np.isnan(responses.accepted)
    if len(_given(responses.satisfaction)) and unrated.any():
        notes.append(f"Satisfaction is blank in {counted(int(unrated.sum()), 'judgment')}, which it leaves out.")
    if any(responses.personas) and (unnamed := responses.personas.count("")):
        notes.append(f"The table by persona leaves out {counted(unnamed, 'participant')} without one.")
    return notes


def _given(values: Values) -> Values:
    return values[~np.isnan(values)]
