"""The coming hours under other setpoints, simulated on branches of the building and of its strategy."""

from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack
from math import ceil, inf
from time import monotonic

from cozy.base.errors import InputError
from cozy.console import gauges
from cozy.console.deciders import ENDED
from cozy.console.errors import NotNowError
from cozy.console.lane import Lane
from cozy.console.overrides import Sender, Wish, plan_override, zones_meant
from cozy.console.pilot import LATE
from cozy.console.report import difference
from cozy.console.views import Outlook, WhatIf

MOST_HOURS = 24
_PATIENCE_S = 10  # For all of a branch's decisions together.


def prepare(lane: Lane, wish: Wish, hours: float, commands: int, goes_on: Callable[[], bool]) -> Callable[[], WhatIf]:
    """Takes this moment's state, which is quick. What it returns does the work, in any thread."""
    if not 0 < hours <= MOST_HOURS:
        raise InputError(f"A what-if cannot look {hours:g} hours ahead. Give more than 0, up to {MOST_HOURS}.")
    zones_meant(lane, wish.zone)
    holds, override = plan_override(lane, wish, Sender("what-if")) if wish.sides else ({}, None)
    clock, start = lane.world.clock, (lane.time, lane.clock_time)
    wanted = max(ceil(hours / clock.round_hours - 1e-9), 1)
    rounds = min(wanted, clock.rounds - lane.rounds)
    branchings = [lane.branch() for _ in range(2 if holds else 1)]

    def work() -> WhatIf:
        with ExitStack() as stack:
            branches = []
            for finish in branchings:
                branches.append(finish())
                stack.callback(branches[-1].close)
            branches[0].holds |= holds
            looks = [_look(branch, rounds, goes_on) for branch in branches]
        (proposed, proposed_is_exact), (unchanged, unchanged_is_exact) = looks[0], looks[-1]
        notes = [f"Only {rounds * clock.round_hours:g} hours are left of the period."] * (rounds < wanted)
        if not (exact := proposed_is_exact and unchanged_is_exact):
            notes.append("The strategy cannot be run ahead here, so these are estimates that keep its last command.")
        change = difference(proposed.scores, unchanged.scores)
        return WhatIf(*start, commands, rounds * clock.round_hours, exact, notes, override, proposed, unchanged, change)

    return work


def _look(branch: Lane, rounds: int, goes_on: Callable[[], bool]) -> tuple[Outlook, bool]:
    """A branch's coming rounds, and whether they are what the building itself would do."""
    first, samples, exact, patience_s = branch.rounds, [], True, float(_PATIENCE_S)
    adjustments = branch.simulation.thermostats.adjustments
    for _ in range(rounds):
        if not goes_on():
            raise NotNowError("The server is stopping.")
        if branch.pilot.decider and branch.pilot.coming:
            started = monotonic()
            wait([branch.pilot.coming], patience_s)
            patience_s = max(patience_s - (monotonic() - started), 0)
        pmv = gauges.pmv_now(branch)
        branch.advance(due_at=inf)
        exact &= branch.pilot.fault not in (LATE, ENDED)
        samples.append(gauges.last_sample(branch, pmv, None, None))
    simulation = branch.simulation
    return Outlook(
        simulation.recorder.result(simulation.thermostats.adjustments - adjustments, first).kpis, samples
    ), exact
