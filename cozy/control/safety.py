"""The safety limits. Every band, lighting level and actuator value passes them on its way to the building."""

import math

from cozy.control.contract import Band
from cozy.scenario.settings import Envelope


def widest(envelope: Envelope) -> Band:
    """The band that asks least of the plant: as good as off."""
    return Band(envelope.heating_c[0], envelope.cooling_c[1])


def enforce(envelope: Envelope, wanted: Band, previous: Band | None, hours: float) -> tuple[Band, list[str]]:
    """The allowed band nearest to `wanted`, `hours` after the allowed band `previous`, and the rules that fired."""
    fired = []
    heating, cooling = wanted
    if not (math.isfinite(heating) and math.isfinite(cooling)):
        return previous or widest(envelope), ["not_finite"]

    (heating_low, heating_high), (cooling_low, cooling_high) = envelope.heating_c, envelope.cooling_c
    if not heating_low <= heating <= heating_high:
        heating = _clip(heating, heating_low, heating_high)
        fired.append("heating_limit")
    if not cooling_low <= cooling <= cooling_high:
        cooling = _clip(cooling, cooling_low, cooling_high)
        fired.append("cooling_limit")

    gap = envelope.min_gap_k
    if cooling - heating < gap:
        if cooling - heating < gap - _ROUNDING_K:
            fired.append("gap")
        heating = _clip((heating + cooling - gap) / 2, heating_low, min(heating_high, cooling_high - gap))
        cooling = _clip(heating + gap, cooling_low, cooling_high)

    if previous:
        # Both bands keep the limits and the gap, so moving each setpoint by at most the same step keeps them too.
        step = envelope.max_rate_k_per_h * hours
        excess = max(abs(heating - previous.heating_c), abs(cooling - previous.cooling_c)) - step
        if excess > 0:
            heating = _clip(heating, previous.heating_c - step, previous.heating_c + step)
            cooling = _clip(cooling, previous.cooling_c - step, previous.cooling_c + step)
            if excess > _ROUNDING_K:
                fired.append("rate")
    return Band(heating, cooling), fired


def enforce_lighting(envelope: Envelope, wanted: float, previous: float) -> tuple[float, list[str]]:
    """The allowed lighting level nearest to `wanted`, and the rule that fired."""
    if not math.isfinite(wanted):
        return previous, ["not_finite"]
    level = _clip(wanted, envelope.min_lighting, 1.0)
    return level, [] if level == wanted else ["lighting_limit"]


def enforce_range(limits: tuple[float, float], wanted: float | None) -> tuple[float, list[str]]:
    """The allowed value of an actuator nearest to `wanted`, and the rule that fired. NaN leaves it to the model."""
    if wanted is None:
        return math.nan, []
    if not math.isfinite(wanted):
        return math.nan, ["not_finite"]
    value = _clip(wanted, *limits)
    return value, [] if value == wanted else ["actuator_limit"]


_ROUNDING_K = 1e-9  # Corrections this small are rounding errors. They are made but not counted.


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
