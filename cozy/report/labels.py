"""Placing points' labels so that they cover neither each other nor a point."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_POINT_PT, _GAP_PT, _GRID_PT = 7.0, 1.5, 3.0


def place_labels(
    points: Floats, sizes: Sequence[tuple[float, float]], frame: tuple[float, float], lines: Floats
) -> Floats:
    """Each label's centre: the free place nearest its point. Lengths are in points from the frame's lower left.

    `lines` are samples along what is drawn. A label avoids them where that costs little.
    """
    x, y = (grid.ravel() for grid in np.meshgrid(*(np.arange(0, length, _GRID_PT) for length in frame)))
    taken = [(px, py, _POINT_PT, _POINT_PT) for px, py in points]
    centres = []
    for index, (own, (width, height)) in enumerate(zip(points, sizes, strict=True)):
        half_x, half_y = width / 2 + _GAP_PT, height / 2 + _GAP_PT

        reach = np.hypot(np.maximum(abs(x - points[:, :1]) - half_x, 0), np.maximum(abs(y - points[:, 1:]) - half_y, 0))
        cost = reach[index] + 0.12 * np.hypot(0.3 * (x - own[0]), y - own[1])
        cost += 6 * (reach < reach[index] + 3).sum(
            axis=0
        )  # As near to another point, it could be taken for that one's.
        cost += 40 * (reach < reach[index] - 0.5).any(axis=0)
        cost += 12 * ((abs(x - lines[:, :1]) < half_x) & (abs(y - lines[:, 1:]) < half_y)).any(axis=0)
        cost += 1e6 * ((x < half_x) | (x > frame[0] - half_x) | (y < half_y) | (y > frame[1] - half_y))
        for tx, ty, reach_x, reach_y in taken:
            cost += 1e4 * ((abs(x - tx) < half_x + reach_x) & (abs(y - ty) < half_y + reach_y))
        best = int(cost.argmin())
        taken.append((x[best], y[best], half_x, half_y))
        centres.append((x[best], y[best]))
    return np.array(centres)
