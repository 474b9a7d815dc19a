"""Score the twin and its rivals on offices that they were not fitted to, test its tail, and print Markdown tables.

python -m tools.validate_twin db_measurements_v2.1.0.csv.gz db_metadata.csv

Both files are from the ASHRAE Global Thermal Comfort Database II. docs/twin-scores.md explains the method and scores.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from cozy.base.errors import InputError
from cozy.conditions.pmv import pmv
from cozy.occupants.sensation import knn
from cozy.occupants.sensation.contract import Floats, Votes, to_votes
from tools import twin_fit, twin_tails

FOLDS = 5
VOTES_PER_BIN = 50
VOTES_GIVEN = 4
DRAWS = 200
RESAMPLES = 2000

NEUTRAL, SHARES, PMV, KNN = "Always neutral", "Overall vote shares", "PMV", "Co-zyBench's KNN"
NEIGHBOURS, BOOSTING = "Vote shares of the KNN's neighbours", "Gradient boosting on the twin's inputs"
REFITTED, NO_SITES = "Twin, refitted", "Twin, refitted, without the spread between sites"
SHIPPED, LIGHT, REAL = "Twin, as shipped (not held out)", "Light-tailed twin, refitted", "Real people"

Twins = Mapping[str, Sequence[twin_fit.Coefficients]]  # By name, one for each fold.

_OUTDOOR = ["t_mot_isd", "t_out_isd", "t_out_monthly", "t_out"]  # Best first.
_USUAL = {"met": 1.2, "clo": 0.65, "vel": 0.1, "rh": 50.0}
_MEASURED = ["building_id", "season", "subject_id", "gender", "thermal_sensation", "ta", "tr", "top"]
_DESCRIBED = ["building_id", "building_type", "cooling_type", "country", "city", "contributor"]
_CITIES_THAT_REUSE_IDS = ["bangkok", "kalgoorlie"]


class Scores(NamedTuple):
    mae: float
    accuracy: float
    rps: float
    log_loss: float
    tvd: float


def score(chances: Floats, votes: Votes, operative_c: Floats) -> Scores:
    """`chances` holds, for each vote, the forecast probabilities of -3 to 3."""
    observed, cumulative = certain(votes), chances.cumsum(axis=1)
    with np.errstate(divide="ignore"):
        log_loss = -np.log((chances * observed).sum(axis=1)).mean()
    bins = pd.DataFrame(chances - observed).groupby(np.floor(operative_c + 0.5))
    full = bins.size() >= VOTES_PER_BIN
    return Scores(
        mae=np.abs((cumulative < 0.5).sum(axis=1) - 3 - votes).mean(),
        accuracy=(chances.argmax(axis=1) - 3 == votes).mean(),
        rps=_rps(chances, votes).mean(),
        log_loss=log_loss,
        tvd=bins.sum()[full].abs().to_numpy().sum() / 2 / bins.size()[full].sum() if full.any() else np.nan,
    )


def _rps(chances: Floats, votes: Votes) -> Floats:
    return ((chances - certain(votes)).cumsum(axis=1) ** 2).sum(axis=1)


def certain(votes: ArrayLike) -> Floats:
    """The forecasts that put all the probability on these votes."""
    return np.eye(7)[np.asarray(votes) + 3]


def read_votes(measurements: Path, metadata: Path, seed: int) -> pd.DataFrame:
    """Every voted row with its building's description, in the order that `knn.read_comfort_data` gives them."""
    rows = _read(measurements, [*_MEASURED, *_USUAL, *_OUTDOOR]).dropna(subset="thermal_sensation")
    rows = rows.merge(_read(metadata, _DESCRIBED), how="left", on="building_id", validate="many_to_one")
    # Rounding halves to even would inflate 0 and ±2, so a tiny jitter sends them either way.
    jitter = np.random.default_rng(seed).uniform(-1e-9, 1e-9, len(rows))
    return rows.assign(vote=to_votes(rows.thermal_sensation.to_numpy() + jitter).astype(int))


