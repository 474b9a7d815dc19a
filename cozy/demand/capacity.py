"""Capacity reports: what a home expects to deliver if it accepts, from the most similar of its earlier events."""

from collections.abc import Sequence
from math import exp
from statistics import fmean, median
from typing import NamedTuple

from cozy.demand.events import Event
from cozy.home.devices import ROUND_HOURS, Series
from cozy.home.plans import Trace

NEIGHBOURS = 5
_SCALING = (0.8, 1.25)
_ACCURATE = (0.8, 1.2)
_MATCHED_DAYS, _RECENT_DAYS = 3, 30
_LIKE_WEATHER_K = 3.0


class Outlook(NamedTuple):
    """What is known of an event when its day begins."""

    event: Event
    baseline_kwh: float  # A forecast, like the next.
    outdoor_c: float  # The day's mean.

    @property
    def hours(self) -> float:
        return (self.event.end - self.event.start).total_seconds() / 3600


class Precedent(NamedTuple):
    """An earlier event whose plan was accepted."""

    outlook: Outlook
    delivered_kwh: float


class CapacityReport(NamedTuple):
    kwh: float | None  # None without a precedent.
    neighbours: tuple[str, ...]  # Their ids, the most similar first.


def outlook_of(event: Event, window: range, devices_kwh: float, outdoor_c: Series, earlier: Sequence[Trace]) -> Outlook:
    """The baseline is the devices' ordinary use, plus the heat pump's on recent ordinary days of like weather."""
    mean_c = fmean(outdoor_c)
    matched = sorted(earlier[-_RECENT_DAYS:], key=lambda day: abs(day.outdoor_c.mean() - mean_c))[:_MATCHED_DAYS]
    hvac_kwh = ROUND_HOURS * fmean(day.hvac_kw[window].sum() for day in matched)
    return Outlook(event, devices_kwh + hvac_kwh, mean_c)


def capacity_report(outlook: Outlook, pool: Sequence[Precedent]) -> CapacityReport:
    """The median of the neighbours' deliveries, each scaled to this event's length and baseline. `pool` is by date."""
    nearest = sorted(pool, key=lambda each: similarity(outlook, each.outlook))[::-1][:NEIGHBOURS]  # Ties: the latest.
    scaled_kw = []
    for then, delivered_kwh in nearest:
        ratio = (outlook.baseline_kwh / outlook.hours) / (then.baseline_kwh / then.hours) if then.baseline_kwh else 1.0
        scaled_kw.append(max(delivered_kwh, 0) / then.hours * min(max(ratio, _SCALING[0]), _SCALING[1]))
    kwh = median(scaled_kw) * outlook.hours if nearest else None
    return CapacityReport(kwh, tuple(each.outlook.event.id for each in nearest))


def similarity(one: Outlook, other: Outlook) -> float:
    """From 0 to 8. The weights are assumptions."""

    def ratio(first: float, second: float) -> float:
        return min(first, second) / max(first, second) if max(first, second) > 0 else 1.0

    apart_h = abs((one.event.start - other.event.start).total_seconds() / 3600) % 24
    return (
        3 * (1 - min(apart_h, 24 - apart_h) / 12)
        + 3 * ratio(one.baseline_kwh / one.hours, other.baseline_kwh / other.hours)
        + ratio(one.hours, other.hours)
        + 0.5 * exp(-(((one.outdoor_c - other.outdoor_c) / _LIKE_WEATHER_K) ** 2) / 2)
        + 0.5 * ((one.event.start.weekday() < 5) == (other.event.start.weekday() < 5))
    )


def is_accurate(reported_kwh: float | None, delivered_kwh: float) -> bool:
    return bool(reported_kwh and _ACCURATE[0] <= delivered_kwh / reported_kwh <= _ACCURATE[1])
