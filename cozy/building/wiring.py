"""Connecting cozy's channels to an engine's own inputs and outputs. Every kind of building ends up here."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import isfinite, nan
from operator import itemgetter
from typing import Literal, NamedTuple, Protocol, Self

from cozy.base.errors import EngineError
from cozy.building.child import Meanwhile
from cozy.building.protocol import Inputs, Reading
from cozy.control.contract import Band
from cozy.scoring.record import Meter

_GIVE_WAY_K = 0.25  # In each round.


class Actuator(NamedTuple):
    """An input of an engine. Given None, it returns to the model's own value."""

    kind: str
    address: tuple[str, ...]
    label: str = ""
    start: float | None = None


class Sensor(NamedTuple):
    """An output of an engine: its mean over a round's last step, its value at the end, its mean, or its energy.

    One that is "asked" is read at the end too, but only on request. Those come last in a host's list.
    """

    kind: str
    address: tuple[str, ...]
    label: str = ""
    gather: Literal["last", "end", "mean", "energy", "asked"] = "last"


class Thermostat(NamedTuple):
    """The engine's own account of a zone's setpoints."""

    heating: Sensor
    cooling: Sensor
    control_type: Sensor


@dataclass(frozen=True)
class ZoneWiring:
    name: str
    air: Sensor
    operative: Sensor | None = None
    humidity: Sensor | None = None
    heating: tuple[Actuator, ...] = ()  # Each gets the band's heating setpoint.
    cooling: tuple[Actuator, ...] = ()
    single_setpoint: Actuator | None = None  # One input for both sides.
    thermostat: Thermostat | None = None
    people: Mapping[Actuator, float] = field(default_factory=dict)  # What each is sent for one person.
    mean_air: Sensor | None = None  # Where the engine itself averages `air` over a round.
    co2: Sensor | None = None
    dimmers: tuple[Actuator, ...] = ()


