"""A mixed-integer linear program whose variables come in named blocks, solved by HiGHS."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass
class Block:
    """Each field has an entry for every variable."""

    low: Floats
    high: Floats
    cost: Floats
    is_whole: bool


class Program:
    def __init__(self) -> None:
        self.blocks: dict[str, Block] = {}
        self._constraints: list[tuple[dict[str, Floats], ArrayLike, ArrayLike]] = []

    def add(self, name: str, high: ArrayLike, *, is_whole: bool = False) -> Block:
        """Variables from 0 to each of `high`, which cost nothing so far."""
        highs = np.array(high, dtype=float)
        self.blocks[name] = block = Block(np.zeros(len(highs)), highs, np.zeros(len(highs)), is_whole)
        return block

    def require(self, terms: Mapping[str, ArrayLike], low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> None:
        """The sum of each block's matrix times its variables must lie from `low` to `high`."""
        self._constraints.append(({name: np.atleast_2d(rows).astype(float) for name, rows in terms.items()}, low, high))

    def solve(self) -> dict[str, Floats] | None:
        """The values of least cost, by block. None if there are none that meet every requirement."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        blocks, sizes = self.blocks.values(), {name: len(block.high) for name, block in self.blocks.items()}
        constraints = []
        for terms, least, most in self._constraints:
            rows = len(next(iter(terms.values())))
            matrix = np.hstack([terms.get(name, np.zeros((rows, size))) for name, size in sizes.items()])
            constraints.append(LinearConstraint(matrix, least, most))
        low, high, cost = np.hstack([[block.low, block.high, block.cost] for block in blocks])
        found = milp(
            cost,
            constraints=constraints,
            integrality=np.repeat([block.is_whole for block in blocks], list(sizes.values())),
            bounds=Bounds(low, high),
            options={"mip_rel_gap": 0},
        )
        return None if found.x is None else dict(zip(sizes, np.split(found.x, np.cumsum(list(sizes.values())))))
