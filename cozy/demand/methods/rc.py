"""A house as three heat capacities and five resistances, with a thermostat and a heat pump.

    outdoors ─ shell ─ air ─ mass ─ outdoors, and air ─ outdoors

Sun falls on all three; devices and people warm the air. Every function broadcasts, so that one call runs many
candidate plans, days or parameter sets. Time is the first axis of a series.

`commission` fits the model to the engine, and measures its error on days that the fit has not seen.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cozy.control.contract import Band
from cozy.demand.contract import Site
from cozy.home.devices import ROUND_HOURS, ROUNDS, Floats, Home
from cozy.home.plans import Trace

# Only electricity is metered, so heat has no scale of its own. These two figures fix one.
_COOLING_COP, _COOLING_RATED_C = 3.8, 30.0
_HEATING_RATED_C = 8.0

Value = float | Floats


class RcModel(NamedTuple):
    """The model's parameters. The defaults are where a fit starts: guesses for a light house of 100 m²."""

    air_kwh_per_k: Value = 0.5
    mass_kwh_per_k: Value = 8.0
    shell_kwh_per_k: Value = 2.0
    air_outdoors_kw_per_k: Value = 0.08
    air_mass_kw_per_k: Value = 1.0
    air_shell_kw_per_k: Value = 0.2
    mass_outdoors_kw_per_k: Value = 0.02
    shell_outdoors_kw_per_k: Value = 0.2
    air_sun_m2: Value = 1.0
    mass_sun_m2: Value = 1.0
    shell_sun_m2: Value = 2.0
    gains_share: Value = 1.0
    steady_gain_kw: Value = 0.2  # With `steady_loss_kw`, what else comes or goes: the ground, the night sky.
    steady_loss_kw: Value = 0.2
    spread_k: Value = 0.5  # Rooms differ, so some are cooled before the mean has reached the setpoint.
    cooling_per_k: Value = 0.02  # The relative rise in electricity for each kelvin outdoors.
    heating_per_k: Value = 0.02
    heating_cop: Value = 3.0
    fans_kw: Value = 0.02


class Nodes(NamedTuple):
    air_c: Value
    mass_c: Value
    shell_c: Value


class Drivers(NamedTuple):
    """What acts on the house in each round, beside its thermostat."""

    outdoor_c: Floats
    sun_kw_m2: Floats
    gains_kw: Floats

    @classmethod
    def of(cls, outdoor_c: ArrayLike, solar_w_m2: ArrayLike, gains_kw: ArrayLike) -> "Drivers":
        sun_kw_m2 = np.nan_to_num(np.asarray(solar_w_m2, dtype=float)) / 1000
        return cls(np.asarray(outdoor_c, dtype=float), sun_kw_m2, np.asarray(gains_kw, dtype=float))

    def between(self, start: int, stop: int) -> "Drivers":
        return Drivers(*(series[start:stop] for series in self))


class Course(NamedTuple):
    air_c: Floats  # At the end of each round.
    cooling_kw: Floats  # Electricity.
    heating_kw: Floats  # Electricity.
    hvac_kw: Floats  # Both, and the fans.
    end: Nodes


def simulate(house: RcModel, nodes: Nodes, drivers: Drivers, heating_c: ArrayLike, cooling_c: ArrayLike) -> Course:
    """Each node takes an implicit Euler step, which is stable for any parameters."""
    held_kw_per_k = house.air_kwh_per_k / ROUND_HOURS
    kw_per_k = held_kw_per_k + house.air_outdoors_kw_per_k + house.air_mass_kw_per_k + house.air_shell_kw_per_k
    steady_kw = house.steady_gain_kw - house.steady_loss_kw
    rounds = []
    for outdoor_c, sun, gains_kw, low_c, high_c in zip(*drivers, np.asarray(heating_c), np.asarray(cooling_c)):
        free_c = (
            held_kw_per_k * nodes.air_c
            + house.air_mass_kw_per_k * nodes.mass_c
            + house.air_shell_kw_per_k * nodes.shell_c
            + (house.air_outdoors_kw_per_k * outdoor_c + house.air_sun_m2 * sun + house.gains_share * gains_kw)
            + steady_kw
        ) / kw_per_k
        cooled_k, heated_k = _beyond(free_c - high_c, house.spread_k), _beyond(low_c - free_c, house.spread_k)
        nodes = _follow(house, nodes, free_c - cooled_k + heated_k, outdoor_c, sun)
        cooling_per_heat = np.exp(house.cooling_per_k * (outdoor_c - _COOLING_RATED_C)) / _COOLING_COP
        heating_per_heat = np.exp(house.heating_per_k * (_HEATING_RATED_C - outdoor_c)) / house.heating_cop
        rounds.append((nodes.air_c, kw_per_k * cooling_per_heat * cooled_k, kw_per_k * heating_per_heat * heated_k))
    air_c, cooling_kw, heating_kw = (np.array(np.broadcast_arrays(*series)) for series in zip(*rounds))
    return Course(air_c, cooling_kw, heating_kw, cooling_kw + heating_kw + house.fans_kw, nodes)


def estimate(house: RcModel, day: Trace) -> Nodes:
    """The state after a measured day. No sensor reads the mass or the shell, so they are run along the air's course."""
    drivers, mean_c = Drivers.of(day.outdoor_c, day.solar_w_m2, day.gains_kw), day.end_c.mean(axis=0)
    nodes = Nodes(mean_c, mean_c, mean_c)
    for air_c, outdoor_c, sun, _ in zip(day.end_c, *drivers):
        nodes = _follow(house, nodes, air_c, outdoor_c, sun)
    return nodes


