"""Setting the engine's inputs. An actuator keeps its value, so only changes are passed on."""

from itertools import compress, count
from math import isnan
from operator import ne
from typing import Any

from .handles import Handles, RefusedError

NO_SETPOINT = -999.0  # What the engine holds for a node that nothing manages.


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
