"""Every combination of strategies, cities, feedback modes, seeds and swept settings, as run specifications."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from cozy.base import limits
from cozy.base.errors import InputError, suggest
from cozy.base.files import read_bytes
from cozy.base.plugins import split_reference
from cozy.control.loader import drop_in_files, presumed_label, split_settings
from cozy.generate.cities import find_city
from cozy.generate.resolve import reference_fmu_city, with_weather
from cozy.scenario import Scenario, load_scenario
from cozy.scenario.settings import FEEDBACK_MODES
from cozy.strategies import BUILT_IN
from cozy.study.kinds import USUAL, find_kind
from cozy.study.task import RunSpec


def split_list(texts: Sequence[str]) -> list[str]:
    """The distinct items of `a,b`, `[a, b]` or `['a', 'b']`, over any number of repeats of a flag."""
    items = (item.strip().strip("'\"") for text in texts for item in re.sub(r"^\s*\[|\]\s*$", "", text).split(","))
    return list(dict.fromkeys(filter(None, items)))


def combine(
    by_folder: Mapping[str, Scenario],
    loaded: Mapping[str, tuple[str, Path | None]],
    names: Sequence[str],
    modes: Sequence[str],
    seeds: Sequence[int],
) -> list[RunSpec]:
    """Empty lists of city names, feedback modes or seeds mean each scenario's own."""
    known = [*BUILT_IN, *drop_in_files(), *(label.partition("@")[0] for label in loaded)]
    specs = []
    for (folder, scenario), city in product(by_folder.items(), names or [""]):
        for name in scenario.per_strategy:
            if name not in known:
                raise InputError(
                    f"The scenario has a table per_strategy.{name}, but that is no strategy. {suggest(name, known)}"
                )
        placed = load_scenario(scenario, city=city or None)
        place = place_of(placed) if len(names) > 1 or len(seeds) > 1 else ""
        for seed, mode in product(seeds or [scenario.seed], modes or [scenario.feedback]):
            one = placed.model_copy(update={"seed": seed, "feedback": mode})
            subfolder = "/".join(filter(None, (folder, place and f"{place}/seed{seed}")))
            specs += [RunSpec(one, wanted, label, subfolder, file) for label, (wanted, file) in loaded.items()]
    return specs


def feedback_modes(feedback: Sequence[str]) -> Sequence[str]:
    modes = list(dict.fromkeys(mode.strip().lower() for mode in feedback))
    for mode in modes:
        if mode not in (*FEEDBACK_MODES, "all"):
            raise InputError(f"Unknown feedback mode '{mode}'. {suggest(mode, [*FEEDBACK_MODES, 'all'])}")
    return FEEDBACK_MODES if "all" in modes else modes


def city_names(cities: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(find_city(city).name for city in cities))


def refuse_too_many(scenarios: int, *axes: Sequence[object]) -> None:
    runs = scenarios
    for axis in axes:
        runs *= len(axis) or 1
    limits.RUNS.check(runs, f"{runs:,} runs")


def find_baseline(name: str, specs: Sequence[RunSpec]) -> str:
    """The label of the strategy that a name means: its label, or what `-s` would take for it."""
    labels = list(dict.fromkeys(spec.label for spec in specs))
    for label in (name, presumed_label(name), presumed_label(name).lower()):
        if label in labels:
            return label
    raise InputError(f"The baseline '{name}' is not among the strategies. Add it to them. {suggest(name, labels)}")


def place_of(scenario: Scenario) -> str:
    """A folder name for a run's climate: its city, or else the file that holds its weather."""
    if scenario.city:
        return find_city(scenario.city).name  # Its weather can be made later, by the runs side by side.
    settled = with_weather(scenario)
    source = settled.weather or settled.building
    name = settled.city or reference_fmu_city(source) or (source.name.partition(".")[0] if source else "")
    return re.sub(r"[^\w-]", "_", name) or "weather"


def load_strategies(strategies: Sequence[str], kind: str = USUAL) -> dict[str, tuple[str, Path | None]]:
    """By label, each strategy and its file; a built-in one has none.

    A user's file is not imported here, since it might hang or end this process. Its first run checks it.
    """
    loaded: dict[str, tuple[str, Path | None]] = {}
    for strategy in strategies:
        file = _file_of(split_settings(strategy)[0], kind)
        label = presumed_label(strategy) if file else find_kind(kind).find(strategy).label
        if label in loaded:
            raise InputError(
                f"'{loaded[label][0]}' and '{strategy}' would both be called '{label}'. Rename or drop one."
            )
        loaded[label] = strategy, file
    return loaded


def _file_of(reference: str, kind: str) -> Path | None:
    if found := split_reference(reference):
        read_bytes(found[0])  # It says why a file cannot be read.
        return found[0].parent.resolve() / found[0].name  # A link keeps its name, which is the label.
    return None if reference.lower() in BUILT_IN else find_kind(kind).drop_in_files().get(reference)
