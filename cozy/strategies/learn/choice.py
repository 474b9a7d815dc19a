"""From expected complaints to a band."""

import numpy as np

from cozy.strategies.learn.beliefs import Floats

STEP_K = 0.25
TEMPS_C = np.arange(12, 34, STEP_K)
_BETWEEN_C = TEMPS_C[:-1] + STEP_K / 2

_STORED_SHARE, _STORED_HOURS = 0.7, 3.0
_FAIRNESS = 0.25


def weights(complaint_share: Floats) -> Floats:
    """How much each person's complaint counts: more for those who have had the worst of it. The mean is 1."""
    return np.asarray(1 - _FAIRNESS + _FAIRNESS * complaint_share / complaint_share.mean())


def prices(thrift: float, size: Floats, heads: Floats, hours: float) -> Floats:
    """The complaints that a kelvin of heating or cooling must prevent, by round and zone.

    `heads` is the building's expected head count by round. Much of what is spent stays in the fabric for some hours,
    so it is cheap while people are still to come, and dear as they leave.
    """
    fading = np.exp(-np.arange(len(heads)) * hours / _STORED_HOURS)
    to_come = np.convolve(heads[::-1], fading / fading.sum())[: len(heads)][::-1] / max(heads.max(), 1)
    return thrift / 100 * np.outer(1 - _STORED_SHARE * to_come, size)


def worthwhile_band(complaints: Floats, price: Floats) -> tuple[Floats, Floats]:
    """The temperatures to heat up to and to cool down to, or ∓inf where neither is ever worth its price.

    `complaints` has TEMPS_C as its last axis, and `price` is the complaints that a kelvin must prevent.
    Going outward from the best temperature, each side ends where a kelvin first makes more difference than its price.
    That is the best setpoint wherever the room would float to, so no model of the building is needed.
    """
    rise = np.diff(complaints) / STEP_K
    is_colder = np.arange(len(_BETWEEN_C)) < complaints.argmin(axis=-1)[..., None]
    heat = is_colder & (rise < -price[..., None])
    cool = ~is_colder & (rise > price[..., None])
    return np.where(heat, TEMPS_C[1:], -np.inf).max(axis=-1), np.where(cool, TEMPS_C[:-1], np.inf).min(axis=-1)


def in_good_time(heating_c: Floats, cooling_c: Floats, step_k: float) -> tuple[Floats, Floats]:
    """Bands by round and zone, tightened so that each later one can be reached at `step_k` a round."""
    ramp = step_k * np.arange(len(heating_c))[:, None]
    return (
        np.maximum.accumulate((heating_c - ramp)[::-1])[::-1] + ramp,
        np.minimum.accumulate((cooling_c + ramp)[::-1])[::-1] - ramp,
    )
