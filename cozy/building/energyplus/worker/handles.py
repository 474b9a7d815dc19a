"""Finding the engine's handle for a name, and reading through it quickly."""

import ctypes
from itertools import repeat
from typing import Any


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
