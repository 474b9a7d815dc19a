"""Random numbers that are a pure function of seed, purpose, person and calendar minute.

There is no stream to advance, so nothing that a strategy does, and no change of period or of who else is in the
building, can alter a person's draws. The mixer is SplitMix64's finaliser (Steele, Lea and Flood, 2014).
"""

import hashlib
import random
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.random import mtrand
from numpy.typing import ArrayLike, NDArray


class Draws:
    """Draws for a list of people. The last axis of each result is the person; any before it follow `minutes`."""

    def __init__(self, seed: int, people: Sequence[str]) -> None:
        self._keys = np.array([_hash(f"{seed}/{person}") for person in people], dtype=np.uint64)

    def uniform(self, purpose: str, minutes: ArrayLike = 0) -> NDArray[np.float64]:
        """Uniform on the open interval (0, 1)."""
        moments = np.asarray(minutes, dtype=np.uint64)[..., None] * np.uint64(0x9E3779B97F4A7C15)
        bits = _mix(_mix(self._keys ^ np.uint64(_hash(purpose))) + moments)
        return ((bits >> np.uint64(12)).astype(np.float64) + 0.5) / 2.0**52

    def normal(self, purpose: str, minutes: ArrayLike = 0) -> NDArray[np.float64]:
        """Standard normal, by the Box-Muller transform."""
        radius = np.sqrt(-2 * np.log(self.uniform(f"{purpose}/radius", minutes)))
        return np.asarray(radius * np.cos(2 * np.pi * self.uniform(f"{purpose}/angle", minutes)))


class GlobalGenerators:
    """A seeded state of `random` and of NumPy's global generator, for a user's code to draw from.

    Inside a `with` block both generators are in this state. Leaving it gives them back the state that they had, and
    the next block goes on where this one stopped. `copy.copy` gives an independent copy.

    Without a `purpose`, the first block starts as `random.seed(seed)` and `numpy.random.seed(seed)` would.
    """

    def __init__(self, seed: int, purpose: str = "") -> None:
        if purpose or seed >= 2**32:  # NumPy takes no larger seed.
            seed = _hash(f"{seed}/{purpose}") % 2**32
        self._python = random.Random(seed).getstate()
        self._numpy: tuple[Any, Any] = np.random.MT19937(), np.random.RandomState(seed).get_state(legacy=False)

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *exception: object) -> None:
        self._swap()

    def _swap(self) -> None:
        python_state = random.getstate()
        numpy_state = mtrand.get_bit_generator(), np.random.get_state(legacy=False)
        random.setstate(self._python)
        mtrand.set_bit_generator(self._numpy[0])  # A program may have put in one of another kind.
        np.random.set_state(self._numpy[1])
        self._python, self._numpy = python_state, numpy_state


def minutes_of(day: date, round_minutes: int) -> NDArray[np.int64]:
    """The calendar minute at which each of a day's rounds starts."""
    return day.toordinal() * 1440 + np.arange(0, 1440, round_minutes, dtype=np.int64)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
