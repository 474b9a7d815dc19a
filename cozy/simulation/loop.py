"""The master algorithm: the only loop that steps a building in lockstep with its occupants."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from math import isfinite
from time import perf_counter
from types import MappingProxyType
from typing import Any, Self

from cozy.base.errors import CozyError, InputError, StrategyError, suggest
from cozy.building.protocol import Inputs
from cozy.building.replay import replay
from cozy.control.adapters import Commands, checked_commands
from cozy.control.contract import RELEASE, Decision, Observation
from cozy.control.loader import Strategy
from cozy.control.thermostats import Thermostats
from cozy.scenario import Scenario, for_strategy
from cozy.scoring.result import Result
from cozy.simulation.observer import Observer, RoundState
from cozy.simulation.recorder import Recorder
from cozy.simulation.world import start_world


class Simulation:
    """One run, a round at a time. The caller is the strategy:

    with Simulation(scenario) as simulation:
        while not simulation.done:
            simulation.advance(decide(simulation.observe()))
        result = simulation.result()
    """

    def __init__(self, scenario: Scenario, *, strategy: Strategy | None = None) -> None:
        started = perf_counter()
        settled = for_strategy(scenario, strategy.name) if strategy else scenario
        if settled.co2 is None:
            settled = settled.model_copy(update={"co2": not strategy or strategy.reads_co2})
        world, self.building = start_world(settled)
        self.world = world
        self._observer = Observer(world)
        self.thermostats = Thermostats(
            settled, self._observer.controlled, strategy.set_point_rule if strategy else None
        )
        self.recorder = Recorder(scenario, strategy, world, self.building, started)
        self.round, self._rounds = 0, world.clock.rounds
        self._presence = world.crowd.presence(0)
        self._state: RoundState | None = None
        self.closed = False

    @property
    def done(self) -> bool:
        return self.round == self._rounds

    @property
    def progress(self) -> float:
        """The share of the rounds that are done."""
        return self.round / self._rounds

    @property
    def notes(self) -> tuple[str, ...]:
        """What cozy assumed, changed or found odd in the inputs."""
        return self.recorder.notes

    def observe(self) -> Observation:
        """What a controller may know at the start of the coming round."""
        self._require_running()
        return self.state.observation

    def advance(
        self, commands: Commands = MappingProxyType({}), *, _power_w: Mapping[str, float] | None = None
    ) -> None:
        """Simulate one round. Each command is a verdict, a band or RELEASE; other zones follow the shared policy."""
        self._require_running()
        observation, zones, votes, felt = self.state
        try:
            given: list[Any] = list(map(checked_commands(commands, observation).get, self._observer.names))
        except ValueError as error:
            raise StrategyError(f"advance() was given {error}") from None
        index, decisions, power_w = self.round, [], self._by_device(_power_w) if _power_w else None
        if Decision in map(type, given):
            decisions = [(zone, each) for zone, each in enumerate(given) if isinstance(each, Decision)]
            given = [each.command if isinstance(each, Decision) else each for each in given]

        def inputs() -> list[Inputs]:
            bands, lighting = self.thermostats.set(self.world.slots[index], given, zones, decisions)
            return [Inputs(bands, self._presence.head_counts, lighting, power_w)]

        def book() -> None:
            self.recorder.weigh(index, given, votes, felt)
            for zone, decision in decisions:
                self.recorder.log(index, zone, decision, self.thermostats.fired(zone))

        self._step(inputs, book, releases := RELEASE in given)
        if releases:
            for zone, (thermostat, command) in enumerate(zip(self.thermostats.by_zone, given)):
                if thermostat and command is RELEASE:
                    thermostat.follow(self.building.reading.own_band(zone))

    def coast(self) -> None:
        """Simulate the coming rounds in which nobody is present, up to a day of them, with no commands.

        The same as calling `advance({})` for each, but in one exchange with the engine.
        """
        self._require_running()
        if count := self.world.crowd.empty_rounds(self.round):
            settings = map(self.thermostats.rest, self.world.slots[self.round : self.round + count])
            nobody = self._presence.head_counts
            self._step(lambda: [Inputs(bands, nobody, lighting) for bands, lighting in settings], self.recorder.post)

    def branch(self) -> Self:
        """An independent simulation in this one's exact state. Close it like any other."""
        return self.snapshot()()

    def snapshot(self) -> Callable[[], Self]:
        """Take this moment's state. What it returns replays an engine that cannot fork, while this run goes on."""
        self._require_running()
        twin = copy(self)
        twin.world = replace(self.world, crowd=self.world.crowd.copy())
        twin._observer = Observer(twin.world)
        fork, reading = self.building.fork(), self.building.reading
        twin.building = fork or self.building
        twin.thermostats, twin.recorder = self.thermostats.copy(), self.recorder.copy(twin.building)

        def finish() -> Any:
            if not fork:
                twin.building = replay(twin.world.blueprint, twin.recorder.history(), reading)
                twin.recorder = twin.recorder.copy(twin.building)
            return twin

        return finish

    def what_if(self, commands: Commands, hours: float) -> Result:
        """The scores of the coming hours alone, were these commands given in each round. This run is untouched."""
        self._require_running()
        clock = self.world.clock
        rounds, left = hours / clock.round_hours, self._rounds - self.round
        if not (1 <= rounds <= left + 1e-9 and abs(rounds - round(rounds)) < 1e-9):
            raise InputError(
                f"what_if cannot look {hours} hours ahead. Give whole rounds of {clock.round_minutes} minutes, "
                f"up to the {left * clock.round_hours:g} hours that are left of the period."
            )
        with self.branch() as branch:
            for _ in range(round(rounds)):
                branch.advance(commands)
            return branch.recorder.result(branch.thermostats.adjustments - self.thermostats.adjustments, self.round)

    def result(self) -> Result:
        """The scores and time series of the rounds simulated so far."""
        return self.recorder.result(self.thermostats.adjustments)

    def close(self) -> None:
        """Stop the engine and remove its files. Safe at any time, and twice."""
        self.closed = True
        self.building.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def replace_votes(self, votes: Mapping[str, int]) -> None:
        """Take real people's votes for the coming round, in place of their twins'."""
        self._require_running()
        self._state = self._observer.with_real_votes(self.state, votes)

    @property
    def state(self) -> RoundState:
        if not self._state:
            self._state = self._observer.look(
                self.round, self._presence, self.building.reading, self.thermostats, self.recorder
            )
        return self._state

    def _by_device(self, power_w: Mapping[str, float]) -> list[float]:
        devices = self.building.devices
        for name, watts in power_w.items():
            if name not in devices:
                raise CozyError(f"The building has no device '{name}'. {suggest(name, devices)}")
            if not isfinite(watts):
                raise CozyError(f"The power of '{name}' is {watts}. Give a number of watts.")
        return [float(power_w.get(name, 0)) for name in devices]

    def _step(self, inputs: Callable[[], list[Inputs]], book: Callable[[], None], releases: bool = False) -> None:
        """Whatever does not depend on the building's answer is done while it works."""

        def meanwhile() -> None:
            book()
            self._presence = self.world.crowd.presence(self.round + len(rounds))

        try:
            rounds = inputs()
            self.recorder.write(rounds, self.building.step(rounds, meanwhile, thermostats=releases))
        except BaseException:
            self.close()  # Half a round cannot be resumed.
            raise
        self.round += len(rounds)
        self._state = None
        if self.round == self._rounds:
            self.close()

    def _require_running(self) -> None:
        if self.closed:
            raise CozyError(
                f"The simulation is {'over' if self.done else 'closed'}. Make a new Simulation to run again."
            )
