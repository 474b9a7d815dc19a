"""Gathering the facts that say where a run's result came from."""

import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cozy.control.loader import Strategy
from cozy.files import sha256
from cozy.footprint import Footprint, footprint, mirror
from cozy.footprint.watch import traces
from cozy.plugins import split_reference
from cozy.scenario import Scenario
from cozy.scoring.manifest import planned, sealed

if TYPE_CHECKING:
    from cozy.world import World


def manifest_of(asked: Scenario, world: "World", strategy: Strategy | None) -> dict[str, Any]:
    """The settings are those asked for, with `per_strategy` not applied, so that a study's strategies share them."""
    description = world.blueprint.description
    weather = description.weather
    settled = asked.model_copy(update={"city": world.scenario.city, "weather": world.scenario.weather})
    inputs = {**description.hashes, **world.crowd.hashes, **world.rates.hashes}
    if (model := sensation_file(asked)) and (executed := _executed(model)):
        inputs["sensation"] = executed
    manual = {"label": "manual", "sha256": None, "opaque": True}
    facts = planned(settled, inputs, strategy_facts(strategy) if strategy else manual)
    facts |= {
        "versions": facts["versions"] | {"engine": description.engine},
        "weather": {"place": weather.place if weather else None, "synthetic": weather.synthetic if weather else None},
        "rates": world.rates.describe(),
        "period": {"start": world.clock.start.isoformat(), "days": world.clock.days},
    }
    return with_footprints(facts, footprints(strategy.file if strategy else None, model))


def strategy_facts(strategy: Strategy) -> dict[str, Any]:
    """A controller class adds its own with a class method `_provenance(**settings)`, which must return no secret."""
    own = getattr(strategy.source, "_provenance", None) if strategy.is_controller else None
    facts: dict[str, Any] = {
        "label": strategy.label,
        "name": strategy.source.__qualname__ if hasattr(strategy.source, "__qualname__") else strategy.name,
        "settings": dict(strategy.settings),
        "sha256": (_executed(strategy.file) or sha256(strategy.file)) if strategy.file else None,
    }
    if _is_from_python(strategy):
        from cozy.footprint.objects import code_hash

        digest, is_whole = code_hash(strategy.source)
        facts |= {"code": digest, "opaque": not is_whole}
    more = own(**{key: mirror.located(value) for key, value in strategy.settings.items()}) if own else {}
    return dict(json.loads(json.dumps(facts | more | facts, default=str)))


def sensation_file(scenario: Scenario) -> Path | None:
    reference = split_reference(scenario.sensation)
    return reference[0] if reference else None


def footprints(strategy: Path | None, sensation: Path | None) -> dict[str, Footprint]:
    """By role, for the files that cozy has loaded."""
    files = {"strategy": strategy, "sensation": sensation}
    return {role: footprint(file) for role, file in files.items() if file and _executed(file)}


def with_footprints(facts: Mapping[str, Any], used: Mapping[str, Footprint]) -> dict[str, Any]:
    """A sealed manifest that names what users' code has used. A sensation model's files are inputs."""
    facts = dict(facts)
    if strategy := used.get("strategy"):
        facts["strategy"] = facts["strategy"] | {"files": strategy.hashes, "libraries": dict(strategy.libraries)}
    if model := used.get("sensation"):
        others = {role: digest for role, digest in facts["inputs"].items() if not role.startswith("sensation/")}
        facts["inputs"] = others | {f"sensation/{name}": digest for name, digest in model.hashes.items()}
        facts["versions"] = facts["versions"] | dict(model.libraries)
    return sealed(facts)


def _is_from_python(strategy: Strategy) -> bool:
    """Neither built in, nor taken from a file that cozy loaded."""
    if str(getattr(strategy.source, "__module__", "")).startswith(("cozy.", "cozy_plugin_")):
        return False
    home = getattr(inspect.getmodule(strategy.source), "__file__", "")
    return strategy.file is None or strategy.file == Path(home or "")


def _executed(file: Path) -> str | None:
    """The hash of a file as it was when it was loaded."""
    trace = traces.get(str(file))
    return trace.digest if trace else None
