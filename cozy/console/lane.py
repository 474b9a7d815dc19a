"""One simulated building with its strategy, and whatever operators and real voters have told it."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from cozy.console.answers import as_decision
from cozy.console.pilot import Pilot
from cozy.console.views import Setpoints
from cozy.control.contract import RELEASE, Actions, Band, Command, Decision, Observation, Release
from cozy.control.thermostats import Thermostat
from cozy.scoring.record import Record
from cozy.simulation.loop import Simulation


@dataclass(frozen=True)
class Hold:
    """An operator's command for a zone. It goes to the envelope as it was asked, and comes out as `target`.

    It acts from the round `since`. `asked` has only the sides that the operator gave.
    """

    command: Band | Release
    target: Band | None
    origin: str
    reason: str
    since: int
    asked: Setpoints | None = None
    safety_adjustments: tuple[str, ...] = ()


class Turn(NamedTuple):
    """What went into a round."""

    observation: Observation
    decisions: Mapping[str, Decision]
    holds: Mapping[str, Hold]
    real_votes: Mapping[str, int]
    remembered: Mapping[str, Band]  # Before it.
    latency_s: float | None


class Lane:
    def __init__(self, simulation: Simulation, pilot: Pilot) -> None:
        self.simulation, self.pilot = simulation, pilot
        self.world = simulation.world
        self.zones = [zone.name for zone in self.world.blueprint.description.zones]
        self.rounds = self.decisions = self.fallbacks = 0
        self.error: str | None = None
        self.holds: dict[str, Hold] = {}
        self.next_votes: dict[str, int] = {}  # The strategy is deciding on this round's already.
        self.real_votes: dict[str, int] = {}
        self._has_own_rule = False
        self._moves_c: list[float] = []

    @property
    def time(self) -> datetime:
        return self.world.clock.time(self.rounds)

    @property
    def clock_time(self) -> datetime:
        return self.world.clock.clock_time(self.rounds)

    @property
    def is_running(self) -> bool:
        return not (self.error or self.simulation.done)

    @property
    def release_note(self) -> str:
        """Empty unless the building lacks a schedule of its own."""
        return self.world.blueprint.description.release_note

    @property
    def record(self) -> Record:
        """Its rows are filled up to `rounds`."""
        return self.simulation.recorder.record

    @property
    def thermostats(self) -> dict[str, Thermostat]:
        return {name: each for name, each in zip(self.zones, self.simulation.thermostats.by_zone) if each}

    def ask(self) -> None:
        """Let the strategy start on the coming round."""
        movable = self.thermostats if self.world.slots[self.rounds].active else {}
        self.pilot.ask(self.simulation.observe(), {name: each.remembered.centre_c for name, each in movable.items()})

    def change_strategy(self, pilot: Pilot) -> None:
        """The new one starts from the scenario's first band. The old one's last may be that of an empty building."""
        self.pilot.close()
        self.pilot = pilot
        for thermostat in self.thermostats.values():
            thermostat.forget()
        self.ask()

    def advance(self, due_at: float) -> Turn:
        """Simulate the coming round with what there is, and ask about the next."""
        observation, thermostats, holds = self.simulation.observe(), self.thermostats, dict(self.holds)
        answer = self.pilot.take(observation, due_at)
        remembered = {name: each.remembered for name, each in thermostats.items()}
        commands: dict[str, Command | Decision] = dict(answer.commands)
        if self.pilot.fault:
            commands = {zone: _plain(as_decision(each)) for zone, each in commands.items()}
        for zone, hold in holds.items():
            commands[zone] = self._overridden(as_decision(commands.get(zone)), hold)
        self._follow_own_rule(answer.centres_c)
        self.simulation.advance(Actions(commands, actuators=answer.actuators))

        for zone in holds:
            thermostats[zone].remembered = remembered[zone]  # The strategy resumes from its own band, not from this.
        decisions = {zone: as_decision(commands[zone]) for zone in thermostats if zone in commands}
        self.rounds += 1
        self.decisions += len(decisions.keys() - holds.keys())
        self.fallbacks += sum(each.fallback for each in decisions.values())
        turn = Turn(observation, decisions, holds, self.real_votes, remembered, answer.latency_s)
        self.real_votes, self.next_votes = self.next_votes, {}
        if not self.simulation.done:
            if self.real_votes:
                self.simulation.replace_votes(self.real_votes)
            self.ask()
        return turn

    def branch(self) -> Callable[[], "Lane"]:
        """Takes this moment's state at once. What it returns may be slow, and can be called in any thread."""
        twin, finish = copy(self), self.simulation.snapshot()
        twin.pilot, twin.holds, twin.next_votes = self.pilot.copy(), dict(self.holds), dict(self.next_votes)

        def finished() -> "Lane":
            try:
                twin.simulation = finish()
            except BaseException:
                twin.pilot.close()
                raise
            twin._use_own_rule(twin._has_own_rule)
            return twin

        return finished

    def close(self) -> None:
        self.simulation.close()
        self.pilot.close()

    def _overridden(self, decision: Decision, hold: Hold) -> Command | Decision:
        """Held setpoints leave the lights as the strategy has them. A release to the schedule takes the lights too."""
        lighting = decision.lighting
        if hold.command is RELEASE:
            lighting = None
        elif lighting is None and decision.command is RELEASE and self.world.scenario.control.empty_lighting < 1:
            lighting = 1.0  # The shared policy would dim a zone that has a band, but not a released one.
        reason = ": ".join(filter(None, (hold.origin, hold.reason))) if hold.since == self.rounds else ""
        return _plain(Decision(hold.command, lighting, reason))

    def _follow_own_rule(self, centres_c: Mapping[str, float] | None) -> None:
        """A strategy's `generate_set_point` has run with the strategy. The panel asks for its answers zone by zone."""
        if self._has_own_rule != (centres_c is not None):
            self._use_own_rule(centres_c is not None)
        self._moves_c = [centre_c for zone, centre_c in (centres_c or {}).items() if zone not in self.holds]

    def _use_own_rule(self, wanted: bool) -> None:
        self._has_own_rule = wanted
        self.simulation.thermostats.use_rule((lambda *_: self._moves_c.pop(0)) if wanted else None)


def _plain(decision: Decision) -> Command | Decision:
    """Every `Decision` is kept for the result files, which a command that merely stands on need not be."""
    return decision.command if decision.command is not None and decision == Decision(decision.command) else decision
