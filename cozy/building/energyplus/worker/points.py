"""Setting the engine's actuators, and gathering its outputs over the steps of a round."""

import ctypes
import re
from itertools import compress, count, repeat
from math import isnan
from operator import add, mul, ne
from pathlib import Path
from typing import Any

NO_SETPOINT = -999.0  # What the engine holds for a node that nothing manages.


class RefusedError(Exception):
    """The model lacks something that was asked for. The message has the cure."""


class Handles:
    def __init__(self, api: Any, state: int, first_meter: str) -> None:
        self.first_meter = first_meter
        self.exchange, self.library, self.state = api.exchange, api.api, state
        # The API's own functions, without the checks on their arguments that cost more than the call.
        unchecked = ctypes.PyDLL(api.api._name)
        self.variable, self.meter = unchecked.getVariableValue, unchecked.getMeterValue
        self.variable.restype = self.meter.restype = ctypes.c_double
        self.pointer = ctypes.c_void_p(state)
        self.pointers = repeat(self.pointer)

    def find(self, kind: str, address: tuple[str, ...], label: str) -> int:
        finder = "get_ems_global_handle" if kind == "global" else f"get_{kind}_handle"
        handle: int = getattr(self.exchange, finder)(self.state, *address)
        if kind == "meter" and address[0] == self.first_meter:
            return 0  # The engine's search mistakes that handle for a failure.
        if handle < 0 or (kind == "global" and handle == 0):
            raise RefusedError(
                f"the engine has no {kind} '{', '.join(address)}' for {label}. "
                "Correct the name in the model, or map another variable."
            )
        return handle


class Actuators:
    """Besides the engine's plain actuators there are four kinds.

    A "global" is one of the model's EMS variables, and a "setting" one that only cozy writes. A "share" is a fraction
    of another schedule. A "node" is a node's setpoint.
    """

    def __init__(self, handles: Handles, actuators: list[Any], unmanaged: set[str] | None) -> None:
        """`unmanaged` are the nodes that need a setpoint from an actuator. None means that any may."""
        self._engine = handles
        self._handles: list[int] = []
        self._globals: dict[int, float] = {}  # Their start values.
        self._settings: dict[int, float] = {}
        self._sources: dict[int, int] = {}
        self.nodes: dict[int, NodeSetpoint] = {}
        for index, (kind, address, label, start) in enumerate(actuators):
            if kind == "node":
                self.nodes[index] = NodeSetpoint(handles, address, label, unmanaged is None or address[2] in unmanaged)
                kind, address = "actuator", address[:3]
            elif kind == "share":
                self._sources[index] = handles.find("variable", ("Schedule Value", address[-1]), label)
                kind, address = "actuator", address[:-1]
            elif kind == "global":
                self._globals[index] = start
            elif kind == "setting":
                self._settings[index], kind = start, "global"
            self._handles.append(handles.find(kind, address, label))
        self._held: list[float | None] = [None] * len(actuators)
        self.shares: dict[int, float] = {}

    def set(self, numbers: list[float]) -> None:
        """NaN hands an input back to the model."""
        engine, values = self._engine, [None if isnan(number) else number for number in numbers]
        for index in compress(count(), map(ne, values, self._held)):
            if index in self._globals:
                continue
            value = values[index]
            if index in self._settings:
                value = self._settings[index] if value is None else value
                engine.library.setEMSGlobalVariableValue(engine.state, self._handles[index], value)
            elif value is None:
                engine.library.resetActuator(engine.state, self._handles[index])
                self.shares.pop(index, None)
            elif index in self._sources:
                self.shares[index] = value
            else:
                engine.library.setActuatorValue(engine.state, self._handles[index], value)
        self._held = values
        for index, start in self._globals.items():  # The model's own programs may have changed these.
            value = values[index]
            engine.exchange.set_ems_global_value(engine.state, self._handles[index], start if value is None else value)

    def before_step(self) -> None:
        """A schedule's value for a step is known only as that step begins."""
        engine = self._engine
        for index, share in self.shares.items():
            scheduled = engine.variable(engine.pointer, self._sources[index])
            engine.library.setActuatorValue(engine.state, self._handles[index], share * scheduled)

    def after_setpoint_managers(self) -> None:
        """The model's setpoint managers have just written over every node's setpoint, as they do in each sub-step."""
        for index, node in self.nodes.items():
            node.set(self._handles[index], self._held[index])


class NodeSetpoint:
    """A node's setpoint, and those that the model's mixed-air managers derive from it."""

    def __init__(self, handles: Handles, address: tuple[str, ...], label: str, is_needed: bool) -> None:
        component, control, node, variable, *followers = address
        self._engine, self._node, self._label, self._is_needed = handles, node, label, is_needed
        self._reported = handles.find("variable", (variable, node), label) if variable else None
        self._followers = [
            (
                handles.find("actuator", (component, control, follower), label),
                handles.find("variable", (variable, follower), label),
            )
            for follower in followers
        ]

    def set(self, actuator: int, value: float | None) -> None:
        engine = self._engine
        own = 0.0 if self._reported is None else engine.variable(engine.pointer, self._reported)
        if value is None:
            if self._is_needed and own == NO_SETPOINT:
                raise RefusedError(
                    f"the model has no setpoint of its own for the node '{self._node}'. "
                    f"Use a controller that sets {self._label} from the first round on."
                )
            return
        for follower, reported in self._followers:
            moved = engine.variable(engine.pointer, reported) + value - own
            engine.library.setActuatorValue(engine.state, follower, moved)
        engine.library.setActuatorValue(engine.state, actuator, value)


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