def _read(path: Path, columns: list[str]) -> pd.DataFrame:
    try:
        return pd.read_csv(path, usecols=columns, low_memory=False)
    except (OSError, EOFError, ValueError) as error:
        raise InputError(f"{path}: {error}. Give the database's measurements, then its metadata.") from error


def office_votes(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows from air-conditioned offices at 16 to 32 °C, with their gaps filled. They keep their index."""
    operative_c = rows.top.fillna((rows.ta + rows.tr) / 2).fillna(rows.ta)
    rows = rows.assign(operative_c=operative_c.mask((operative_c - rows.ta).abs() > 3, rows.ta))
    rows = rows[(rows.building_type == "office") & (rows.cooling_type == "air conditioned")]
    rows = rows[rows.operative_c.between(16, 32)]

    outdoor_c = rows[_OUTDOOR].bfill(axis=1).iloc[:, 0]
    assumed_c = rows.season.map({"summer": 16.0, "winter": 5.0}).where(rows.country == "uk").fillna(20.0)
    site = rows.groupby(["building_id", "season"], dropna=False).ngroup()
    subject = rows.subject_id.mask(rows.city.isin(_CITIES_THAT_REUSE_IDS))
    person = rows.groupby([site, subject], dropna=False).ngroup()
    return rows.fillna({**_USUAL, "tr": rows.ta}).assign(
        outdoor_c=outdoor_c.fillna(assumed_c),
        female=rows.gender.map({"female": 1.0, "male": 0.0}).fillna(0.5),
        site=site,
        person=person.where(subject.notna(), -1 - np.arange(len(rows))),  # A vote without an id is a person of its own.
    )


def folds_by(groups: ArrayLike, seed: int) -> NDArray[np.int64]:
    """Each row's fold. The groups, such as buildings, are shuffled and dealt out in turn."""
    distinct, group = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[group] % FOLDS


def fit_folds(offices: pd.DataFrame, fold: NDArray[np.int64], offset_shrink: float = 0) -> list[twin_fit.Coefficients]:
    """For each fold, the twin fitted to the others."""
    return [twin_fit.fit(offices[fold != each], offset_shrink) for each in range(FOLDS)]


def boosting_forecast(train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    inputs = ["operative_c", "outdoor_c", "female", "met"]
    boosting = HistGradientBoostingClassifier(max_depth=3, early_stopping=False).fit(train[inputs], train.vote)
    return boosting.predict_proba(test[inputs])


def rival_forecasts(train: pd.DataFrame, test: pd.DataFrame, rows: pd.DataFrame, features: Floats) -> dict[str, Floats]:
    """The other models' forecasts for `test`. The KNN learns from all other buildings in `rows`, as its `features`."""
    others = ~rows.building_id.isin(test.building_id).to_numpy()
    regressor = knn.fit(features[others], rows.thermal_sensation.to_numpy()[others])
    asked = np.where(np.isnan(features[test.index]), np.nanmean(features[others], axis=0), features[test.index])
    neighbours = regressor.kneighbors(asked, return_distance=False)
    return {
        NEUTRAL: certain(np.zeros(len(test), dtype=int)),
        SHARES: np.tile(certain(train.vote).mean(axis=0), (len(test), 1)),
        PMV: certain(to_votes(pmv(*test[["ta", "tr", "vel", "rh", "met", "clo"]].to_numpy().T))),
        KNN: certain(to_votes(regressor.predict(asked))),
        NEIGHBOURS: certain(rows.vote.to_numpy()[others][neighbours]).mean(axis=1),
        BOOSTING: boosting_forecast(train, test),
    }


def twin_forecasts(model: twin_fit.Coefficients, test: pd.DataFrame) -> dict[str, Floats]:
    return {
        REFITTED: twin_fit.predict(model, test),
        NO_SITES: twin_fit.predict(model._replace(site_sd_k=0.0), test),
    }


def is_given(votes: pd.DataFrame) -> NDArray[np.bool_]:
    """Which votes are among a person's first few. Many have no date, so the file's order stands for time."""
    return (votes.groupby("person").cumcount() < VOTES_GIVEN).to_numpy()


def held_out(fold: NDArray[np.int64], forecasts: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    """Each fold's forecasts of its own votes, put back in the votes' order."""
    whole = {name: np.empty((len(fold), 7)) for name in forecasts[0]}
    for each, by_name in enumerate(forecasts):
        for name, chances in by_name.items():
            whole[name][fold == each] = chances
    return whole


def new_buildings(
    offices: pd.DataFrame,
    fold: NDArray[np.int64],
    models: Sequence[twin_fit.Coefficients],
    rows: pd.DataFrame,
    features: Floats,
) -> dict[str, Floats]:
    """Every model's forecast of each office vote, made while that vote's building was held out."""
    by_fold = []
    for each, model in enumerate(models):
        train, test = offices[fold != each], offices[fold == each]
        by_fold.append(rival_forecasts(train, test, rows, features) | twin_forecasts(model, test))
    return held_out(fold, by_fold) | {SHIPPED: twin_fit.predict(twin_fit.shipped(), offices)}


def rps_gap(ours: Floats, theirs: Floats, votes: pd.DataFrame, groups: ArrayLike, seed: int) -> str:
    """Our RPS less theirs, with a 95% interval from resampling whole groups."""
    group, voted = pd.factorize(groups)[0], votes.vote.to_numpy()
    gaps, sizes = np.bincount(group, _rps(ours, voted) - _rps(theirs, voted)), np.bincount(group)
    picks = np.random.default_rng(seed).integers(len(sizes), size=(RESAMPLES, len(sizes)))
    low, high = np.quantile(gaps[picks].sum(axis=1) / sizes[picks].sum(axis=1), [0.025, 0.975])
    return f"The refitted twin's RPS less boosting's is {gaps.sum() / sizes.sum():+.3f} [{low:+.3f}, {high:+.3f}]."


def markdown(header: Sequence[str], rows: Mapping[str, Iterable[float]], decimals: int = 3) -> str:
    body = [[name, *("∞" if np.isinf(each) else f"{each:.{decimals}f}" for each in row)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---", *["---:"] * (len(header) - 1)], *body])


def score_table(forecasts: Mapping[str, Floats], votes: pd.DataFrame) -> str:
    scores = {
        name: score(each, votes.vote.to_numpy(), votes.operative_c.to_numpy()) for name, each in forecasts.items()
    }
    return markdown(["Model", "MAE", "Accuracy", "RPS", "Log-loss", "TVD"], scores)


def new_surveys(offices: pd.DataFrame, seed: int) -> Iterator[str]:
    fold, by_fold = folds_by(offices.contributor, seed), []
    for each, model in enumerate(fit_folds(offices, fold)):
        train, test = offices[fold != each], offices[fold == each]
        by_fold.append({BOOSTING: boosting_forecast(train, test), **twin_forecasts(model, test)})
    forecasts = held_out(fold, by_fold)
    yield f"New surveys: the same votes, in folds by their {offices.contributor.nunique()} contributors."
    yield score_table(forecasts, offices)
    yield rps_gap(forecasts[REFITTED], forecasts[BOOSTING], offices, offices.contributor, seed)


def known_people(
    offices: pd.DataFrame, fold: NDArray[np.int64], forecasts: Mapping[str, Floats], twins: Twins
) -> Iterator[str]:
    given = is_given(offices)
    later = offices[~given]
    known = {name: forecasts[name][~given] for name in (NEUTRAL, PMV, KNN)}
    own_mean = offices[given].groupby("person").vote.mean()[later.person]
    known["The person's own mean vote"] = certain(to_votes(own_mean.to_numpy()))
    known[REFITTED] = forecasts[REFITTED][~given]
    by_fold = [
        {
            f"{name} and personalised": twin_fit.predict(
                models[each], offices[(fold == each) & ~given], history=offices[(fold == each) & given]
            )
            for name, models in twins.items()
        }
        for each in range(FOLDS)
    ]
    yield (
        f"Known people in new buildings: {len(later):,} votes that follow the first {VOTES_GIVEN} of "
        f"{later.person.nunique():,} people."
    )
    yield score_table(known | held_out(fold[~given], by_fold), later)


def tails(offices: pd.DataFrame, fold: NDArray[np.int64], twins: Twins, seed: int) -> Iterator[str]:
    """People who voted often, beside twins who vote as often in the same conditions. One survey has most of them."""
    often = (offices.groupby("person").vote.transform("size") > VOTES_GIVEN).to_numpy()
    largest = offices.contributor[often].mode()[0]
    in_largest = (offices.contributor == largest).to_numpy()
    twins = {**twins, SHIPPED: [twin_fit.shipped()] * FOLDS}
    for title, chosen in ((f"{largest}'s survey", often & in_largest), ("The other surveys", often & ~in_largest)):
        votes, random = offices[chosen], np.random.default_rng(seed)
        rows = {REAL: twin_tails.tail_of(votes.person.to_numpy(), votes.vote.to_numpy())}
        for name, models in twins.items():
            rows[name] = twin_tails.simulated_tail(votes, fold[chosen], models, DRAWS, random)
        yield f"{title}: {votes.person.nunique():,} people with over {VOTES_GIVEN} votes."
        yield markdown(["Voters", *twin_tails.HEADINGS], rows, decimals=2)


def report(measurements: Path, metadata: Path, seed: int) -> Iterator[str]:
    rows = read_votes(measurements, metadata, seed)
    offices = office_votes(rows)
    if (surveys := offices.contributor.nunique()) < FOLDS:
        raise InputError(
            f"{measurements}: it has {surveys} surveys of air-conditioned offices. Give the whole database."
        )
    features, fold = knn.read_comfort_data(measurements)[0], folds_by(offices.building_id, seed)
    twins = {REFITTED: fit_folds(offices, fold), LIGHT: fit_folds(offices, fold, offset_shrink=1)}
    forecasts = new_buildings(offices, fold, twins[REFITTED], rows, features)

    low_c, high_c = offices.operative_c.quantile([0.025, 0.975])
    yield (
        f"New buildings: {len(offices):,} votes in {offices.building_id.nunique()} buildings and "
        f"{offices.country.nunique()} countries, 95% of them at {low_c:.1f} to {high_c:.1f} °C. Seed {seed}."
    )
    yield score_table(forecasts, offices)
    yield rps_gap(forecasts[REFITTED], forecasts[BOOSTING], offices, offices.building_id, seed)
    yield from new_surveys(offices, seed)
    yield from known_people(offices, fold, forecasts, twins)
    yield from tails(offices, fold, twins, seed)
    coefficients = dict(zip(twin_fit.Coefficients._fields, zip(twin_fit.shipped(), twin_fit.fit(offices))))
    del coefficients["offset_shrink"]
    yield markdown(["Coefficient", "Shipped", "Refitted to all votes"], coefficients)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measurements", type=Path, help="db_measurements_v2.1.0.csv.gz")
    parser.add_argument("metadata", type=Path, help="db_metadata.csv")
    parser.add_argument("--seed", type=int, default=0, help="for the folds and for rounding half votes; 0 by default")
    options = parser.parse_args(arguments)
    if options.seed < 0:
        parser.error("--seed must be 0 or more.")
    try:
        for part in report(options.measurements, options.metadata, options.seed):
            print(part, end="\n\n", flush=True)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
