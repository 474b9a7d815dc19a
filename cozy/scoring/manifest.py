"""Where a result came from: versions, input hashes, settings, and one fingerprint of them all."""

import hashlib
import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from cozy.clock import Clock
from cozy.scenario import Scenario

_LIBRARIES = ("cozy", "idfkit", "numpy", "pythermalcomfort", "scikit-learn")


def manifest(
    scenario: Scenario,
    clock: Clock,
    engine: str,
    inputs: Mapping[str, str],
    weather: Mapping[str, Any],
    rates: Mapping[str, Any],
    strategy: Mapping[str, Any],
) -> dict[str, Any]:
    """`inputs` holds the SHA-256 of each input by its role."""
    facts = {
        "versions": {name: version(name) for name in _LIBRARIES}
        | {"engine": engine, "python": platform.python_version()},
        "inputs": dict(inputs),
        "weather": dict(weather),
        "rates": dict(rates),
        "period": {"start": clock.start.isoformat(), "days": clock.days},
        "strategy": dict(strategy),
    }
    settings = scenario.model_dump(mode="json")
    # Inputs count by their content, so that moving a file does not change the fingerprint.
    located = {key for key in settings if key in inputs}
    essence: dict[str, Any] = facts | {
        "settings": {key: value for key, value in settings.items() if key not in located}
    }
    essence["settings"]["energy"] = {key: value for key, value in settings["energy"].items() if key not in inputs}
    if "sensation" in inputs:
        essence["sensation"] = {"class": scenario.sensation.rpartition(".py")[2]}
    fingerprint = hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()
    return facts | {"settings": settings, "fingerprint": fingerprint}


def cut_short(whole: Mapping[str, Any], rounds: int) -> dict[str, Any]:
    """The manifest of a run's first rounds only."""
    fingerprint = hashlib.sha256(f"{whole['fingerprint']}/{rounds}".encode()).hexdigest()
    return {**whole, "period": whole["period"] | {"stopped_after_rounds": rounds}, "fingerprint": fingerprint}
