"""One run: a scenario, a strategy, and the loop between them."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from cozy.control.loader import Source
from cozy.errors import InputError, explain
from cozy.master import Simulation
from cozy.scenario import Scenario
from cozy.scoring.result import Result, pack
from cozy.scoring.store import Outcome, identity
from cozy.strategies import find_strategy

Report = Callable[[float, tuple[str, ...]], None]
"""Told the share of a run that is done, and the notes that are new."""


@dataclass(frozen=True)
class RunSpec:
    """All that a worker needs for one run. It can be pickled."""

    scenario: Scenario
    strategy: str
    label: str
    subfolder: str = ""


def run(scenario: Scenario, strategy: str | Source) -> Result:
    """Simulate a scenario under a strategy: a name as `-s` takes it, a group function, or a controller class."""
    return _run(scenario, strategy, lambda share, notes: None)


def execute(spec: RunSpec, report: Report, debug: bool = False) -> Outcome:
    """Do a run and pack its files. A failure becomes an outcome too, so that other runs go on."""
    started = perf_counter()
    try:
        outcome = pack(_run(spec.scenario, spec.strategy, report))
    except Exception as error:
        if debug:
            raise
        return failure(spec, error)
    outcome.entry["timing"]["total_s"] = perf_counter() - started
    return outcome


def failure(spec: RunSpec, error: Exception) -> Outcome:
    status = "refused" if isinstance(error, InputError) else "failed"
    return Outcome(identity(spec.label, spec.scenario) | {"status": status, "error": explain(error)})


def _run(scenario: Scenario, wanted: str | Source, report: Report) -> Result:
    if not isinstance(scenario, Scenario):
        raise InputError(f"{scenario!r:.80} is not a scenario. Make one with cozy.load_scenario.")
    strategy = find_strategy(wanted)
    decide = strategy.start()
    with Simulation(scenario, _strategy=strategy) as simulation:
        report(0.0, simulation.notes)
        reported = 0.0
        while not simulation.done:
            simulation.advance(decide(simulation.observe()))
            if not (strategy.is_controller or simulation.done):
                simulation.coast()  # A group function has nothing to say in an empty building.
            if simulation.progress > reported + 0.01:
                report(reported := simulation.progress, ())
        result = simulation.result()
    report(1.0, result.notes[len(simulation.notes) :])
    return result
