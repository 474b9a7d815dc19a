"""Fitting the model of a house to the engine, and measuring its error on days that the fit has not seen."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cozy.control.contract import Band
from cozy.demand.contract import Site
from cozy.demand.methods.rc import Drivers, House, estimate, simulate
from cozy.home.devices import ROUNDS, Floats, Home
from cozy.home.plans import Trace

FITTED_DAYS, HELD_OUT_DAYS = 6, 2  # One more comes before them, from which the first one's state is estimated.

_LEAST_KW = 0.1
_PULL = 0.3  # Towards the first guess, for each factor of e. It holds what the days say nothing about.
_WORST_K = 1.5


class Errors(NamedTuple):
    """Of predicting whole days from their start, given the weather as it came. Each is a root mean square by round."""

    days: int
    air_k: float
    hvac_kw: float
    hvac_sd_kw: float  # Of the engine's own power: the error of knowing only its mean.
    hvac_mean_kw: float

    @property
    def is_usable(self) -> bool:
        return self.air_k <= _WORST_K and self.hvac_kw <= max(self.hvac_sd_kw, _LEAST_KW)

    def named(self, prefix: str) -> dict[str, float]:
        return {f"{prefix}_{name}": value for name, value in self._asdict().items()}


class Fit(NamedTuple):
    house: House
    held_out: Errors


def commission(site: Site) -> Fit:
    """Shake the thermostat of the real house in the days before the run, and fit a model to what it does."""
    trace = site.experiment(shaken(site.home, 1 + FITTED_DAYS + HELD_OUT_DAYS))
    days = [Trace(*series) for series in zip(*(np.reshape(each, (-1, ROUNDS)) for each in trace))]
    pairs = list(pairwise(days))
    house = fit(pairs[:FITTED_DAYS])
    return Fit(house, errors(house, pairs[FITTED_DAYS:]))


def shaken(home: Home, days: int) -> list[Band]:
    """The usual band, moved by -3 to 2 K for one to three hours at a time. It is the same for every seed."""
    random = np.random.default_rng(0)
    shifts_k = np.repeat(random.integers(-3, 3, days * ROUNDS), random.integers(2, 7, days * ROUNDS))[: days * ROUNDS]
    shifts_k = np.clip(shifts_k, home.safe_c[0] - home.heating_c, home.safe_c[1] - home.cooling_c)
    return [Band(home.heating_c + shift_k, home.cooling_c + shift_k) for shift_k in shifts_k.tolist()]


def fit(pairs: Sequence[tuple[Trace, Trace]]) -> House:
    """Least squares on the air's temperature and the heat pump's power. Each pair is a day before, and a day."""
    from scipy.optimize import least_squares

    before, days = _stacked(pairs)
    guess, kw_per_k = np.array(House()), max(float(days.hvac_kw.std()), _LEAST_KW)

    def residuals(logs: Floats) -> Floats:
        """A column for each column of parameters, which are logarithms of ratios to the guess."""
        air_k, hvac_kw = _misses(House(*(guess[:, None] * np.exp(logs))), before, days)
        return np.vstack([*air_k, *(hvac_kw / kw_per_k), _PULL * logs])

    def jacobian(logs: Floats, step: float = 1e-6) -> Floats:
        found = residuals(logs[:, None] + step * np.eye(len(logs), len(logs) + 1))
        return (found[:, :-1] - found[:, -1:]) / step

    start = np.zeros(len(guess))
    best = least_squares(lambda logs: residuals(logs[:, None])[:, 0], start, jacobian, bounds=(-5, 5), ftol=1e-4)
    # Rounded, so that another processor's last digits seldom change a plan.
    return House(*(float(f"{value:.3g}") for value in guess * np.exp(best.x)))


def errors(house: House, pairs: Sequence[tuple[Trace, Trace]]) -> Errors:
    before, days = _stacked(pairs)
    air_k, hvac_kw = (np.sqrt(np.mean(each**2)) for each in _misses(house, before, days))
    figures = air_k, hvac_kw, days.hvac_kw.std(), days.hvac_kw.mean()
    return Errors(len(pairs), *(round(float(each), 4) for each in figures))


def _misses(house: House, before: Trace, days: Trace) -> tuple[Floats, Floats]:
    drivers = Drivers.of(days.outdoor_c, days.solar_w_m2, days.gains_kw)
    course = simulate(house, estimate(house, before), drivers, days.heating_c, days.cooling_c)
    return course.air_c - days.end_c, course.hvac_kw - days.hvac_kw


def _stacked(pairs: Sequence[tuple[Trace, Trace]]) -> tuple[Trace, Trace]:
    """By round and day, with a last axis for sets of parameters."""
    before, days = (Trace(*np.array(side).transpose(1, 2, 0)[..., None]) for side in zip(*pairs))
    return before, days
