"""A plan for one household day. That day has 48 rounds of 30 minutes, and by default runs from 08:00 to 08:00."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

ROUND_MINUTES, ROUND_HOURS, ROUNDS = 30, 0.5, 48

Series = tuple[float, ...]
"""A value for each round of a household day."""


@dataclass(frozen=True)
class Plan:
    """Make one with `dataclasses.replace(request.ordinary, ...)`. Lists and arrays will do for the series."""

    heating_c: Series
    cooling_c: Series
    starts: Mapping[str, int]  # The round in which each chore starts.
    water_kw: Series  # Mean power, like the next. All zero in a home without the device.
    ev_kw: Series
    leeway_k: Series = ()  # How far `steer` may move each round's setpoints. The household judges the worse end.

    # These go in the audit record. The household never sees them.
    explanation: str = field(default="", compare=False)
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)  # What JSON can hold.
    fallback: bool = field(default=False, compare=False)  # A stand-in made it, as when a model's server failed.

    def blind(self) -> "Plan":
        """What would be done, in plain numbers, with nothing that could tell who proposes it."""
        series = (self.heating_c, self.cooling_c, self.water_kw, self.ev_kw, self.leeway_k)
        heating_c, cooling_c, water_kw, ev_kw, leeway_k = (tuple(map(float, each)) for each in series)
        starts = {name: int(self.starts[name]) for name in sorted(self.starts)}
        return Plan(heating_c, cooling_c, starts, water_kw, ev_kw, leeway_k if any(leeway_k) else ())
