"""From expected complaints to a band."""

import numpy as np
from numpy.typing import NDArray

from cozy.strategies.learn.beliefs import Floats

STEP_K = 0.25
TEMPS_C = np.arange(12, 34, STEP_K)
_STEPS = np.arange(len(TEMPS_C) - 1)

_STORED_SHARE, _STORED_HOURS = 0.7, 3.0
_FAIRNESS = 0.25
_MOST_EXTRA_COMPLAINT = 0.3


def weights(complaint_share: Floats) -> Floats:
    """How much each person's complaint counts: more for those who have had the worst of it. The mean is 1."""
    return np.asarray(1 - _FAIRNESS + _FAIRNESS * complaint_share / complaint_share.mean())


def prices(thrift: float, heads: Floats, hours: float) -> Floats:
    """The complaints that a kelvin of heating or cooling must prevent for each desk, by round.

    `heads` is the building's expected head count by round. Much of what is spent stays in the fabric for some hours,
    so it is cheap while people are still to come, and dear as they leave.
    """
    fading = np.exp(-np.arange(len(heads)) * hours / _STORED_HOURS)
    to_come = np.convolve(heads[::-1], fading / fading.sum())[: len(heads)][::-1] / max(heads.max(), 1)
    return np.asarray(thrift / 100 * (1 - _STORED_SHARE * to_come))


def unbearable(complaints: Floats, heads: Floats) -> NDArray[np.bool_]:
    """By zone, the temperatures that no saving justifies, however few people there are in however large a room."""
    return np.asarray(complaints > (complaints.min(axis=1) + _MOST_EXTRA_COMPLAINT * heads)[:, None])


def worthwhile_band(
    complaints: Floats, price: Floats, barred: NDArray[np.bool_] | None = None
) -> tuple[Floats, Floats]:
    """The temperatures to heat up to and to cool down to, or ∓inf where neither is ever worth its price.

    `complaints` has TEMPS_C as its last axis, and `price` is the complaints that a kelvin must prevent.
    Going outward from the best temperature, each side ends where a kelvin first makes more difference than its price,
    or before a barred temperature. That holds wherever the room would float to, so it needs no model of the building.
    """
    rise, limit = complaints[..., 1:] - complaints[..., :-1], STEP_K * price[..., None]
    heat, cool = rise < -limit, rise > limit
    if barred is not None:
        heat, cool = heat | barred[..., :-1], cool | barred[..., 1:]
    is_colder = complaints.argmin(axis=-1)[..., None] > _STEPS
    heat, cool = heat & is_colder, cool & ~is_colder
    return np.where(heat, TEMPS_C[1:], -np.inf).max(axis=-1), np.where(cool, TEMPS_C[:-1], np.inf).min(axis=-1)


def in_good_time(heating_c: Floats, cooling_c: Floats, step_k: float) -> tuple[Floats, Floats]:
    """Bands by round and zone, tightened so that each later one can be reached at `step_k` a round."""
    ramp = step_k * np.arange(len(heating_c))[:, None]
    return (
        np.maximum.accumulate((heating_c - ramp)[::-1])[::-1] + ramp,
        np.minimum.accumulate((cooling_c + ramp)[::-1])[::-1] - ramp,
    )
