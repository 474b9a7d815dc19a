"""A run as a piece of work: what to do, and doing it so that a failure harms no other run."""

from dataclasses import dataclass
from time import perf_counter

from cozy.errors import InputError, explain
from cozy.scenario import Scenario
from cozy.scoring.result import pack
from cozy.scoring.store import Outcome, identity
from cozy.study.run import Report, _run


@dataclass(frozen=True)
class RunSpec:
    """All that a worker needs for one run. It can be pickled."""

    scenario: Scenario
    strategy: str
    label: str
    subfolder: str = ""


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
