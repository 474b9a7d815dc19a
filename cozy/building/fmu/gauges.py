"""Turning an FMU output's raw samples into a round's value, and refusing values that betray a wrong unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from pathlib import Path
from typing import Literal, NoReturn

from cozy.base.errors import InputError
from cozy.building.fmu.units import Unit

PLAUSIBLE_C = (-70.0, 70.0)
_NOISE_W = 1.0  # A solver may leave an idle plant's power a little under zero.
_DAY_S = 86400


@dataclass(frozen=True)
class Measure:
    """How to read a variable. What is `assumed` was neither declared by the FMU nor stated by the user."""

    unit: Unit
    unit_name: str
    unit_assumed: bool = False
    energy_is: Literal["per_step", "cumulative", "assumed_per_step"] = "per_step"


class Gauge:
    """One sensor through one run."""

    def __init__(self, source: Path, name: str, measure: Measure | None, gather: str, step_s: int) -> None:
        self._source, self._name, self._measure, self._gather, self._step_s = source, name, measure, gather, step_s
        self._previous = 0.0
        self._rising_s, self._largest_rise_j, self._has_fallen = 0, 0.0, False

    def first(self, raw: float) -> float:
        self._previous = self._converted(raw)
        return 0.0 if self._gather == "energy" else self._previous

    def round(self, raw: Sequence[float]) -> float:
        values = [self._previous, *map(self._converted, raw)]
        self._previous = values[-1]
        if self._gather == "energy":
            return self._energy_j(values)
        if self._gather == "mean":
            return (sum(values) - (values[0] + values[-1]) / 2) / len(raw)
        return values[-1]

    def _converted(self, raw: float) -> float:
        if not (measure := self._measure) or not isfinite(raw):  # The wiring reports what is not finite.
            return raw
        value, quantity = measure.unit.to_cozy(raw), measure.unit.quantity
        if quantity == "temperature" and not PLAUSIBLE_C[0] <= value <= PLAUSIBLE_C[1]:
            self._refuse_unit(raw, measure, "K" if raw > 200 else "degF" if raw > PLAUSIBLE_C[1] else "degC")
        if quantity == "share" and not 0 <= value <= 150:  # Models of moist air can pass saturation.
            self._refuse_unit(raw, measure, "%")
        if quantity == "share" and measure.unit_assumed and 0 < value <= 1:
            self._refuse_unit(raw, measure, "1")
        return value

    def _energy_j(self, values: list[float]) -> float:
        assert self._measure
        rises = [after - before for before, after in pairwise(values)]
        if self._measure.unit.quantity == "power":
            # Power jumps when a setpoint does, so the sample from before a step says nothing about that step.
            by_step = [value * self._step_s for value in values[1:]]
        elif self._measure.energy_is == "cumulative":
            by_step = rises
        else:
            by_step = values[1:]
            if self._measure.energy_is == "assumed_per_step":
                self._watch_for_a_total(rises, values[-1])
        if min(by_step) < -_NOISE_W * self._step_s:
            cure = (
                'If it starts again in each step, set fmu.energy_outputs = "per_step".'
                if by_step is rises
                else "Map an output that is positive while the plant runs, for cooling too."
            )
            raise InputError(
                f"{self._source}: '{self._name}' gives {min(by_step):.4g} J for a step, "
                f"but purchased energy cannot be negative. {cure}"
            )
        return sum(by_step)

    def _watch_for_a_total(self, rises: list[float], value_j: float) -> None:
        self._has_fallen |= min(rises) < 0
        self._largest_rise_j = max(self._largest_rise_j, *rises)
        self._rising_s += len(rises) * self._step_s
        if not self._has_fallen and self._rising_s >= _DAY_S and value_j > 10 * self._largest_rise_j > 0:
            raise InputError(
                f"{self._source}: '{self._name}' has only ever risen, like a running total, but by its name it is "
                'the energy of one step. Say which: set fmu.energy_outputs to "cumulative" or "per_step".'
            )

    def _refuse_unit(self, raw: float, measure: Measure, likely: str) -> NoReturn:
        unit = f"{measure.unit_name}, as it declares no unit" if measure.unit_assumed else measure.unit_name
        cure = f'If its unit is wrong, give the right one in the scenario:\n[fmu.units]\n"{self._name}" = "{likely}"'
        raise InputError(
            f"{self._source}: '{self._name}' is {raw:g}, which is implausible in {unit}. "
            + (cure if likely != measure.unit_name else "Check the model and its start values.")
        )
