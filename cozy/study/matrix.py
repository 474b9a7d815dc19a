"""Every combination of strategies, cities, feedback modes and seeds, as run specifications."""

import re
from collections.abc import Sequence
from itertools import product

from cozy.control.loader import drop_in_files
from cozy.errors import InputError, suggest
from cozy.scenario import Scenario, load_scenario
from cozy.scenario.settings import FEEDBACK_MODES
from cozy.strategies import BUILT_IN, find_strategy
from cozy.study.task import RunSpec
from cozy.twins.cities import find_city
from cozy.twins.reference_fmus import reference_fmu_city
from cozy.twins.resolve import with_weather


def split_list(texts: Sequence[str]) -> list[str]:
    """The distinct items of `a,b`, `[a, b]` or `['a', 'b']`, over any number of repeats of a flag."""
    items = (item.strip().strip("'\"") for text in texts for item in re.sub(r"^\s*\[|\]\s*$", "", text).split(","))
    return list(dict.fromkeys(filter(None, items)))


def plan_runs(
    scenario: Scenario, strategies: Sequence[str], cities: Sequence[str], feedback: Sequence[str], seeds: Sequence[int]
) -> list[RunSpec]:
    """Empty lists of cities, feedback modes or seeds mean the scenario's own. Every strategy is loaded, to check it."""
    modes = FEEDBACK_MODES if "all" in map(str.lower, feedback) else tuple(dict.fromkeys(map(str.lower, feedback)))
    for mode in modes:
        if mode not in FEEDBACK_MODES:
            raise InputError(f"Unknown feedback mode '{mode}'. {suggest(mode, [*FEEDBACK_MODES, 'all'])}")
    labels: dict[str, str] = {}
    for strategy in strategies:
        label = find_strategy(strategy).label
        if label in labels:
            raise InputError(f"'{labels[label]}' and '{strategy}' would both be called '{label}'. Rename or drop one.")
        labels[label] = strategy
    known = [*BUILT_IN, *drop_in_files(), *(label.partition("@")[0] for label in labels)]
    for name in scenario.per_strategy:
        if name not in known:
            raise InputError(
                f"The scenario has a table per_strategy.{name}, but that is no strategy. {suggest(name, known)}"
            )
    names: list[str | None] = list(dict.fromkeys(find_city(city).name for city in cities))
    specs = []
    for city, seed, mode in product(names or [None], seeds or [scenario.seed], modes or [scenario.feedback]):
        one = load_scenario(scenario, city=city, feedback=mode, seed=seed)
        subfolder = f"{place_of(one)}/seed{seed}" if len(names) > 1 or len(seeds) > 1 else ""
        specs += [RunSpec(one, strategy, label, subfolder) for label, strategy in labels.items()]
    return specs


def place_of(scenario: Scenario) -> str:
    """A folder name for a run's climate: its city, or else the file that holds its weather."""
    settled = with_weather(scenario)
    source = settled.weather or settled.building
    name = settled.city or reference_fmu_city(source) or (source.name.partition(".")[0] if source else "")
    return re.sub(r"[^\w-]", "_", name) or "weather"
