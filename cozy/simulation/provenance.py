"""Gathering the facts that say where a run's result came from."""

import inspect
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cozy.base import plugins
from cozy.base.files import path_from, sha256
from cozy.control.contract import HasManifestFacts
from cozy.control.loader import Strategy, named_paths
from cozy.scenario import Scenario
from cozy.scoring.manifest import planned, sealed

if TYPE_CHECKING:
    from cozy.simulation.world import World


def manifest_of(asked: Scenario, world: "World", strategy: Strategy | None) -> dict[str, Any]:
    """The settings are those asked for, with `per_strategy` not applied, so that a study's strategies share them."""
    description, clock = world.blueprint.description, world.clock
    weather = description.weather
    settled = asked.model_copy(update={"city": world.scenario.city, "weather": world.scenario.weather})
    inputs = {**description.hashes, **world.crowd.hashes, **world.rates.hashes}
    libraries: dict[str, str] = {}
    if model_file := sensation_file(asked):
        model = plugins.loaded[model_file.resolve()]
        inputs["sensation"], libraries = model.sha256, model.libraries
        inputs |= {f"sensation/{name}": digest for name, digest in model.modules.items()}
    manual = {"label": "manual", "sha256": None, "opaque": True}
    facts = planned(settled, inputs, strategy_facts(strategy) if strategy else manual)
    facts |= {
        "versions": facts["versions"] | libraries | {"engine": description.engine},
        "weather": {"place": weather.place if weather else None, "synthetic": weather.synthetic if weather else None},
        "rates": world.rates.describe(),
        "period": {"start": clock.start.isoformat(), "days": clock.days},
        "calendar": {
            "timezone": clock.timezone,
            "utc_offset_h": clock.utc_offset_h,
            "holidays": [day.isoformat() for day in clock.dates if day in clock.holidays],
        },
    }
    return sealed(facts)


def strategy_facts(strategy: Strategy) -> dict[str, Any]:
    """What a manifest says of a strategy."""
    facts: dict[str, Any] = {
        "label": strategy.label,
        "name": strategy.source.__qualname__ if hasattr(strategy.source, "__qualname__") else strategy.name,
        "settings": dict(strategy.settings),
        "sha256": sha256(strategy.file) if strategy.file else None,
    }
    if _is_from_python(strategy):
        from cozy.control.code_hash import code_hash

        digest, is_whole = code_hash(strategy.source)
        facts |= {"code": digest, "opaque": not is_whole}
    elif strategy.file in plugins.loaded:
        loaded, folder = plugins.loaded[strategy.file], strategy.file.parent
        data = (path for path in named_paths(strategy.arguments.values()) if path.is_file())
        files = loaded.modules | {path_from(folder, path): sha256(path) for path in data}
        facts |= {"sha256": loaded.sha256, "files": files, "libraries": loaded.libraries}
    if isinstance(strategy.source, HasManifestFacts):
        facts = facts | strategy.source.manifest_facts(**strategy.arguments) | facts
    return dict(json.loads(json.dumps(facts, default=str)))


def sensation_file(scenario: Scenario) -> Path | None:
    reference = plugins.split_reference(scenario.sensation)
    return reference[0] if reference else None


def _is_from_python(strategy: Strategy) -> bool:
    """Neither built in, nor taken from a file that cozy loaded."""
    if str(getattr(strategy.source, "__module__", "")).startswith(("cozy.", "cozy_plugin_")):
        return False
    home = getattr(inspect.getmodule(strategy.source), "__file__", "")
    return strategy.file is None or strategy.file == Path(home or "")
