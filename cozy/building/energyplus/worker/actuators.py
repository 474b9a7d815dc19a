"""Setting the engine's inputs. An actuator keeps its value, so only changes are passed on."""

from itertools import compress, count
from operator import ne
from typing import Any

from .handles import Handles


class Actuators:
    """Besides the engine's own there are three kinds.

    A "global" is one of the model's EMS variables, and a "setting" one that only cozy writes. A "share" is a fraction
    of another schedule.
    """

    def __init__(self, handles: Handles, actuators: list[Any]) -> None:
        self._engine = handles
        self._handles: list[int] = []
        self._globals: dict[int, float] = {}  # Their start values.
        self._settings: dict[int, float] = {}
        self._sources: dict[int, int] = {}
        for index, (kind, address, label, start) in enumerate(actuators):
            if kind == "share":
                self._sources[index] = handles.find("variable", ("Schedule Value", address[-1]), label)
                kind, address = "actuator", address[:-1]
            elif kind == "global":
                self._globals[index] = start
            elif kind == "setting":
                self._settings[index], kind = start, "global"
            self._handles.append(handles.find(kind, address, label))
        self._held: list[float | None] = [None] * len(actuators)
        self.shares: dict[int, float] = {}

    def set(self, values: list[float | None]) -> None:
        """None hands an input back to the model."""
        engine = self._engine
        if values is not self._held:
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
