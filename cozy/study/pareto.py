"""Energy against dissatisfaction: the front, and where each strategy stands to the line that fixed bands draw."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from statistics import fmean

from cozy.study.comparison import Case, Row
from cozy.study.statistics import Estimate, mean_of

COMFORT, ENERGY = "dissatisfied_pct", "hvac_kwh"

Point = tuple[float, float]
"""Dissatisfaction and energy."""


class Side(Enum):
    BEYOND = "beyond the line"
    BEHIND = "behind the line"
    ON = "on the line"
    MORE_COMFORT = "off its end: more comfort than any width, for more energy"
    LESS_ENERGY = "off its end: less energy than any width, for less comfort"
    UNKNOWN = "no seed in common with the line"


@dataclass(frozen=True)
class Standing:
    side: Side
    seeds: int
    gap_kwh: Estimate | None = None  # Energy less the line's at the same dissatisfaction.

    def __str__(self) -> str:
        if self.side not in (Side.BEYOND, Side.BEHIND) or (self.gap_kwh and self.gap_kwh.excludes_zero):
            return self.side.value
        tested = self.gap_kwh and self.gap_kwh.low is not None
        return f"{self.side.value}, {'but within noise' if tested else 'with no interval'}"


def point_of(row: Row, seeds: Sequence[int] | None = None) -> Point | None:
    comfort, energy = row.values(COMFORT, seeds), row.values(ENERGY, seeds)
    return (fmean(comfort), fmean(energy)) if comfort and energy else None


def front(points: Sequence[Point]) -> list[bool]:
    """Whether no other point is as good on both counts, and better on one."""
    return [not any(other != one and other[0] <= one[0] and other[1] <= one[1] for other in points) for one in points]


def fixed_bands(case: Case) -> dict[float, Row]:
    """`const` by band width, at the centre that has most widths. It is empty unless that makes a line."""
    settings = case.manifest["settings"]
    control = settings.get("control", {}) | settings.get("per_strategy", {}).get("const", {}).get("control", {})
    by_centre: dict[float, dict[float, Row]] = defaultdict(dict)
    for row in case.rows:
        name, *pairs = row.first["strategy"].split("@")
        if name != "const" or row.first["manifest"]["strategy"].get("sha256") or not point_of(row):
            continue  # A hash marks a user's own function of that name.
        own = dict(pair.partition("=")[::2] for pair in pairs)
        try:
            centre, width = float(own.get("centre", control["centre_c"])), float(own.get("width", control["width_k"]))
        except (KeyError, ValueError):
            continue
        by_centre[centre].setdefault(width, row)
    widths: Mapping[float, Row] = max(by_centre.values(), key=len, default={})
    return dict(sorted(widths.items())) if len(widths) > 1 else {}


def standing(row: Row, bands: Sequence[Row]) -> Standing:
    """Judge a strategy against the line through the fixed bands that no other width beats, on the seeds of all."""
    seeds = row.shared_seeds(*bands)
    if not (point := point_of(row, seeds)):
        return Standing(Side.UNKNOWN, 0)
    by_point = {place: band for band in bands if (place := point_of(band, seeds))}
    line = sorted(place for place, kept in zip(by_point, front(list(by_point))) if kept)
    if point in line:
        return Standing(Side.ON, len(seeds))

    for left, right in pairwise(line):
        if left[0] <= point[0] <= right[0]:
            share = (point[0] - left[0]) / (right[0] - left[0])
            slope = (right[1] - left[1]) / (right[0] - left[0])
            # Each seed's gap, linearised at the means (the delta method), so that noise in comfort counts too.
            ours, lefts, rights = (_levels(one, seeds, slope) for one in (row, by_point[left], by_point[right]))
            gap = mean_of([level - (1 - share) * a - share * b for level, a, b in zip(ours, lefts, rights)])
            return Standing(Side.BEYOND if gap.value < 0 else Side.BEHIND, len(seeds), gap)

    if point[0] <= line[0][0] and point[1] <= line[0][1]:
        return Standing(Side.BEYOND, len(seeds))
    if point[0] >= line[-1][0] and point[1] >= line[-1][1]:
        return Standing(Side.BEHIND, len(seeds))
    return Standing(Side.MORE_COMFORT if point[0] < line[0][0] else Side.LESS_ENERGY, len(seeds))


def _levels(row: Row, seeds: Sequence[int], slope: float) -> list[float]:
    return [kwh - slope * pct for pct, kwh in zip(row.values(COMFORT, seeds), row.values(ENERGY, seeds))]
