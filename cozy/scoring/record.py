"""Everything that happened in a run, as arrays with a row for each round."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock
from cozy.conditions.rates import Rates

ABSENT = -1
NO_VOTE = -128


class Meter(NamedTuple):
    """Purchased energy of one end use. An FMU's variable does not say which fuel it is."""

    end_use: str
    fuel: str | None


class Logged(NamedTuple):
    """A decision that came with its reason. What it did not ask for is NaN or None."""

    round: int
    zone: int
    heating_c: float
    cooling_c: float
    lighting: float | None
    reason: str
    fallback: bool
    agreed: bool | None
    latency_s: float | None
    adjustments: str


class Record:
    """The ledger of a run. It also logs the applied inputs (bands, releases and presence), so a run can be replayed."""

    def __init__(
        self,
        clock: Clock,
        people: Sequence[str],
        zones: Sequence[str],
        meters: Sequence[Meter],
        zone_of: NDArray[np.int16],
        floor_area_m2: float | None,
        rates: Rates,
    ) -> None:
        self.clock, self.people, self.zones, self.meters = clock, tuple(people), tuple(zones), tuple(meters)
        self.floor_area_m2, self.rates = floor_area_m2, rates
        self.adjustments: Counter[str] = Counter()
        self.decisions: list[Logged] = []
        self.gave_bands = False

        self.zone_of = zone_of
        self.sensation = np.zeros(zone_of.shape, dtype=np.int8)
        self.vote = np.full(zone_of.shape, NO_VOTE, dtype=np.int8)

        by_zone = (clock.rounds, len(zones))
        self.air_c, self.operative_c, self.humidity_pct = (np.full(by_zone, np.nan) for _ in range(3))  # At the start.
        self.mean_air_c, self.co2_ppm = np.full(by_zone, np.nan), np.full(by_zone, np.nan)
        self.pmv: NDArray[np.float64] | None = None  # Only where the scenario asks for it.
        self.lighting = np.ones(by_zone)
        self.heating_c, self.cooling_c, self.verdict = (np.full(by_zone, np.nan) for _ in range(3))
        self.released = np.zeros(by_zone, dtype=np.bool_)
        self.head_count = np.zeros(by_zone, dtype=np.int32)

        self.outdoor_c = np.full(clock.rounds, np.nan)
        self.energy_j = np.zeros((clock.rounds, len(meters)))
        self.lighting_j, self.other_electricity_j = np.zeros(clock.rounds), np.zeros(clock.rounds)  # NaN if unmetered.

    @property
    def rounds(self) -> int:
        return len(self.zone_of)

    @property
    def fallbacks(self) -> int:
        return sum(decision.fallback for decision in self.decisions)

    @property
    def day_starts(self) -> NDArray[np.int64]:
        return np.arange(0, self.rounds, self.clock.rounds_per_day)

    @property
    def fuels_known(self) -> bool:
        return bool(self.meters) and all(meter.fuel for meter in self.meters)

    def columns_of(self, end_use: str) -> list[int] | None:
        """An end use's meters. A metered building without that plant has none; an FMU may just not say (None)."""
        columns = [index for index, meter in enumerate(self.meters) if meter.end_use == end_use]
        return columns if columns or self.fuels_known else None

    def first(self, rounds: int) -> Self:
        """The record of the first rounds only."""
        part = copy(self)
        part.decisions = list(self.decisions)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(part, name, value[:rounds])
        return part
