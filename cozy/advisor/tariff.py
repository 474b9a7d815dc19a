"""What a kWh costs and emits in each round of a timeline."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cozy.advisor.home import Home
from cozy.advisor.timeline import ROUND_S, Timeline, spread
from cozy.base.clock import Clock
from cozy.base.errors import InputError
from cozy.conditions.hourly import carbon_series, price_series
from cozy.conditions.rates import EXAMPLE, Rates, example_rates, load_rates
from cozy.home.devices import ROUND_MINUTES, ROUNDS, Floats

_YEAR_S = 364 * 86_400  # Whole weeks, so that a weekday stays one.


class Rate(NamedTuple):
    per_kwh: Floats  # NaN where it is not known.
    notes: tuple[str, ...] = ()


class Tariff:
    def __init__(self, home: Home) -> None:
        self._home, energy = home, home.energy
        self._prices = price_series(energy.price_file, home.zone, energy.currency) if energy.price_file else None
        self._carbon = carbon_series(energy.carbon_file, home.zone) if energy.carbon_file else None

    @cached_property
    def currency(self) -> str:
        energy, city = self._home.energy, self._home.city
        is_own = energy.price_per_kwh or energy.time_of_use or energy.price_file
        return example_rates(city).currency if city and not is_own else energy.currency

    def prices(self, line: Timeline) -> Rate:
        if self._prices is not None:
            return Rate(_laid(self._prices, line.edges_s))
        rates = self._by_rule(line)
        note = f"The prices are an example for {self._home.city}, not your tariff. Give yours under [energy]."
        return Rate(_on(line, rates.price_per_kwh.get("electricity")), (note,) * (rates.price_source == EXAMPLE))

    def all_prices(self, line: Timeline, needed: int | None = None) -> Rate:
        """Where only so many rounds are `needed`, a later one without a price takes that of the day before."""
        rate = self.prices(line)
        if needed and len(lacking := needed + np.flatnonzero(np.isnan(rate.per_kwh[needed:]))):
            for index in lacking.tolist():
                rate.per_kwh[index] = rate.per_kwh[max(index - ROUNDS, 0)]
            rate = Rate(rate.per_kwh, ("Later hours, whose prices are not known yet, take those of the day before.",))
        if np.isnan(rate.per_kwh).any():
            if not (path := self._home.energy.price_file):
                raise InputError("The home has no price for electricity. Give one under [energy].")
            when = line.time(int(np.isnan(rate.per_kwh).argmax()))
            raise InputError(f"{path} has no price for {when:%Y-%m-%d %H:%M}. Extend it, or ask about another day.")
        return rate

    def carbon(self, line: Timeline) -> Rate:
        """In kg. Nobody has tomorrow's on file, so an earlier year stands in."""
        if self._carbon is None:
            rates = self._by_rule(line)
            note = f"The carbon intensity is a flat example for {self._home.city}."
            by_round = _on(line, rates.carbon_kg_per_kwh.get("electricity"))
            return Rate(by_round, (note,) * (rates.carbon_source == EXAMPLE))
        for back in range(30):
            if not np.isnan(by_round := _laid(self._carbon, line.edges_s - back * _YEAR_S)).any():
                year = pd.Timestamp(line.edges_s[0] - back * _YEAR_S, unit="s").year
                return Rate(by_round, (f"The carbon intensity is that of the like day in {year}.",) * (back > 0))
        return Rate(np.full(line.rounds, np.nan))

    def _by_rule(self, line: Timeline) -> Rates:
        energy = self._home.energy.model_copy(update={"price_file": None, "carbon_file": None})
        clock = Clock(line.first, (line.last - line.first).days + 1, ROUND_MINUTES)
        return load_rates(energy, self._home.city, clock)


def _on(line: Timeline, by_clock: Floats | None) -> Floats:
    """A tariff follows the wall clock, so a repeated hour has its price twice."""
    return np.full(line.rounds, np.nan) if by_clock is None else by_clock[line.wall_rounds]


def _laid(series: pd.Series, edges_s: np.ndarray) -> Floats:
    """Each round's mean."""
    starts_s = series.index.as_unit("s").asi8
    step_s = starts_s[1] - starts_s[0] if len(starts_s) > 1 else 3600
    means = spread(starts_s, starts_s + step_s, series.to_numpy() * step_s / ROUND_S, edges_s).round(9)
    return np.where((edges_s[:-1] >= starts_s[0]) & (edges_s[1:] <= starts_s[-1] + step_s), means, np.nan)
