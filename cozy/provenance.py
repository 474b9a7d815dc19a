"""Gathering the facts that say where a run's result came from."""

from typing import Any

from cozy.control.loader import Strategy
from cozy.files import sha256
from cozy.scenario import Scenario
from cozy.scoring.manifest import manifest
from cozy.world import World


def manifest_of(asked: Scenario, world: World, strategy: Strategy | None) -> dict[str, Any]:
    """The settings are those asked for, with `per_strategy` not applied, so that a study's strategies share them."""
    description = world.blueprint.description
    weather = description.weather
    return manifest(
        asked.model_copy(update={"city": world.scenario.city, "weather": world.scenario.weather}),
        world.clock,
        description.engine,
        {**description.hashes, **world.crowd.hashes, **world.rates.hashes},
        {"place": weather.place if weather else None, "synthetic": weather.synthetic if weather else None},
        world.rates.describe(),
        {
            "label": strategy.label if strategy else "manual",
            "sha256": sha256(strategy.file) if strategy and strategy.file else None,
        },
    )
