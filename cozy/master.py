"""The master algorithm: the only loop that steps a building in lockstep with its occupants."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from types import MappingProxyType
from typing import Self

from cozy.bookkeeping import Books, Entry
from cozy.building.protocol import Inputs
from cozy.control.adapters import Commands, checked_commands
from cozy.control.contract import Band, Decision, Observation, ZoneObservation
from cozy.control.loader import Strategy
from cozy.control.policy import Thermostat
from cozy.errors import CozyError, StrategyError
from cozy.scenario import Scenario, for_strategy
from cozy.scoring.record import NO_VOTE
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
        self._world = world = load_world(for_strategy(scenario, _strategy.name) if _strategy else scenario)
        self._zones = world.blueprint.description.zones
        rule = _strategy.set_point_rule if _strategy else None
        self._thermostats = [Thermostat(world.scenario, rule) if zone.controlled else None for zone in self._zones]
        self._default_band = Band.around(world.scenario.control.centre_c, world.scenario.control.width_k)
        self._building = world.blueprint.start()
        self._books = Books(scenario, _strategy, world, self._building, started)
        self._round = 0
        self._observation: Observation | None = None
        self._closed = False

    @property
    def done(self) -> bool:
        return self._round == self._world.clock.rounds

    @property
    def progress(self) -> float:
        """The share of the rounds that are done."""
        return self._round / self._world.clock.rounds

    @property
    def notes(self) -> tuple[str, ...]:
        """What cozy assumed, changed or found odd in the inputs."""
        return self._books.notes

    def observe(self) -> Observation:
        """What a controller may know at the start of the coming round."""
        if self._observation:
            return self._observation
        self._require_running()
        world, reading = self._world, self._building.reading

        # Who is where, what they truly feel, and what they report.
        people: list[list[str]] = [[] for _ in self._zones]
        votes: list[dict[str, int]] = [{} for _ in self._zones]
        outdoor_mean_c = self._books.outdoor_mean_c(self._round)
        if feelings := world.crowd.feel(
            self._round, reading.air_c, reading.operative_c, reading.humidity_pct, outdoor_mean_c
        ):
            for person, index, vote in zip(feelings.who.tolist(), feelings.zone.tolist(), feelings.vote.tolist()):
                people[index].append(world.crowd.ids[person])
                if vote != NO_VOTE:
                    votes[index][world.crowd.ids[person]] = vote
        self._feelings, self._votes, self._head_counts = feelings, votes, [len(present) for present in people]

        zones = {
            zone.name: ZoneObservation(
                reading.air_c[index],
                _known(reading.operative_c[index]),
                _known(reading.humidity_pct[index]),
                thermostat.applied or thermostat.remembered,
                tuple(people[index]),
                MappingProxyType(dict(votes[index])),
            )
            for index, (zone, thermostat) in enumerate(zip(self._zones, self._thermostats))
            if thermostat
        }
        cooling_j, heating_j, fan_j = self._books.last_energy_j(reading)
        self._observation = Observation(
            world.clock.time(self._round),
            world.clock.round_minutes,
            world.slots[self._round].is_open,
            self._default_band,
            _known(reading.outdoor_c),
            MappingProxyType(zones),
            MappingProxyType(dict(self._books.reported_loss)),
            cooling_j,
            heating_j,
            fan_j,
            world.scenario.envelope,
        )
        return self._observation

    def advance(self, commands: Commands = MappingProxyType({})) -> None:
        """Simulate one round. Each command is a verdict, a band or RELEASE; other zones follow the shared policy."""
        observation = self.observe()
        self._require_running()
        try:
            commands = checked_commands(commands, observation)
        except ValueError as error:
            raise StrategyError(f"advance() was given {error}") from None

        # Commands become bands by the band rule and the envelope, and the building runs a round with them.
        slot, before = self._world.slots[self._round], self._building.reading
        given = [commands.get(zone.name) for zone in self._zones]
        by_zone = [each.command if isinstance(each, Decision) else each for each in given]
        with self._closing_on_error():
            bands = [
                thermostat.apply(slot, command, observation.zones[zone.name]) if thermostat else None
                for zone, thermostat, command in zip(self._zones, self._thermostats, by_zone)
            ]
            inputs = Inputs(bands, self._head_counts)
            (after,) = self._building.step([inputs])
        for index, thermostat in enumerate(self._thermostats):
            if thermostat and isinstance(decision := given[index], Decision):
                self._books.log(self._round, index, decision, thermostat.fired)
            if thermostat and bands[index] is None:
                thermostat.follow(Band(after.heating_c[index], after.cooling_c[index]))
        self._finish([Entry(before, inputs, after, by_zone, self._votes, self._feelings)])

    def coast(self) -> None:
        """Simulate the coming rounds in which nobody is present, up to a day of them, with no commands.

        The same as calling `advance({})` for each, but in one exchange with the engine.
        """
        self._require_running()
        world, before, nobody = self._world, self._building.reading, [0] * len(self._zones)
        slots = world.slots[self._round : self._round + world.crowd.empty_rounds(self._round)]
        if slots:
            with self._closing_on_error():
                rounds = [
                    Inputs([each.apply(slot) if each else None for each in self._thermostats], nobody) for slot in slots
                ]
                readings = self._building.step(rounds)
            self._finish(list(map(Entry, [before, *readings], rounds, readings)))

    def result(self) -> Result:
        """The scores and time series of the rounds simulated so far."""
        return self._books.result(thermostat.adjustments for thermostat in self._thermostats if thermostat)

    def close(self) -> None:
        """Stop the engine and remove its files. Safe at any time, and twice."""
        self._closed = True
        self._building.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _finish(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._books.write(entry)
        self._round += len(entries)
        self._observation = None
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
        if self._closed:
            raise CozyError(
                f"The simulation is {'over' if self.done else 'closed'}. Make a new Simulation to run again."
            )


def _known(value: float) -> float | None:
    return None if value != value else value
