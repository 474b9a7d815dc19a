"""Looking at the building and its people at the start of a round."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, compress, repeat
from types import MappingProxyType
from typing import NamedTuple

from cozy.base.errors import InputError
from cozy.building.protocol import Reading
from cozy.conditions.pmv import clothing_clo
from cozy.control.contract import Band, Observation, ZoneObservation
from cozy.control.thermostats import Thermostats
from cozy.occupants.crowd import Feelings, Presence
from cozy.simulation.recorder import Recorder
from cozy.simulation.world import World


class RoundState(NamedTuple):
    """What a strategy may know, and the rest: every zone, controlled or not, and what the people present truly feel."""

    observation: Observation
    zones: list[ZoneObservation]
    votes: list[dict[str, int]]  # By zone.
    felt: Feelings | None


class Observer:
    def __init__(self, world: World) -> None:
        zones, control = world.blueprint.description.zones, world.scenario.control
        self._world, self._default_band = world, Band.around(control.centre_c, control.width_k)
        self.names, self.controlled = [zone.name for zone in zones], [zone.controlled for zone in zones]

    def look(self, index: int, presence: Presence, reading: Reading, panel: Thermostats, books: Recorder) -> RoundState:
        """It also works after the last round. Nobody is present then."""
        world = self._world
        time, outdoor_mean_c = world.clock.time(index), books.outdoor_mean_c(index)
        clock_time = world.clock.clock_time(index)
        felt: Feelings | None = None
        votes: list[dict[str, int]] = [{}] * len(self.names)
        if presence.who:
            felt, votes = world.crowd.feel(time, presence, *reading[:3], outdoor_mean_c)

        zones = list(
            map(
                ZoneObservation,
                reading.air_c,
                _known(reading.operative_c),
                _known(reading.humidity_pct),
                panel.bands,
                presence.people,
                map(MappingProxyType, votes),
                _known(reading.co2_ppm),
                panel.lighting,
                repeat(clothing_clo(outdoor_mean_c)),
            )
        )
        cooling_j, heating_j, fan_j = books.last_energy_j(reading)
        observation = Observation(
            time,
            world.clock.round_minutes,
            index < len(world.slots) and world.slots[index].is_open,
            self._default_band,
            None if reading.outdoor_c != reading.outdoor_c else reading.outdoor_c,
            self._by_name(zones),
            books.reported_loss,
            cooling_j,
            heating_j,
            fan_j,
            world.scenario.envelope,
            partial(world.forecaster.at, time),
            clock_time - time,
            clock_time.date() in world.clock.holidays,
        )
        return RoundState(observation, zones, votes, felt)

    def with_real_votes(self, sight: RoundState, real: Mapping[str, int]) -> RoundState:
        """A real person's vote stands for both what their twin feels and what it reports."""
        present = list(chain.from_iterable(zone.people for zone in sight.zones))
        if absent := [person for person in real if person not in present]:
            raise InputError(f"{absent[0]!r:.80} is not in the building in this round, and so cannot vote.")
        if not sight.felt:
            return sight
        sensation, vote = ([real.get(*pair) for pair in zip(present, twins)] for twins in sight.felt[1:])
        votes = [
            cast | {person: real[person] for person in zone.people if person in real}
            for cast, zone in zip(sight.votes, sight.zones)
        ]
        zones = [zone._replace(votes=MappingProxyType(cast)) for zone, cast in zip(sight.zones, votes)]
        felt = Feelings(sight.felt.who, sensation, vote)
        return RoundState(sight.observation._replace(zones=self._by_name(zones)), zones, votes, felt)

    def _by_name(self, zones: list[ZoneObservation]) -> Mapping[str, ZoneObservation]:
        return MappingProxyType(dict(compress(zip(self.names, zones), self.controlled)))


def _known(values: Sequence[float]) -> Sequence[float | None]:
    return values if (total := sum(values)) == total else [None if value != value else value for value in values]
