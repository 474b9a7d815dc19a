"""What the master needs from any building."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock
from cozy.building.child import Meanwhile
from cozy.conditions.weather import Weather
from cozy.control.contract import Band
from cozy.scoring.record import Meter

HEATS, COOLS = (1, 3, 4), (2, 3, 4)  # EnergyPlus thermostat control types.


class Zone(NamedTuple):
    """People can be in any zone, but only a controlled one takes bands."""

    name: str
    controlled: bool
    remark: str = ""
    alias: str = ""  # Another name by which trajectories may know it.
    floor_area_m2: float | None = None
    dimmable: bool = False


class Occupancy(NamedTuple):
    """How many people a model is designed for in each zone, and how many it schedules in each round (rows)."""

    design_counts: NDArray[np.float64]
    head_counts: NDArray[np.float64]


@dataclass(frozen=True)
class Description:
    """What is known of a building before its engine starts."""

    zones: tuple[Zone, ...]
    weather: Weather | None  # None where an FMU keeps its weather to itself.
    clock: Clock  # With its time zone and holidays settled.
    engine: str
    step_minutes: int
    notes: tuple[str, ...]
    hashes: Mapping[str, str]
    release_note: str = ""  # A warning for runs that release a zone.
    own_occupancy: Callable[[], Occupancy] | None = None  # Where the model has People on schedules of its own.


class Inputs(NamedTuple):
    """The channels into a building for one round, by zone. A band of None releases its zone."""

    bands: Sequence[Band | None]
    head_counts: Sequence[float]  # The mean over the round.
    lighting: Sequence[float] | None = None  # Shares of what is scheduled.
    power_w: Sequence[float] | None = None  # By device, not by zone. None switches all off.


class Reading(NamedTuple):
    """The channels out of a building after a round. What it cannot measure is NaN."""

    air_c: Sequence[float]  # By zone, over the last step, like the next six.
    operative_c: Sequence[float]
    humidity_pct: Sequence[float]
    co2_ppm: Sequence[float]
    heating_setpoint_c: Sequence[float]
    cooling_setpoint_c: Sequence[float]
    control_type: Sequence[float]
    mean_air_c: Sequence[float]  # Over the whole round.
    outdoor_c: float
    energy_j: Sequence[float]  # By meter, in the round.
    lighting_j: float
    other_electricity_j: Sequence[float]  # By end use, for those that are neither HVAC nor lighting.

    def own_band(self, zone: int) -> Band:
        """The setpoints that the engine followed. A side that the thermostat's type leaves out is NaN."""
        kind = self.control_type[zone]
        return Band(
            self.heating_setpoint_c[zone] if kind in HEATS else nan,
            self.cooling_setpoint_c[zone] if kind in COOLS else nan,
        )


class Building(Protocol):
    """A building whose engine is running, paused between rounds."""

    meters: tuple[Meter, ...]
    devices: tuple[str, ...]
    floor_area_m2: float | None
    notes: tuple[str, ...]
    reading: Reading

    @property
    def engine_s(self) -> float:
        """Time spent inside the engine, without callbacks or waiting."""

    @property
    def complaints(self) -> Sequence[str]:
        """The first few severe errors that the engine has reported without stopping."""

    @property
    def death(self) -> str | None:
        """How the engine's process has ended, if it has."""

    def step(self, rounds: Sequence[Inputs], meanwhile: Meanwhile = None, thermostats: bool = True) -> list[Reading]:
        """Simulate one round or more, and return the reading after each: with its setpoints only if asked."""

    def fork(self) -> "Building | None":
        """An independent copy in the same state, where the engine and the platform allow one."""

    def connections(self) -> dict[str, dict[str, str]]:
        """For people to read: what each channel of each zone is connected to."""

    def close(self) -> None:
        """Stop the engine and remove its files. Safe at any time, and twice."""


class Blueprint(Protocol):
    """A building that has been read and checked, and can be started."""

    @property
    def description(self) -> Description: ...

    def start(self, meanwhile: Meanwhile = None) -> Building: ...
