"""One run: a scenario, a strategy, and the loop between them."""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from cozy.base.draws import GlobalGenerators
from cozy.base.errors import InputError
from cozy.control.loader import Source
from cozy.scenario import Scenario
from cozy.scoring.result import Result
from cozy.simulation.loop import Simulation
from cozy.strategies import find_strategy

OnProgress = Callable[[float, tuple[str, ...]], None]
"""Told the share of a run that is done, and the notes that are new."""


def run(scenario: Scenario, strategy: str | Source) -> Result:
    """Simulate a scenario under a strategy: a name as `-s` takes it, a group function, or a controller class."""
    if not isinstance(scenario, Scenario):
        raise InputError(f"{scenario!r:.80} is not a scenario. Make one with cozy.load_scenario.")
    with seeded_and_restored(scenario.seed):
        return run_telling(scenario, strategy, lambda share, notes: None)


@contextmanager
def seeded_and_restored(seed: int) -> Iterator[None]:
    """Seed the global random generators for a user's code. Afterwards, they and the working folder are as before."""
    with GlobalGenerators(seed), chdir(Path.cwd()):
        yield


def run_telling(scenario: Scenario, wanted: str | Source, tell: OnProgress) -> Result:
    """`run`, telling its progress."""
    strategy = find_strategy(wanted)
    decide = strategy.start()
    with Simulation(scenario, strategy=strategy) as simulation:
        tell(0.0, simulation.notes)
        told = 0.0
        while not simulation.done:
            simulation.advance(decide(simulation.observe()))
            if not (strategy.is_controller or simulation.done):
                simulation.coast()  # A group function has nothing to say in an empty building.
            if simulation.progress > told + 0.01:
                tell(told := simulation.progress, ())
        result = simulation.result()
    tell(1.0, result.notes[len(simulation.notes) :])
    return result