@dataclass(frozen=True)
class Wiring:
    zones: tuple[ZoneWiring, ...]
    outdoor: Sensor | None
    meters: Mapping[Meter, Sensor]
    floor_area_m2: float | None
    heating_deck: Actuator | None = None
    cooling_deck: Actuator | None = None
    deck_offset_k: float = 0.0
    held: Mapping[Actuator, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    lighting: Sensor | None = None
    other_electricity: tuple[Sensor, ...] | None = None  # None where only HVAC is metered.
    devices: Mapping[str, Actuator] = field(default_factory=dict)  # In watts.


class Host(Protocol):
    """A running engine that exchanges lists of numbers."""

    engine_s: float

    @property
    def death(self) -> str | None: ...

    def connect(self, actuators: Sequence[Actuator], sensors: Sequence[Sensor]) -> list[float]:
        """Fix the order of the lists, and return the sensors' values before the first round."""

    def step(
        self, rounds: list[list[float | None]], meanwhile: Meanwhile = None, asked: bool = True
    ) -> list[list[float]]:
        """Simulate a round for each list of values, and return the sensors' values after each."""

    def close(self) -> None: ...


class WiredBuilding:
    """A `Building` made of a host and its wiring."""

    def __init__(self, host: Host, wiring: Wiring) -> None:
        self._host, self._wiring = host, wiring
        self.meters, self.floor_area_m2, self.notes = tuple(wiring.meters), wiring.floor_area_m2, wiring.notes
        self.devices = tuple(wiring.devices)

        zones = wiring.zones
        self._heating = [index for index, zone in enumerate(zones) for _ in zone.heating]
        self._cooling = [index for index, zone in enumerate(zones) for _ in zone.cooling]
        self._single = [index for index, zone in enumerate(zones) if zone.single_setpoint]
        self._people = [(index, scale) for index, zone in enumerate(zones) for scale in zone.people.values()]
        self._dimmers = [index for index, zone in enumerate(zones) for _ in zone.dimmers]
        actuators = [
            *(actuator for zone in zones for actuator in zone.heating),
            *(actuator for zone in zones for actuator in zone.cooling),
            *(zone.single_setpoint for zone in zones),
            *(actuator for zone in zones for actuator in zone.people),
            wiring.heating_deck,
            wiring.cooling_deck,
            *wiring.held,
            *wiring.devices.values(),
            *(actuator for zone in zones for actuator in zone.dimmers),
        ]
        channels: list[Sequence[Sensor | None]] = [
            [zone.air for zone in zones],
            [zone.operative for zone in zones],
            [zone.humidity for zone in zones],
            [zone.co2 for zone in zones],
            *([zone.thermostat[side] if zone.thermostat else None for zone in zones] for side in range(3)),
            [zone.mean_air or zone.air._replace(gather="mean") for zone in zones],
            list(wiring.meters.values()),
            [None] if wiring.other_electricity is None else wiring.other_electricity,
            [wiring.outdoor, wiring.lighting],
        ]
        self._sensors = list(dict.fromkeys(sensor for channel in channels for sensor in channel if sensor))
        self._sensors.sort(key=lambda sensor: sensor.gather == "asked")
        place = {sensor: index for index, sensor in enumerate(self._sensors)}
        self._in_channel_order = itemgetter(*(place[each] if each else -1 for channel in channels for each in channel))
        edges = accumulate(map(len, channels), initial=0)
        *by_zone, meters, other, single = (slice(start, stop) for start, stop in pairwise(edges))
        self._by_channel = itemgetter(*by_zone, single.start, meters, single.start + 1, other)
        self._written: tuple[Inputs | None, list[float | None]] = None, []
        self.reading = self._read(host.connect([each for each in actuators if each], self._sensors))

    @property
    def engine_s(self) -> float:
        return self._host.engine_s

    @property
    def complaints(self) -> Sequence[str]:
        return getattr(self._host, "complaints", ())  # The FMI has no such thing.

    @property
    def death(self) -> str | None:
        return self._host.death

    def step(self, rounds: Sequence[Inputs], meanwhile: Meanwhile = None, thermostats: bool = True) -> list[Reading]:
        if self._single and len(rounds) > 1:  # Each round's inputs depend on the reading before it.
            first = self.step(rounds[:1], meanwhile, thermostats)
            return first + [self.step([inputs], None, thermostats)[0] for inputs in rounds[1:]]
        readings = list(map(self._read, self._host.step(list(map(self._write, rounds)), meanwhile, thermostats)))
        self.reading = readings[-1]
        return readings

    def fork(self) -> Self | None:
        if not (host := getattr(self._host, "fork", lambda: None)()):
            return None
        twin = copy(self)
        twin._host = host
        return twin

    def connections(self) -> dict[str, dict[str, str]]:
        def labels(**ports: Actuator | Sensor | None) -> dict[str, str]:
            return {channel: port.label for channel, port in ports.items() if port}

        wiring = self._wiring
        by_zone = {
            zone.name: labels(air=zone.air, operative=zone.operative, humidity=zone.humidity)
            | labels(heating=next(iter(zone.heating), None), cooling=next(iter(zone.cooling), None))
            | labels(heating=zone.single_setpoint, cooling=zone.single_setpoint)
            | ({"people": ", ".join(actuator.label for actuator in zone.people)} if zone.people else {})
            for zone in wiring.zones
        }
        whole = labels(outdoor=wiring.outdoor, heating_deck=wiring.heating_deck, cooling_deck=wiring.cooling_deck)
        meters = {f"{use} {fuel or 'energy'}": sensor.label for (use, fuel), sensor in wiring.meters.items()}
        return by_zone | {"": whole | meters}

    def close(self) -> None:
        self._host.close()

    def _write(self, inputs: Inputs) -> list[float | None]:
        if inputs == self._written[0] and not self._single:  # As in most empty rounds.
            return self._written[1]
        wiring, bands = self._wiring, inputs.bands
        values = [band.heating_c if (band := bands[index]) else None for index in self._heating]
        values += [band.cooling_c if (band := bands[index]) else None for index in self._cooling]
        values += [self._side_in_use(index, bands[index]) for index in self._single]
        values += [inputs.head_counts[index] * scale for index, scale in self._people]
        if wiring.heating_deck:
            values.append(max((band.heating_c + wiring.deck_offset_k for band in bands if band), default=None))
        if wiring.cooling_deck:
            values.append(min((band.cooling_c - wiring.deck_offset_k for band in bands if band), default=None))
        values += wiring.held.values()
        values += inputs.power_w or [0.0] * len(self.devices)
        if levels := inputs.lighting:
            values += [levels[index] if levels[index] < 1 else None for index in self._dimmers]
        else:
            values += [None] * len(self._dimmers)
        self._written = inputs, values
        return values

    def _side_in_use(self, zone: int, band: Band | None) -> float | None:
        """What a zone with one setpoint is sent. Inside its band the setpoint gives way, so that the plant can rest."""
        if not band:
            return None
        used_j = dict.fromkeys(("heating", "cooling"), 0.0)
        for meter, energy_j in zip(self.meters, self.reading.energy_j):
            if meter.end_use in used_j:
                used_j[meter.end_use] += energy_j
        drift_k = _GIVE_WAY_K * ((used_j["cooling"] > used_j["heating"]) - (used_j["heating"] > used_j["cooling"]))
        return min(max(self.reading.air_c[zone] + drift_k, band.heating_c), band.cooling_c)

    def _read(self, values: list[float]) -> Reading:
        if not isfinite(sum(values)):
            label = next(sensor.label for sensor, value in zip(self._sensors, values) if not isfinite(value))
            raise EngineError(f"The building gave no finite value for {label}. Check the model with `cozy check -b`.")
        values += [nan] * (len(self._sensors) - len(values) + 1)  # What was not asked for, and what place -1 reads.
        return Reading._make(self._by_channel(self._in_channel_order(values)))
