"""Building the observation at the start of a round, from the building's outputs and its people's votes."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, compress, repeat
from math import isnan
from types import MappingProxyType
from typing import NamedTuple

from cozy.base.errors import InputError
from cozy.base.points import ACTUATOR, SENSOR, ZONE_SENSOR, Reading
from cozy.building.protocol import Building
from cozy.conditions.pmv import clothing_clo
from cozy.control.contract import Band, Observation, ZoneObservation
from cozy.control.thermostats import Thermostats
from cozy.occupants.crowd import Feelings, Presence
from cozy.simulation.recorder import Recorder
from cozy.simulation.world import World


class RoundState(NamedTuple):
    """The observation, and what it leaves out: the zones that nobody controls, and what people truly feel."""

    observation: Observation
    zones: list[ZoneObservation]
    votes: list[dict[str, int]]  # By zone.
    felt: Feelings | None


class Observer:
    def __init__(self, world: World, building: Building) -> None:
        description, control = world.blueprint.description, world.scenario.control
        self._world, self._default_band = world, Band.around(control.centre_c, control.width_k)
        self.names = [zone.name for zone in description.zones]
        observed = {zone.name for zone in description.observed_zones}
        self._is_observed = [name in observed for name in self.names]
        self._sensors, self._zone_sensors = building.outputs.names(SENSOR), building.outputs.names(ZONE_SENSOR)
        self._ranges = {point.name: point.limits for point in building.inputs.of(ACTUATOR)}

    def look(
        self, index: int, presence: Presence, reading: Reading, thermostats: Thermostats, recorder: Recorder
    ) -> RoundState:
        """The state at the start of a round. It also works after the last round, when nobody is present."""
        world, count = self._world, len(self.names)
        time, clock_time = world.clock.time(index), world.clock.clock_time(index)
        outdoor_mean_c = recorder.outdoor_mean_c(index)
        air_c, operative_c, humidity_pct = reading["air_c"], reading["operative_c"], reading["humidity_pct"]
        felt: Feelings | None = None
        votes: list[dict[str, int]] = [{}] * count
        if presence.who:
            felt, votes = world.crowd.feel(time, presence, air_c, operative_c, humidity_pct, outdoor_mean_c)

        zone_sensors = _nan_as_none(reading[ZONE_SENSOR])
        zones = list(
            map(
                ZoneObservation,
                air_c,
                _nan_as_none(operative_c),
                _nan_as_none(humidity_pct),
                thermostats.bands,
                presence.people,
                map(MappingProxyType, votes),
                _nan_as_none(reading["co2_ppm"]),
                thermostats.lighting,
                repeat(clothing_clo(outdoor_mean_c)),
                [dict(zip(self._zone_sensors, zone_sensors[zone::count])) for zone in range(count)],
            )
        )
        cooling_j, heating_j, fan_j = recorder.last_energy_j(reading)
        observation = Observation(
            time=time,
            round_minutes=world.clock.round_minutes,
            is_open=index < len(world.slots) and world.slots[index].is_open,
            default_band=self._default_band,
            outdoor_c=None if isnan(reading.outdoor_c) else reading.outdoor_c,
            zones=self._by_name(zones),
            p_loss=recorder.reported_loss,
            cooling_j=cooling_j,
            heating_j=heating_j,
            fan_j=fan_j,
            envelope=world.scenario.envelope,
            forecast=partial(world.forecaster.at, time),
            clock_shift=clock_time - time,
            is_holiday=clock_time.date() in world.clock.holidays,
            sensors=dict(zip(self._sensors, reading[SENSOR])),
            actuators=self._ranges.copy(),
        )
        return RoundState(observation, zones, votes, felt)

    def with_real_votes(self, state: RoundState, real: Mapping[str, int]) -> RoundState:
        """A real person's vote stands for both what their twin feels and what it reports."""
        present = list(chain.from_iterable(zone.people for zone in state.zones))
        if absent := [person for person in real if person not in present]:
            raise InputError(f"{absent[0]!r:.80} is not in the building in this round, and so cannot vote.")
        if not state.felt:
            return state
        sensation, vote = ([real.get(*pair) for pair in zip(present, twins)] for twins in state.felt[1:])
        votes = [
            cast | {person: real[person] for person in zone.people if person in real}
            for cast, zone in zip(state.votes, state.zones)
        ]
        zones = [zone._replace(votes=MappingProxyType(cast)) for zone, cast in zip(state.zones, votes)]
        felt = Feelings(state.felt.who, sensation, vote)
        return RoundState(state.observation._replace(zones=self._by_name(zones)), zones, votes, felt)

    def _by_name(self, zones: list[ZoneObservation]) -> Mapping[str, ZoneObservation]:
        return MappingProxyType(dict(compress(zip(self.names, zones), self._is_observed)))


def _nan_as_none(values: Sequence[float]) -> list[float | None]:
    return [None if isnan(value) else value for value in values]
