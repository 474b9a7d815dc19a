"""The master algorithm: the only loop that steps a building in lockstep with its occupants."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from math import isfinite
from time import perf_counter
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from cozy.bookkeeping import Books
from cozy.building.protocol import Building, Inputs
from cozy.building.replay import replay
from cozy.control.adapters import Commands, checked_commands
from cozy.control.contract import RELEASE, Decision, Observation
from cozy.control.loader import Strategy
from cozy.control.panel import Panel
from cozy.errors import CozyError, InputError, StrategyError, suggest
from cozy.observing import Observer, Sight
from cozy.scenario import Scenario, for_strategy
from cozy.scoring.result import Result
from cozy.world import World, start_world


class Backstage(NamedTuple):
    """A run's parts, for cozy's own applications. They are no promise to users, and never reach a strategy."""

    world: World
    building: Building
    panel: Panel
    books: Books
    sight: Sight  # Of the coming round; after the last, of the empty building.
    round: int
    closed: bool


class Simulation:
    """One run, a round at a time. The caller is the strategy:

    with Simulation(scenario) as simulation:
        while not simulation.done:
            simulation.advance(decide(simulation.observe()))
        result = simulation.result()
    """

    def __init__(self, scenario: Scenario, *, _strategy: Strategy | None = None) -> None:
        started = perf_counter()
        settled = for_strategy(scenario, _strategy.name) if _strategy else scenario
        if settled.co2 is None:
            settled = settled.model_copy(update={"co2": not _strategy or _strategy.reads_co2})
        world, self._building = start_world(settled)
        self._world = world
        self._observer = Observer(world)
        self._panel = Panel(settled, self._observer.controlled, _strategy.set_point_rule if _strategy else None)
        self._books = Books(scenario, _strategy, world, self._building, started)
        self._round, self._rounds = 0, world.clock.rounds
        self._presence = world.crowd.presence(0)
        self._sight: Sight | None = None
        self._closed = False

    @property
    def done(self) -> bool:
        return self._round == self._rounds

    @property
    def progress(self) -> float:
        """The share of the rounds that are done."""
        return self._round / self._rounds

    @property
    def notes(self) -> tuple[str, ...]:
        """What cozy assumed, changed or found odd in the inputs."""
        return self._books.notes

    def observe(self) -> Observation:
        """What a controller may know at the start of the coming round."""
        self._require_running()
        return self._look().observation

    def advance(
        self, commands: Commands = MappingProxyType({}), *, _power_w: Mapping[str, float] | None = None
    ) -> None:
        """Simulate one round. Each command is a verdict, a band or RELEASE; other zones follow the shared policy."""
        self._require_running()
        observation, zones, votes, felt = self._look()
        try:
            given: list[Any] = list(map(checked_commands(commands, observation).get, self._observer.names))
        except ValueError as error:
            raise StrategyError(f"advance() was given {error}") from None
        index, decisions, power_w = self._round, [], self._by_device(_power_w) if _power_w else None
        if Decision in map(type, given):
            decisions = [(zone, each) for zone, each in enumerate(given) if isinstance(each, Decision)]
            given = [each.command if isinstance(each, Decision) else each for each in given]

        def inputs() -> list[Inputs]:
            bands, lighting = self._panel.set(self._world.slots[index], given, zones, decisions)
            return [Inputs(bands, self._presence.head_counts, lighting, power_w)]

        def book() -> None:
            self._books.weigh(index, given, votes, felt)
            for zone, decision in decisions:
                self._books.log(index, zone, decision, self._panel.fired(zone))

        self._step(inputs, book, releases := RELEASE in given)
        if releases:
            for zone, (thermostat, command) in enumerate(zip(self._panel.thermostats, given)):
                if thermostat and command is RELEASE:
                    thermostat.follow(self._building.reading.own_band(zone))

    def coast(self) -> None:
        """Simulate the coming rounds in which nobody is present, up to a day of them, with no commands.

        The same as calling `advance({})` for each, but in one exchange with the engine.
        """
        self._require_running()
        if count := self._world.crowd.empty_rounds(self._round):
            settings = map(self._panel.rest, self._world.slots[self._round : self._round + count])
            nobody = self._presence.head_counts
            self._step(lambda: [Inputs(bands, nobody, lighting) for bands, lighting in settings], self._books.post)

    def branch(self) -> Self:
        """An independent simulation in this one's exact state. Close it like any other."""
        return self._branching()()

    def _branching(self) -> Callable[[], Self]:
        """Take this moment's state. What it returns replays an engine that cannot fork, while this run goes on."""
        self._require_running()
        twin = copy(self)
        twin._world = replace(self._world, crowd=self._world.crowd.copy())
        twin._observer = Observer(twin._world)
        fork, reading = self._building.fork(), self._building.reading
        twin._building = fork or self._building
        twin._panel, twin._books = self._panel.copy(), self._books.copy(twin._building)

        def finish() -> Any:
            if not fork:
                twin._building = replay(twin._world.blueprint, twin._books.history(), reading)
                twin._books = twin._books.copy(twin._building)
            return twin

        return finish

    def what_if(self, commands: Commands, hours: float) -> Result:
        """The scores of the coming hours alone, were these commands given in each round. This run is untouched."""
        self._require_running()
        clock = self._world.clock
        rounds, left = hours / clock.round_hours, self._rounds - self._round
        if not (1 <= rounds <= left + 1e-9 and abs(rounds - round(rounds)) < 1e-9):
            raise InputError(
                f"what_if cannot look {hours} hours ahead. Give whole rounds of {clock.round_minutes} minutes, "
                f"up to the {left * clock.round_hours:g} hours that are left of the period."
            )
        with self.branch() as branch:
            for _ in range(round(rounds)):
                branch.advance(commands)
            return branch._books.result(branch._panel.adjustments - self._panel.adjustments, self._round)

    def result(self) -> Result:
        """The scores and time series of the rounds simulated so far."""
        return self._books.result(self._panel.adjustments)

    def close(self) -> None:
        """Stop the engine and remove its files. Safe at any time, and twice."""
        self._closed = True
        self._building.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _backstage(self) -> Backstage:
        return Backstage(self._world, self._building, self._panel, self._books, self._look(), self._round, self._closed)

    def _hear(self, votes: Mapping[str, int]) -> None:
        """Take real people's votes for the coming round, in place of their twins'."""
        self._require_running()
        self._sight = self._observer.with_real_votes(self._look(), votes)

    def _look(self) -> Sight:
        if not self._sight:
            self._sight = self._observer.look(
                self._round, self._presence, self._building.reading, self._panel, self._books
            )
        return self._sight

    def _by_device(self, power_w: Mapping[str, float]) -> list[float]:
        devices = self._building.devices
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
            self._presence = self._world.crowd.presence(self._round + len(rounds))

        try:
            rounds = inputs()
            self._books.write(rounds, self._building.step(rounds, meanwhile, thermostats=releases))
        except BaseException:
            self.close()  # Half a round cannot be resumed.
            raise
        self._round += len(rounds)
        self._sight = None
        if self._round == self._rounds:
            self.close()

    def _require_running(self) -> None:
        if self._closed:
            raise CozyError(
                f"The simulation is {'over' if self.done else 'closed'}. Make a new Simulation to run again."
            )
