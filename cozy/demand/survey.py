"""The analysis of a questionnaire. docs/survey.md describes it."""

from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from cozy.demand.proportions import wilson
from cozy.demand.survey_file import Responses
from cozy.demand.survey_statistics import Values, bootstrap_mean, cochran_q, difference_of_shares, holm, mcnemar_p
from cozy.errors import counted

FORMAT = 1


def analyse(responses: Responses, model_counts: dict[str, tuple[int, int]], seed: int) -> dict[str, Any]:
    """The whole analysis, as `cozy dr survey --json` prints it."""
    accepted, methods = responses.accepted, responses.methods
    complete = accepted[~np.isnan(accepted).any(axis=1)]
    test = cochran_q(complete)
    summaries = [
        {"method": method, **_acceptance(decisions), "satisfaction": _satisfaction(scores, seed)}
        for method, decisions, scores in zip(methods, accepted.T, responses.satisfaction.T)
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


def _satisfaction(scores: Values, seed: int) -> dict[str, Any] | None:
    if not len(given := np.sort(_given(scores))):
        return None
    spread = float(given.std(ddof=1)) if len(given) > 1 else None
    return _mean(given, seed) | {"sd": spread, "median": float(np.median(given))}


def _mean(values: Values, seed: int) -> dict[str, Any]:
    mean = fmean(values) if len(values) else None
    return {"participants": len(values), "mean": mean, "interval": bootstrap_mean(values, seed)}


def _pairs(responses: Responses, seed: int) -> list[dict[str, Any]]:
    """Each comparison uses whoever answered for both of its methods."""
    pairs: list[dict[str, Any]] = []
    for (first, name), (second, other) in combinations(enumerate(responses.methods), 2):
        gaps = _given(responses.accepted[:, first] - responses.accepted[:, second])
        only_first, only_second = int((gaps > 0).sum()), int((gaps < 0).sum())
        scores = _given(responses.satisfaction[:, first] - responses.satisfaction[:, second])
        pairs.append(
            {
                "first": name,
                "second": other,
                "only_first": only_first,
                "only_second": only_second,
                "p": mcnemar_p(only_first, only_second) if len(gaps) else None,
                "holm_p": None,
                "acceptance_difference": _mean(gaps, seed),
                "satisfaction_difference": _mean(scores, seed),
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
