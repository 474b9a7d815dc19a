"""Sensation models: how warm each person feels, from -3 (cold) to 3 (hot)."""

from collections.abc import Sequence
from pathlib import Path

from cozy.base.draws import Draws
from cozy.base.errors import InputError, suggest
from cozy.base.plugins import split_reference
from cozy.occupants.profiles import Person
from cozy.occupants.sensation.contract import SensationModel
from cozy.occupants.sensation.custom import Custom
from cozy.occupants.sensation.knn import Knn, download_comfort_data
from cozy.occupants.sensation.pmv import Pmv
from cozy.occupants.sensation.table import LookUp
from cozy.occupants.sensation.twin import Twin
from cozy.scenario import Scenario
from cozy.scenario.in_memory import NamedClass

MODELS = {
    "twin": "Personal neutral temperatures, slopes and noise, fitted to field votes (default)",
    "knn": "Co-zyBench's nearest neighbours in ASHRAE's database II",
    "pmv": "ISO 7730's predicted mean vote",
    "table": "Co-zyBench's look-up table, with a mix of preferences",
}


def load_sensation(
    scenario: Scenario, people: Sequence[Person], draws: Draws
) -> tuple[SensationModel, dict[str, Path]]:
    """The scenario's model, and the data files that it reads, by their roles in a manifest."""
    minutes = scenario.round_minutes
    if isinstance(scenario.sensation, NamedClass) or split_reference(scenario.sensation):
        return Custom(scenario, people, draws), {}
    match scenario.sensation.lower():
        case "twin":
            return Twin(people, draws, minutes), {}
        case "knn":
            data = scenario.comfort_data or download_comfort_data()
            return Knn(people, draws, minutes, data), {"comfort_data": data}
        case "pmv":
            return Pmv(people), {}
        case "table":
            return LookUp(people, draws, scenario.mix), {}
    raise InputError(
        f"Unknown sensation model '{scenario.sensation}'. {suggest(scenario.sensation, MODELS)} For your own, "
        "write file.py:Class."
    )
