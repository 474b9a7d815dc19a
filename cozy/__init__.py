"""cozy: a co-simulation testbed for occupant-centric building control. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

__all__ = [
    "RELEASE",
    "Actions",
    "Band",
    "CozyError",
    "Decision",
    "EngineError",
    "InputError",
    "Simulation",
    "StrategyError",
    "generate_set_point",
    "get_atc",
    "load_scenario",
    "run",
]

# Imported on first use, so that `cozy --help` does not wait for NumPy.
_MODULES = {
    "RELEASE": "control.contract",
    "Actions": "control.contract",
    "Band": "control.contract",
    "CozyError": "base.errors",
    "Decision": "control.contract",
    "EngineError": "base.errors",
    "InputError": "base.errors",
    "Simulation": "simulation.loop",
    "StrategyError": "base.errors",
    "generate_set_point": "control.policy",
    "get_atc": "strategies",
    "load_scenario": "scenario",
    "run": "study.run",
}

if TYPE_CHECKING:
    from cozy.base.errors import CozyError, EngineError, InputError, StrategyError
    from cozy.control.contract import RELEASE, Actions, Band, Decision
    from cozy.control.policy import generate_set_point
    from cozy.scenario import load_scenario
    from cozy.simulation.loop import Simulation
    from cozy.strategies import get_atc
    from cozy.study.run import run


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cozy' has no attribute {name!r}")
    return getattr(import_module(f"cozy.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
