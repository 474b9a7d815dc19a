"""Gathering the engine's outputs over the steps of a round. It happens 35,000 times a year, so `map` does the loops."""

import re
from operator import add, mul
from pathlib import Path
from typing import Any

from .handles import Handles, RefusedError


class Sensors:
    def __init__(self, handles: Handles, sensors: list[Any], steps_per_round: int, step_minutes: int) -> None:
        self._engine, self._steps, self._step_minutes = handles, steps_per_round, step_minutes
        self._found = [(handles.find(kind, address, label), gather) for kind, address, label, gather in sensors]

        # Sort them by when they are read.
        dictionary = {name.lower(): facts for name, facts in variable_dictionary().items()}
        by_step: list[Any] = []
        meters: list[Any] = []
        by_sub_step, at_end = [], []
        for index, ((kind, address, label, gather), (handle, _)) in enumerate(zip(sensors, self._found)):
            level, averaged, unit = ("Zone", False, "J") if kind == "meter" else dictionary[address[0].lower()]
            scale = 1 / steps_per_round if gather == "mean" else 1.0
            if gather == "energy" and (averaged, unit) == (True, "W"):
                scale = step_minutes * 60.0
            elif gather == "energy" and (averaged, unit) != (False, "J"):
                raise RefusedError(f"{label} is in [{unit}], but energy must be in J or W. Map another variable.")
            if level == "HVAC" and gather != "end":
                by_sub_step.append((index, scale, (handle, averaged, gather != "last")))
            elif gather in ("last", "end"):
                at_end.append((index, handle))
            else:
                (meters if kind == "meter" else by_step).append((index, scale, handle))
        self._by_step, self._meters = [each[2] for each in by_step], [each[2] for each in meters]
        self.by_sub_step = [each[2] for each in by_sub_step]
        self._at_end = [handle for _, handle in at_end if handle not in self._by_step]

        # Find where each lands in the row that `after_step` builds.
        summed = [*by_step, *meters, *by_sub_step]
        self._scales = [scale for _, scale, _ in summed]
        places = {index: place for place, (index, _, _) in enumerate(summed)}
        latest = {handle: place for place, handle in enumerate([*self._by_step, *[-1] * len(meters), *self._at_end])}
        places |= {index: len(summed) + latest[handle] for index, handle in at_end}
        self._places = [places[index] for index in range(len(sensors))]

        self._steps_left = steps_per_round
        self._totals: list[float] = []
        self._sub_totals = [0.0] * len(by_sub_step)

    def first(self) -> list[float]:
        """Before any step."""
        read, state = self._engine.variable, self._engine.pointer
        return [0.0 if gather in ("energy", "sum") else read(state, handle) for handle, gather in self._found]

    def after_sub_step(self) -> None:
        """HVAC variables change within a step, so they are gathered over its sub-steps."""
        engine, totals = self._engine, self._sub_totals
        share = engine.library.systemTimeStep(engine.state) * 60 / self._step_minutes
        for index, (handle, averaged, whole_round) in enumerate(self.by_sub_step):
            if whole_round or self._steps_left == 1:
                totals[index] += engine.variable(engine.pointer, handle) * (share if averaged else 1)

    def after_step(self) -> list[float] | None:
        """The round's readings, if this was its last step."""
        engine = self._engine
        now = [*map(engine.variable, engine.pointers, self._by_step), *map(engine.meter, engine.pointers, self._meters)]
        totals = list(map(add, self._totals, now)) if self._totals else now
        self._steps_left -= 1
        if self._steps_left:
            self._totals = totals
            return None
        row = [
            *map(mul, totals + self._sub_totals, self._scales),
            *now,
            *map(engine.variable, engine.pointers, self._at_end),
        ]
        self._steps_left, self._totals, self._sub_totals = self._steps, [], [0.0] * len(self.by_sub_step)
        return list(map(row.__getitem__, self._places))


def variable_dictionary() -> dict[str, tuple[str, bool, str]]:
    """For each variable: whether it is reported by zone step or HVAC sub-step, whether it is averaged, and its unit."""
    text = Path("eplusout.rdd").read_text(encoding="utf-8", errors="replace")
    rows = re.findall(r"^(Zone|HVAC),(Average|Sum),(.*) \[(.*)\]$", text, flags=re.MULTILINE)
    return {name: (level, kind == "Average", unit) for level, kind, name, unit in rows}
