"""What `mpc` minimises and `ppo` is rewarded for. Costs are in kWh at the day's mean price, whatever the currency.

The weights are these methods' own. They are not the consent model's.
"""

from typing import NamedTuple

import numpy as np

from cozy.demand.contract import Request
from cozy.home.devices import ROUND_HOURS, Floats

EVENT_VALUE = 5.0  # Of a kWh that leaves the event, beside its price.
PER_K2_H = 0.1  # For a setpoint that is not the usual one.
PER_ROUTINE_H = 1.0  # For moving a device that somebody has asked to be left alone.

LEAD_ROUNDS = 6  # How long before an event the house may be cooled or heated ahead.
UNSTATED_K = 1.0  # How far from the usual setpoint is taken to suit somebody who has not said.


class Limits(NamedTuple):
    """The setpoints that suit everybody who may be at home, by round. The usual one always does."""

    lowest_c: Floats
    highest_c: Floats


def mean_price(request: Request) -> float:
    """The mean of its size, since prices may be negative."""
    return float(np.abs(request.price_per_kwh).mean()) or 1.0


def energy_weights(request: Request) -> Floats:
    """The cost of a kWh in each round."""
    weights: Floats = np.array(request.price_per_kwh) / mean_price(request)
    weights[request.window] += EVENT_VALUE
    return weights


def setpoint_cost(departures_k: Floats) -> Floats:
    """Summed over rounds, which are the first axis."""
    cost: Floats = PER_K2_H * ROUND_HOURS * (departures_k**2).sum(axis=0)
    return cost


def stated_routines(request: Request) -> set[str]:
    return {device for member in request.members for device in member.routines or ()}


def cooling_limits(request: Request, wishes_c: list[tuple[float, float]] | None = None) -> Limits:
    """`wishes_c` has a range for each member; by default what they have disclosed."""
    home = request.home
    unstated_c = home.cooling_c - UNSTATED_K, home.cooling_c + UNSTATED_K
    wished_c = np.array(wishes_c or [member.comfort_c or unstated_c for member in request.members])
    present = np.array([member.at_home or [True] * home.rounds for member in request.members])
    lowest_c = np.where(present, wished_c[:, :1], home.cooling_c - 2 * UNSTATED_K).max(axis=0)
    highest_c = np.where(present, wished_c[:, 1:], home.safe_c[1]).min(axis=0)
    return Limits(
        np.minimum(np.maximum(lowest_c, home.heating_c + 2), home.cooling_c),
        np.clip(highest_c, home.cooling_c, home.safe_c[1]),
    )


def heating_limits(request: Request) -> Limits:
    """Members state no wishes for heating."""
    home = request.home
    lowest_c = max(home.heating_c - UNSTATED_K, home.safe_c[0])
    highest_c = max(min(home.heating_c + UNSTATED_K, home.cooling_c - 2), home.heating_c)
    return Limits(np.full(home.rounds, lowest_c), np.full(home.rounds, highest_c))


def lead_of(request: Request) -> range:
    """The rounds for cooling or heating ahead."""
    return range(max(request.window.start - LEAD_ROUNDS, 0), request.window.start)
