"""Every combination of strategies, feedback modes and seeds, as run specifications."""

import re
from collections.abc import Sequence

from cozy.errors import InputError, suggest
from cozy.scenario import Scenario, load_scenario
from cozy.scenario.settings import FEEDBACK_MODES
from cozy.strategies import find_strategy
from cozy.study.run import RunSpec


def split_list(texts: Sequence[str]) -> list[str]:
    """The distinct items of `a,b`, `[a, b]` or `['a', 'b']`, over any number of repeats of a flag."""
    items = (item.strip().strip("'\"") for text in texts for item in re.sub(r"^\s*\[|\]\s*$", "", text).split(","))
    return list(dict.fromkeys(filter(None, items)))


def plan_runs(
    scenario: Scenario, strategies: Sequence[str], feedback: Sequence[str], seeds: Sequence[int]
) -> list[RunSpec]:
    """Empty lists of feedback modes or seeds mean the scenario's own. Every strategy is loaded, to check it."""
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
    return [
        RunSpec(
            load_scenario(scenario, feedback=mode, seed=seed), strategy, label, f"seed{seed}" if len(seeds) > 1 else ""
        )
        for seed in seeds or [scenario.seed]
        for mode in modes or [scenario.feedback]
        for label, strategy in labels.items()
    ]
