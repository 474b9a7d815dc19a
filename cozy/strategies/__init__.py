"""The built-in strategies."""

from collections.abc import Mapping
from typing import Any

from cozy.base.errors import InputError
from cozy.control.adapters import GroupFunction
from cozy.control.loader import Source, Strategy, Wanted, load_strategy
from cozy.strategies.baselines import Const, Native
from cozy.strategies.learn import Learn
from cozy.strategies.llm import Llm
from cozy.strategies.rule import Rule
from cozy.strategies.voting import drift, fair, maj

BUILT_IN: Mapping[str, Source] = {
    "maj": maj,
    "drift": drift,
    "fair": fair,
    "const": Const,
    "native": Native,
    "learn": Learn,
    "rule": Rule,
    "llm": Llm,
}


def find_strategy(wanted: Wanted) -> Strategy:
    """Load and check a strategy, built in or a user's."""
    return load_strategy(wanted, BUILT_IN)


def get_atc(
    strategy: str | Source,
    thermal_sensation: Mapping[Any, float],
    p_loss: Mapping[Any, float],
    ep_output: Mapping[str, Any],
) -> float:
    """A group function's verdict on one set of votes, from -3 to 3; 0 where there are none.

    `ep_output` holds any of `indoor_temp`, `temp_out`, `ec_cooling_coil`, `ec_heating_coil` and `ec_fan`.
    """
    found = find_strategy(strategy)
    if found.is_controller:
        raise InputError(f"'{found.name}' is a controller and gives no verdict on votes alone. Use cozy.run for it.")
    if not thermal_sensation:
        return 0.0
    function = GroupFunction(found.label, found.source, found.settings)
    return function.verdict(thermal_sensation, p_loss, ep_output)
