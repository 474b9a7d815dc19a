"""Co-zyBench's model: the rounded mean of 20 neighbours in ASHRAE's database II, unscaled and mean-imputed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from cozy.base.draws import Draws
from cozy.base.errors import InputError
from cozy.base.tables import read_table
from cozy.occupants.profiles import Person
from cozy.occupants.sensation.contract import Conditions, Floats, RoundDraws, Votes, to_votes

DATA_URL = (
    "https://raw.githubusercontent.com/CenterForTheBuiltEnvironment/ashrae-db-II/"
    "c527d6115ebadb4725a4e1406b2439a7a1ffd214/v2.1.0/db_measurements_v2.1.0.csv.gz"
)
DATA_SHA256 = "9722be588ec3e779de21679513711e2d980138359a1b44bb9775e9499bc68380"
NEIGHBOURS = 20

_MOST_MET = 10  # Hard sport. The records from Kalgoorlie hold 60 to 100, which is no number of met.
_OLDEST, _HEAVIEST_KG = 120, 400
_COLUMNS = ("thermal_sensation", "ta", "activity_20", "age", "gender", "ht", "wt")
_GENDERS = {"male": 1.0, "female": 2.0}
_SPELT = _GENDERS | {"m": 1.0, "f": 2.0, "1": 1.0, "2": 2.0, "other": np.nan, "undefined": np.nan}


def download_comfort_data() -> Path:
    """The database, from the user's cache or else from its maintainers' repository."""
    import pooch

    try:
        name, folder = DATA_URL.rpartition("/")[2], user_cache_path("cozy")
        return Path(pooch.retrieve(DATA_URL, f"sha256:{DATA_SHA256}", name, folder))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
        raise InputError(
            f"The knn model needs ASHRAE's comfort database, and the download failed ({cause}).\n"
            f"Fetch {DATA_URL} and pass it as --comfort-data FILE."
        ) from error


def read_comfort_data(path: Path) -> tuple[Floats, Floats]:
    """The features (air °C, activity, age, gender, weight level; NaN where unknown) and vote of each voted row."""
    table = read_table(path, dict.fromkeys(_COLUMNS, ()), required=_COLUMNS)
    votes = table.numbers("thermal_sensation", -3, 3)
    voted = ~np.isnan(votes)
    if voted.sum() < NEIGHBOURS:
        raise InputError(
            f"{path}: it has {voted.sum()} votes, and knn needs at least {NEIGHBOURS}. Give the whole database."
        )
    # A value that cannot be in its column's unit counts as not stated. It would otherwise move the imputed mean.
    activity_met = _within(table.numbers("activity_20"), _MOST_MET)
    age = _within(table.numbers("age"), _OLDEST)
    bmi = _within(table.numbers("wt", 0), _HEAVIEST_KG) / _within(table.numbers("ht", 0, 3), 3) ** 2
    features = [
        table.numbers("ta", -30, 70),
        activity_met,
        age,
        np.array(table.choices("gender", _SPELT), dtype=np.float64),
        np.where(np.isnan(bmi), np.nan, np.digitize(bmi, [18.5, 25]) + 1),
    ]
    return np.column_stack(features)[voted], votes[voted]


def _within(values: Floats, most: float) -> Floats:
    return np.where((values > 0) & (values <= most), values, np.nan)


class Knn:
    def __init__(self, people: Sequence[Person], draws: Draws, round_minutes: int, data: Path) -> None:
        self._features, self._votes = read_comfort_data(data)
        self._traits = np.array([(each.age, _GENDERS.get(each.gender, 1.5), each.weight_level) for each in people])
        self._activity = RoundDraws(round_minutes, lambda minutes: np.ceil(2 * draws.uniform("knn/activity", minutes)))
        self._regressors: dict[int, Any] = {}

    def feel(self, conditions: Conditions) -> Votes:
        return self.estimate(conditions, 100)

    def estimate(self, conditions: Conditions, percent: int) -> Votes:
        count = 1 + percent // 25
        if count not in self._regressors:
            self._regressors[count] = fit(self._features[:, :count], self._votes)
        features = np.column_stack([conditions.air_c, self._activity.at(conditions), self._traits[conditions.who]])
        return to_votes(self._regressors[count].predict(features[:, :count]))


def fit(features: Floats, votes: Floats) -> Any:
    from sklearn.impute import SimpleImputer
    from sklearn.neighbors import KNeighborsRegressor

    return KNeighborsRegressor(NEIGHBOURS).fit(SimpleImputer(keep_empty_features=True).fit_transform(features), votes)
