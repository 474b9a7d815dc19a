"""Everything that happened in a run, as arrays with a row for each round."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from datetime import date
from itertools import pairwise, starmap
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock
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


def mostly_fell_back(fallbacks: int, decisions: int) -> bool:
    """Whether a stand-in made most of the decisions, so that the scores are not the strategy's."""
    return fallbacks > decisions / 2


def with_name(person: str, name: str | None) -> str:
    """A person as a reader meets them: by name and id, or by id alone."""
    return f"{name} ({person})" if name and name != person else person


class Record:
    """The ledger of a run. It also logs the applied inputs (bands, presence, power), so a run can be replayed."""

    def __init__(
        self,
        clock: Clock,
        people: Sequence[str],
        zones: Sequence[str],
        meters: Sequence[Meter],
        zone_of: NDArray[np.int16],
        floor_area_m2: float | None,
        rates: Rates,
        devices: Sequence[str] = (),
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.clock, self.people, self.zones, self.meters = clock, tuple(people), tuple(zones), tuple(meters)
        self.names = dict(names or {})  # By id, of the people who have one.
        self.floor_area_m2, self.rates = floor_area_m2, rates
        self.adjustments: Counter[str] = Counter()
        self.decisions: list[Logged] = []
        self.gave_bands = False
        self.first_round = 0  # The clock's round that is row 0.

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
        self.head_count = np.zeros(by_zone, dtype=np.int32)  # The people present at the start, who feel and vote.
        self.mean_head_count = np.zeros(by_zone)  # Over the round, short stays included. The building gets their heat.

        self.devices, self.power_w = tuple(devices), np.zeros((clock.rounds, len(devices)))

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
    def span(self) -> slice:
        """The clock's rounds that the rows are."""
        return slice(self.first_round, self.first_round + self.rounds)

    @property
    def times(self) -> NDArray[np.datetime64]:
        return self.clock.times[self.span]

    @property
    def days(self) -> dict[date, slice]:
        """The rows of each date."""
        dates, starts = np.unique(self.times.astype("datetime64[D]"), return_index=True)
        return dict(zip(dates.tolist(), starmap(slice, pairwise([*starts.tolist(), self.rounds]))))

    @property
    def fuels_known(self) -> bool:
        return bool(self.meters) and all(meter.fuel for meter in self.meters)

    def columns_of(self, end_use: str) -> list[int] | None:
        """An end use's meters. A metered building without that plant has none; an FMU may just not say (None)."""
        columns = [index for index, meter in enumerate(self.meters) if meter.end_use == end_use]
        return columns if columns or self.fuels_known else None

    def between(self, first: int, last: int) -> Self:
        """A view of some rounds of a whole record."""
        part = self._with(lambda array: array[first:last])
        part.first_round = first
        part.decisions = [decision for decision in self.decisions if first <= decision.round < last]
        return part

    def copy(self) -> Self:
        twin = self._with(lambda array: array if array is self.zone_of else array.copy())
        twin.decisions = list(self.decisions)
        return twin

    def _with(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        other = copy(self)
        vars(other).update({name: change(value) for name, value in vars(self).items() if isinstance(value, np.ndarray)})
        return other
