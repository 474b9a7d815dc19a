"""A policy trained by proximal policy optimisation. tools/train_ppo.py trains it; running it needs only NumPy."""

from dataclasses import replace
from itertools import pairwise, product
from math import ceil
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from cozy.base.files import sha256, shipped
from cozy.demand.contract import Request
from cozy.demand.methods.mpc import (
    PER_ROUTINE_H,
    cooling_limits,
    energy_weights,
    lead_of,
    mean_price,
    predict,
    setpoint_cost,
    stated_routines,
)
from cozy.demand.methods.rc import RcModel
from cozy.home.devices import EV, ROUND_HOURS, WATER, Floats
from cozy.home.plans import Plan, hours_moved, operate, plan_from_starts, problems
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.settings import Settings

DEVICE_FEATURES = ("is_usual", "kwh", "price_change", "event_share_change", "hours_moved", "is_routine")
THERMOSTAT_FEATURES = (
    *("ahead_k", "ahead_hours", "eased_k", "event_hours", "price_ahead", "price_in_event"),
    *("outdoor_in_event", "outdoor_mean", "sun_ahead", "hvac_yesterday"),
)
FEATURES = (*DEVICE_FEATURES, *THERMOSTAT_FEATURES)
"""What the policy sees of each option, each scaled to about 1. Those of the other kind of choice are 0."""


class _Course(NamedTuple):
    """Shares are of the way from the usual cooling setpoint to the members' limit."""

    ahead_share: float
    ahead_rounds: int
    eased_share: float


_COURSES = [_Course(*ahead, eased) for ahead, eased in product([(0, 0), *product((0.5, 1), (2, 4, 6))], (0, 0.5, 1))]


class DayPlanner:
    """Plans a day as a sequence of choices: when each device starts, and then the thermostat's course.

    A choice that would make the plan invalid is not carried out, so `plan` is always valid.
    """

    def __init__(self, request: Request) -> None:
        self._request, self.plan = request, request.ordinary
        home = request.home
        self._usual_kw = operate(home, request.state, request.ordinary).power_kw
        self._prices = np.array(request.price_per_kwh) / mean_price(request)
        self._starts: dict[str, int] = {}
        self._left = [*(chore.name for chore in sorted(home.chores, key=lambda chore: chore.usual_start))]
        self._left += [name for name in home.movable if name in (WATER, EV)]
        self.done = False

    def options(self) -> Floats:
        """For the coming choice, a row of FEATURES for each option."""
        if self._left:
            return np.pad(self._device_options(self._left[0]), ((0, 0), (0, len(THERMOSTAT_FEATURES))))
        return np.pad(self._thermostat_options(), ((0, 0), (len(DEVICE_FEATURES), 0)))

    def choose(self, option: int) -> None:
        request, starts = self._request, self._starts
        if self._left:
            device = self._left.pop(0)
            starts = starts | {device: self._timing(device)[0][option]}
            plan = plan_from_starts(request.home, request.state, starts)
        else:
            self.done = True
            plan = replace(self.plan, cooling_c=tuple(self._cooling_c()[option].tolist()))
        if not problems(request.home, request.state, plan):
            self.plan, self._starts = plan, starts

    def _timing(self, device: str) -> tuple[list[int], int, int]:
        """The starts on offer, the usual one, and how many rounds the device takes."""
        home, kw_rounds = self._request.home, sum(self._usual_kw[device])
        if device == WATER and (tank := home.tank):
            rounds, usual = max(ceil(kw_rounds / tank.power_kw), 1), tank.usual_window.start
            starts = range(tank.ready_by - rounds + 1)
        elif device == EV and (car := home.car):
            rounds, usual = max(ceil(kw_rounds / car.power_kw), 1), car.plugged_in.start
            starts = range(usual, car.plugged_in.stop - rounds + 1)
        else:
            chore = next(each for each in home.chores if each.name == device)
            rounds, usual, starts = chore.rounds, chore.usual_start, chore.possible_starts
            for other in home.chores:
                if other.name == chore.after:
                    starts = range(max(starts.start, self.plan.starts[other.name] + other.rounds), starts.stop)
                if other.after == chore.name:
                    starts = range(starts.start, min(starts.stop, self.plan.starts[other.name] - rounds + 1))
        return sorted({usual, *starts}), usual, rounds

    def _device_options(self, device: str) -> Floats:
        request, (starts, usual, rounds) = self._request, self._timing(device)
        since = np.arange(request.home.rounds) - np.array(starts)[:, None]
        running = ((since >= 0) & (since < rounds)) / rounds
        change = running - running[starts.index(usual)]
        return _columns(
            np.equal(starts, usual),
            np.log1p(ROUND_HOURS * sum(self._usual_kw[device])) / 2,
            change @ self._prices,
            change[:, request.window].sum(axis=1) * rounds / 2,
            np.sqrt(np.abs(np.subtract(starts, usual)) / 12),
            device in stated_routines(request),
        )

    def _cooling_c(self) -> Floats:
        """A row of setpoints for each of the thermostat's options."""
        request, limits = self._request, cooling_limits(self._request)
        usual_c, lead, window = request.home.cooling_c, lead_of(request), request.window
        setpoints_c = np.full((len(_COURSES), request.home.rounds), float(usual_c))
        for row, course in zip(setpoints_c, _COURSES):
            ahead = slice(max(lead.stop - course.ahead_rounds, lead.start), lead.stop)
            row[ahead] += course.ahead_share * (limits.lowest_c[ahead] - usual_c)
            row[window] += course.eased_share * (limits.highest_c[window] - usual_c)
        return setpoints_c

    def _thermostat_options(self) -> Floats:
        request, window = self._request, self._request.window
        before = range(lead_of(request).start, window.start + 1)  # Never empty.
        departures_k = self._cooling_c() - request.home.cooling_c
        outdoor_k = np.array(request.outdoor_c) - request.home.cooling_c
        return _columns(
            -departures_k.min(axis=1),
            (departures_k < 0).sum(axis=1) / 4,
            departures_k[:, window].mean(axis=1),
            len(window) / 4,
            self._prices[before].mean(),
            self._prices[window].mean(),
            outdoor_k[window].mean() / 5,
            outdoor_k.mean() / 5,
            np.nan_to_num(request.solar_w_m2)[before].mean() / 500,
            request.yesterday.hvac_kw[window].mean(),
        )


