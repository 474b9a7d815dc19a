"""The master algorithm: the only loop that steps a building in lockstep with its occupants."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from math import nan
from time import perf_counter
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from cozy.base.errors import CozyError, InputError, StrategyError
from cozy.base.points import ACTUATOR, Values
from cozy.building.protocol import band_inputs, own_band, replay
from cozy.control.adapters import checked_actions
from cozy.control.contract import RELEASE, Actions, Commands, Decision, Observation
from cozy.control.loader import Strategy
from cozy.control.thermostats import Setpoints, Thermostats
from cozy.scenario import Scenario, for_strategy
from cozy.scoring.result import Result
from cozy.simulation.observer import Observer, RoundState
from cozy.simulation.recorder import Recorder
from cozy.simulation.world import start_world


class Simulation:
    """One run, stepped a round at a time by the caller, who acts as the strategy.

    It starts the building's engine, so close it, or use it in a ``with`` block.

    Parameters
    ----------
    scenario
        What `cozy.load_scenario` returns.

    Examples
    --------
    >>> import cozy
    >>> with cozy.Simulation(cozy.load_scenario(start="01-09", days=1)) as simulation:
    ...     while not simulation.done:
    ...         zones = simulation.observe().zones
    ...         simulation.advance({name: cozy.Band(21, 25) for name in zones})
    ...     result = simulation.result()
    >>> float(result.zones.heating_c.max())
    21.0
    """

    # cozy's own applications also use `strategy`, `world`, `building`, `thermostats`, `recorder`, `round`, `closed`,
    # `state`, `replace_votes` and `snapshot`. docs/architecture.md describes them.

    def __init__(self, scenario: Scenario, *, strategy: Strategy | None = None) -> None:
        started = perf_counter()
        settled = for_strategy(scenario, strategy.name) if strategy else scenario
        if settled.co2 is None:
            settled = settled.model_copy(update={"co2": not strategy or strategy.reads_co2})
        self.world, self.building = start_world(settled)
        controlled = [zone.controlled for zone in self.world.blueprint.description.zones]
        rule = strategy.set_point_rule if strategy else None
        self.thermostats = Thermostats(settled, controlled, rule, self.building.inputs.of(ACTUATOR))
        self.recorder = Recorder(scenario, strategy, self.world, self.building, started)
        self.round, self.closed = 0, False
        self._observer = Observer(self.world, self.building)
        self._presence = self.world.crowd.presence(0)
        self._state: RoundState | None = None

    @property
    def done(self) -> bool:
        """Whether every round of the period has been simulated."""
        return self.round == self.world.clock.rounds

    @property
    def progress(self) -> float:
        """The share of the rounds that are done, from 0 to 1."""
        return self.round / self.world.clock.rounds

    @property
    def notes(self) -> tuple[str, ...]:
        """What cozy assumed, changed or found odd in the inputs."""
        return self.recorder.notes

    @property
    def state(self) -> RoundState:
        """The start of the coming round, with what no strategy may see. After the last round, the building is empty."""
        if self._state is None:
            self._state = self._observer.look(
                self.round, self._presence, self.building.reading, self.thermostats, self.recorder
            )
        return self._state

    def observe(self) -> Observation:
        """Return what a controller may know at the start of the coming round."""
        self._require_running()
        return self.state.observation

    def advance(self, commands: Commands | Actions = MappingProxyType({})) -> None:
        """Simulate one round.

        Parameters
        ----------
        commands
            A verdict, a `Band`, a `Decision` or `RELEASE` by zone name; or `Actions`, to set actuators too. Other
            zones follow the shared policy, and other actuators keep the model's own values.
        """
        self._require_running()
        observation, zones, votes, felt = self.state
        try:
            actions = checked_actions(commands, observation)
        except ValueError as error:
            raise StrategyError(f"advance() was given {error}") from None
        answers = [actions.zones.get(name) for name in self._observer.names]
        decisions = [(zone, answer) for zone, answer in enumerate(answers) if isinstance(answer, Decision)]
        by_zone = [answer.command if isinstance(answer, Decision) else answer for answer in answers]

        with self._closing_on_error():
            setpoints = self.thermostats.set(self.world.slots[self.round], by_zone, zones, decisions)
            inputs = self._inputs(setpoints, self.thermostats.limit_actuators(actions.actuators))[np.newaxis]
            self.building.send(inputs)
            self.recorder.write_votes(self.round, by_zone, votes, felt)  # While the engine works.
            for zone, decision in decisions:
                self.recorder.write_decision(self.round, zone, decision, self.thermostats.fired(zone))
            self._finish_rounds(inputs)
        for zone, thermostat in enumerate(self.thermostats.by_zone):
            if thermostat and by_zone[zone] is RELEASE:
                thermostat.follow(own_band(self.building.reading, zone))

    def coast(self) -> None:
        """Simulate the coming rounds in which nobody is present, up to a day of them, with no commands.

        It gives the same result as `advance({})` for each, but sends them to the engine together.
        """
        self._require_running()
        count = self.world.crowd.empty_rounds(self.round)
        if count:
            with self._closing_on_error():
                slots = self.world.slots[self.round : self.round + count]
                inputs = np.array([self._inputs(self.thermostats.rest(slot), nan) for slot in slots])
                self.building.send(inputs)
                self._finish_rounds(inputs)

    def branch(self) -> Self:
        """Return an independent simulation in this one's exact state. Close it like any other."""
        return self.snapshot()()

    def snapshot(self) -> Callable[[], Self]:
        """Copy the state. Returns a function that builds the branch, replaying past inputs if the engine cannot fork.

        This run may go on before that function is called.
        """
        self._require_running()
        twin = copy(self)
        twin.world = replace(self.world, crowd=self.world.crowd.copy())
        twin._observer = Observer(twin.world, self.building)
        fork, reading = self.building.fork(), self.building.reading
        twin.building = fork or self.building
        twin.thermostats, twin.recorder = self.thermostats.copy(), self.recorder.copy(twin.building)

        def build() -> Any:
            if not fork:
                twin.building = replay(twin.world.blueprint, twin.recorder.past_inputs(), reading)
                twin.recorder = twin.recorder.copy(twin.building)
            return twin

        return build

    def what_if(self, commands: Commands | Actions, hours: float) -> Result:
        """Score the coming hours alone, had each of their rounds been given these commands. This run is untouched.

        Parameters
        ----------
        commands
            As for `advance`.
        hours
            How far to look ahead: whole rounds, within the period.
        """
        self._require_running()
        clock = self.world.clock
        rounds, left = hours / clock.round_hours, clock.rounds - self.round
        if not (1 <= rounds <= left + 1e-9 and abs(rounds - round(rounds)) < 1e-9):
            raise InputError(
                f"what_if cannot look {hours} hours ahead. Give whole rounds of {clock.round_minutes} minutes, "
                f"up to the {left * clock.round_hours:g} hours that are left of the period."
            )
        with self.branch() as branch:
            for _ in range(round(rounds)):
                branch.advance(commands)
            return branch.recorder.result(branch.thermostats.adjustments - self.thermostats.adjustments, self.round)

    def replace_votes(self, votes: Mapping[str, int]) -> None:
        """Take real people's votes for the coming round, in place of their twins'."""
        self._require_running()
        self._state = self._observer.with_real_votes(self.state, votes)

    def result(self) -> Result:
        """Return the scores and time series of the rounds simulated so far."""
        return self.recorder.result(self.thermostats.adjustments)

    def close(self) -> None:
        """Stop the engine and remove its files. Safe at any time, and twice."""
        self.closed = True
        self.building.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _inputs(self, setpoints: Setpoints, actuators: list[float] | float) -> Values:
        """One round's row of the building's inputs."""
        values: dict[str, Any] = band_inputs(setpoints.bands)
        values["head_count"], values[ACTUATOR] = self._presence.head_counts, actuators
        if setpoints.lighting:
            values["lighting"] = [level if level < 1 else nan for level in setpoints.lighting]
        return self.building.inputs.row(values)

    def _finish_rounds(self, inputs: Values) -> None:
        """Record the rounds that were sent to the building, and move on."""
        self._presence = self.world.crowd.presence(self.round + len(inputs))
        self.recorder.write_points(inputs, self.building.receive())
        self.round += len(inputs)
        self._state = None
        if self.done:
            self.close()

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        """Half a round cannot be resumed."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _require_running(self) -> None:
        if self.closed:
            raise CozyError(
                f"The simulation is {'over' if self.done else 'closed'}. Make a new Simulation to run again."
            )