def _follow(house: RcModel, nodes: Nodes, air_c: Value, outdoor_c: Value, sun_kw_m2: Value) -> Nodes:
    def step(temp_c: Value, kwh_per_k: Value, inner_kw_per_k: Value, outer_kw_per_k: Value, sun_m2: Value) -> Value:
        held_kw_per_k = kwh_per_k / ROUND_HOURS
        inflow_kw = held_kw_per_k * temp_c + inner_kw_per_k * air_c + (outer_kw_per_k * outdoor_c + sun_m2 * sun_kw_m2)
        return inflow_kw / (held_kw_per_k + inner_kw_per_k + outer_kw_per_k)

    mass = house.mass_kwh_per_k, house.air_mass_kw_per_k, house.mass_outdoors_kw_per_k, house.mass_sun_m2
    shell = house.shell_kwh_per_k, house.air_shell_kw_per_k, house.shell_outdoors_kw_per_k, house.shell_sun_m2
    return Nodes(air_c, step(nodes.mass_c, *mass), step(nodes.shell_c, *shell))


def _beyond(excess_k: Value, spread_k: Value) -> Value:
    """The mean of max(excess, 0) over rooms whose temperatures scatter logistically."""
    beyond_k: Value = spread_k * np.logaddexp(0, excess_k / spread_k)
    return beyond_k


FITTED_DAYS, HELD_OUT_DAYS = 6, 2  # One more comes before them, from which the first one's state is estimated.

_LEAST_KW = 0.1
_RIDGE = 0.3  # Ridge penalty on each parameter's log ratio to its guess. It fixes those that the data do not.
_WORST_K = 1.5


class Errors(NamedTuple):
    """RMS errors by round of predicting whole days from their start, given the actual weather."""

    days: int
    air_k: float
    hvac_kw: float
    hvac_sd_kw: float  # The SD of the engine's power, which is the error of a constant prediction.
    hvac_mean_kw: float

    @property
    def is_usable(self) -> bool:
        return self.air_k <= _WORST_K and self.hvac_kw <= max(self.hvac_sd_kw, _LEAST_KW)

    def named(self, prefix: str) -> dict[str, float]:
        return {f"{prefix}_{name}": value for name, value in self._asdict().items()}


class Fit(NamedTuple):
    house: RcModel
    held_out: Errors


def commission(site: Site) -> Fit:
    """Excite the house with random setpoints in the days before the run, and fit a model to its response."""
    trace = site.experiment(excitation(site.home, 1 + FITTED_DAYS + HELD_OUT_DAYS))
    days = [Trace(*series) for series in zip(*(np.reshape(each, (-1, ROUNDS)) for each in trace))]
    pairs = list(pairwise(days))
    house = fit(pairs[:FITTED_DAYS])
    return Fit(house, errors(house, pairs[FITTED_DAYS:]))


def excitation(home: Home, days: int) -> list[Band]:
    """The usual band, moved by -3 to 2 K for one to three hours at a time. It is the same for every seed."""
    random = np.random.default_rng(0)
    shifts_k = np.repeat(random.integers(-3, 3, days * ROUNDS), random.integers(2, 7, days * ROUNDS))[: days * ROUNDS]
    shifts_k = np.clip(shifts_k, home.safe_c[0] - home.heating_c, home.safe_c[1] - home.cooling_c)
    return [Band(home.heating_c + shift_k, home.cooling_c + shift_k) for shift_k in shifts_k.tolist()]


def fit(pairs: Sequence[tuple[Trace, Trace]]) -> RcModel:
    """Least squares on the air's temperature and the heat pump's power. Each pair is a day before, and a day."""
    from scipy.optimize import least_squares

    before, days = _stacked(pairs)
    guess, kw_per_k = np.array(RcModel()), max(float(days.hvac_kw.std()), _LEAST_KW)

    def residuals(logs: Floats) -> Floats:
        """A column for each column of parameters, which are logarithms of ratios to the guess."""
        air_k, hvac_kw = _residuals(RcModel(*(guess[:, None] * np.exp(logs))), before, days)
        return np.vstack([*air_k, *(hvac_kw / kw_per_k), _RIDGE * logs])

    def jacobian(logs: Floats, step: float = 1e-6) -> Floats:
        found = residuals(logs[:, None] + step * np.eye(len(logs), len(logs) + 1))
        return (found[:, :-1] - found[:, -1:]) / step

    start = np.zeros(len(guess))
    best = least_squares(lambda logs: residuals(logs[:, None])[:, 0], start, jacobian, bounds=(-5, 5), ftol=1e-4)
    # Rounded, so that another processor's last digits seldom change a plan.
    return RcModel(*(float(f"{value:.3g}") for value in guess * np.exp(best.x)))


def errors(house: RcModel, pairs: Sequence[tuple[Trace, Trace]]) -> Errors:
    before, days = _stacked(pairs)
    air_k, hvac_kw = (np.sqrt(np.mean(each**2)) for each in _residuals(house, before, days))
    figures = air_k, hvac_kw, days.hvac_kw.std(), days.hvac_kw.mean()
    return Errors(len(pairs), *(round(float(each), 4) for each in figures))


def _residuals(house: RcModel, before: Trace, days: Trace) -> tuple[Floats, Floats]:
    drivers = Drivers.of(days.outdoor_c, days.solar_w_m2, days.gains_kw)
    course = simulate(house, estimate(house, before), drivers, days.heating_c, days.cooling_c)
    return course.air_c - days.end_c, course.hvac_kw - days.hvac_kw


def _stacked(pairs: Sequence[tuple[Trace, Trace]]) -> tuple[Trace, Trace]:
    """By round and day, with a last axis for sets of parameters."""
    before, days = (Trace(*np.array(side).transpose(1, 2, 0)[..., None]) for side in zip(*pairs))
    return before, days