def _columns(*columns: Floats | float) -> Floats:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(float)


class Layer(Settings):
    weights: list[list[float]]  # A row for each output.
    biases: list[float]


class Network(Settings):
    """A file of weights. The network scores one option, with tanh between its layers."""

    format: Literal[1]
    features: tuple[str, ...]
    training: dict[str, Any]  # How it came about.
    layer: list[Layer]

    @model_validator(mode="after")
    def _fits(self) -> Self:
        widths = [len(FEATURES), *(len(layer.biases) for layer in self.layer)]
        shapes = [[len(row) for row in layer.weights] for layer in self.layer]
        if self.features != FEATURES or widths[-1] != 1 or shapes != [[a] * b for a, b in pairwise(widths)]:
            raise ValueError(
                "these weights do not fit this cozy. Train them again with tools/train_ppo.py, in cozy's source"
            )
        return self


class Ppo:
    """`weights` is a file that tools/train_ppo.py wrote; by default the one that comes with cozy."""

    def __init__(self, weights: str = "") -> None:
        path = _path(weights)
        network = validate(Network, read_toml(path), path)
        self._layers = [(np.array(layer.weights), np.array(layer.biases)) for layer in network.layer]

    @classmethod
    def manifest_facts(cls, weights: str = "") -> dict[str, Any]:
        cls(weights)  # A bad file is refused before any engine starts.
        return {"weights": sha256(_path(weights))}

    def propose(self, request: Request) -> Plan:
        day = DayPlanner(request)
        while not day.done:
            day.choose(int(self.scores(day.options()).argmax()))
        return replace(day.plan, explanation="A learnt policy chose each device's start and the thermostat's course.")

    def scores(self, options: Floats) -> Floats:
        *hidden, (weights, biases) = self._layers
        for hidden_weights, hidden_biases in hidden:
            options = np.tanh(options @ hidden_weights.T + hidden_biases)
        scores: Floats = options @ weights[0] + biases[0]
        return scores


def _path(weights: str) -> Path:
    return Path(weights).expanduser() if weights else shipped("models") / "ppo" / "trained.toml"


def devices_cost(request: Request, plan: Plan) -> float:
    """The devices' part of `mpc`'s objective. Training rewards lowering it."""
    usual, planned = (operate(request.home, request.state, each) for each in (request.ordinary, plan))
    moved_h = sum(
        hours_moved(usual.power_kw[name], planned.power_kw[name]) for name in sorted(stated_routines(request))
    )
    return planned.cost(energy_weights(request).tolist()) + PER_ROUTINE_H * moved_h


def thermostat_cost(house: RcModel, request: Request, plan: Plan) -> float:
    """The thermostat's part of `mpc`'s objective. Training rewards lowering it."""
    departures_k = np.subtract(plan.cooling_c, request.home.cooling_c)
    return float(
        ROUND_HOURS * energy_weights(request) @ predict(house, request, plan).hvac_kw + setpoint_cost(departures_k)
    )
