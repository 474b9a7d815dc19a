"""The master algorithm: the only loop that steps a building in lockstep with its occupants."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import compress, repeat
from time import perf_counter
from types import MappingProxyType
from typing import Any, Self

from cozy.bookkeeping import Books
from cozy.building.energyplus.launch import head_start
from cozy.building.protocol import Inputs
from cozy.building.replay import replay
from cozy.conditions.pmv import clothing_clo
from cozy.control.adapters import Commands, checked_commands
from cozy.control.contract import RELEASE, Band, Decision, Observation, ZoneObservation
from cozy.control.loader import Strategy
from cozy.control.panel import Panel
from cozy.errors import CozyError, InputError, StrategyError
from cozy.occupants.crowd import Feelings
from cozy.scenario import Scenario, for_strategy
from cozy.scoring.result import Result
from cozy.world import load_world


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
        with nullcontext() if str(scenario.building).lower().endswith(".fmu") else head_start():
            self._world = world = load_world(settled)
            self._building = world.blueprint.start()
        self._names = [zone.name for zone in world.blueprint.description.zones]
        self._controlled = [zone.controlled for zone in world.blueprint.description.zones]
        self._panel = Panel(settled, self._controlled, _strategy.set_point_rule if _strategy else None)
        self._default_band = Band.around(settled.control.centre_c, settled.control.width_k)
        self._books = Books(scenario, _strategy, world, self._building, started)
        self._round, self._rounds = 0, world.clock.rounds
        self._presence = world.crowd.presence(0)
        self._observation: Observation | None = None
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
        if not self._observation:
            self._require_running()
            self._observation = self._look()
        return self._observation

    def _look(self) -> Observation:
        """It also works after the last round, for cozy.gym's final observation. Nobody is present then."""
        world, presence, reading = self._world, self._presence, self._building.reading
        time, outdoor_mean_c = world.clock.time(self._round), self._books.outdoor_mean_c(self._round)

        # What the people present truly feel, and what they report.
        self._feelings: Feelings | None = None
        self._votes: list[dict[str, int]] = [{}] * len(self._names)
        if presence.who:
            self._feelings, self._votes = world.crowd.feel(time, presence, *reading[:3], outdoor_mean_c)

        self._zones = list(
            map(
                ZoneObservation,
                reading.air_c,
                _known(reading.operative_c),
                _known(reading.humidity_pct),
                self._panel.bands,
                presence.people,
                map(MappingProxyType, self._votes),
                _known(reading.co2_ppm),
                self._panel.lighting,
                repeat(clothing_clo(outdoor_mean_c)),
            )
        )
        cooling_j, heating_j, fan_j = self._books.last_energy_j(reading)
        return Observation(
            time,
            world.clock.round_minutes,
            self._round < self._rounds and world.slots[self._round].is_open,
            self._default_band,
            None if reading.outdoor_c != reading.outdoor_c else reading.outdoor_c,
            MappingProxyType(dict(compress(zip(self._names, self._zones), self._controlled))),
            self._books.reported_loss,
            cooling_j,
            heating_j,
            fan_j,
            world.scenario.envelope,
            partial(world.forecaster.at, time),
        )

    def advance(self, commands: Commands = MappingProxyType({})) -> None:
        """Simulate one round. Each command is a verdict, a band or RELEASE; other zones follow the shared policy."""
        self._require_running()
        try:
            given: list[Any] = list(map(checked_commands(commands, self.observe()).get, self._names))
        except ValueError as error:
            raise StrategyError(f"advance() was given {error}") from None
        index, decisions = self._round, []
        if Decision in map(type, given):
            decisions = [(zone, each) for zone, each in enumerate(given) if isinstance(each, Decision)]
            given = [each.command if isinstance(each, Decision) else each for each in given]

        def book() -> None:
            self._books.weigh(index, given, self._votes, self._feelings)
            for zone, decision in decisions:
                self._books.log(index, zone, decision, self._panel.fired(zone))

        # Commands become bands by the band rule and the envelope, and the building runs a round with them.
        try:
            bands, lighting = self._panel.set(self._world.slots[index], given, self._zones, decisions)
            self._step([Inputs(bands, self._presence.head_counts, lighting)], book)
        except BaseException:
            self.close()  # Half a round cannot be resumed.
            raise
        if RELEASE in given:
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
            try:
                rounds = [Inputs(bands, self._presence.head_counts, lighting) for bands, lighting in settings]
                self._step(rounds, self._books.post)
            except BaseException:
                self.close()
                raise

    def branch(self) -> Self:
        """An independent simulation in this one's exact state. Close it like any other."""
        self._require_running()
        twin = copy(self)
        twin._world = replace(self._world, crowd=self._world.crowd.copy())
        twin._building = self._building.fork() or replay(
            self._world.blueprint, self._books.history(), self._building.reading
        )
        twin._panel, twin._books = self._panel.copy(), self._books.copy(twin._building)
        return twin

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
    def _hvac_j(self) -> float | None:
        """In the round that just ended, with the pumps and the like that an observation leaves out."""
        return sum(self._building.reading.energy_j) if self._building.meters else None

    def _step(self, rounds: list[Inputs], book: Callable[[], None]) -> None:
        """Whatever does not depend on the building's answer is done while it works."""

        def meanwhile() -> None:
            book()
            self._presence = self._world.crowd.presence(self._round + len(rounds))

        self._books.write(rounds, self._building.step(rounds, meanwhile))
        self._round += len(rounds)
        self._observation = None
        if self._round == self._rounds:
            self.close()

    def _require_running(self) -> None:
        if self._closed:
            raise CozyError(
                f"The simulation is {'over' if self.done else 'closed'}. Make a new Simulation to run again."
            )


def _known(values: Sequence[float]) -> Sequence[float | None]:
    return values if (total := sum(values)) == total else [None if value != value else value for value in values]
