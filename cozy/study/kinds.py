"""The kinds of run that a study can hold. They share its runner, resuming, clusters, result folders and report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from cozy.control.loader import Strategy, drop_in_files
from cozy.scenario import Scenario
from cozy.scoring.result import pack
from cozy.scoring.store import Outcome
from cozy.simulation.world import load_world
from cozy.strategies import find_strategy
from cozy.study.run import OnProgress, run_telling

if TYPE_CHECKING:
    from cozy.report.contents import Report
    from cozy.report.sources import Sources

USUAL = "comfort"  # That of an entry without a `kind`.

# By name, since an application lies above this package, and a cluster's worker is sent only text.
KINDS = {USUAL: "cozy.study.kinds:COMFORT", "demand": "cozy.demand.run:DEMAND"}


class Kind(NamedTuple):
    scenario: type[Scenario]
    find: Callable[[str], Strategy]
    drop_in_files: Callable[[], Mapping[str, Path]]  # Those that a bare name can mean.
    check: Callable[[Any], object]  # Raises what a run of a scenario would say of its input, without an engine.
    run: Callable[[Any, str, OnProgress], Outcome]
    page: Callable[["Sources"], "Report"] | None = None  # For a kind with a report of its own.


def find_kind(name: str) -> Kind:
    kind: Kind = resolve_name(KINDS[name])
    return kind


def _run(scenario: Scenario, wanted: str, tell: OnProgress) -> Outcome:
    return pack(run_telling(scenario, wanted, tell))


COMFORT = Kind(Scenario, find_strategy, drop_in_files, load_world, _run)
