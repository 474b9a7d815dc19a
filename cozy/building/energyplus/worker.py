"""The child process that holds one EnergyPlus run. `engine.py` is its other half.

It is run as a script and imports nothing from cozy or NumPy, so it starts fast and stays single-threaded. The engine
calls back after each step; at the end of a round the callback takes the next inputs, blocking until they come.
Messages are pickles on standard input and output:

    in   job                     out  ("ready", catalogue)
    in   (actuators, sensors)    out  ("values", [readings], engine seconds, severe errors), or ("refused", why)
    in   inputs for some rounds  out  ("values", readings for each, ...), and so on

("failed", why) may come at any time.
"""

import ctypes
import os
import pickle
import re
import shutil
import sys
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from time import perf_counter
from typing import Any, NoReturn

WEATHER_RUN_PERIOD = 3
SEVERE, MOST_SEVERE = 3, 3
INTERNAL_VARIABLES = {"People Count Design Level", "Zone Floor Area", "Zone Multiplier", "Zone List Multiplier"}


class Worker:
    def __init__(self, api: Any) -> None:
        self.inbox, self.outbox = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Whatever the engine prints must stay out of the messages.
        self.api, self.exchange, self.state = api, api.exchange, api.state_manager.new_state()
        self.folder = Path.cwd()
        self.job = self.receive()
        self.step, self.is_last = 0, self.job["steps_per_round"] == 1  # The coming step, and whether it ends a round.
        self.severe: list[str] = []
        self.coming: deque[list[float | None]] = deque()
        self.gone: list[list[float]] = []
        self.engine_s, self.resumed = 0.0, perf_counter()

    def run(self) -> NoReturn:
        runtime, state = self.api.runtime, self.state
        for name, key in self.job["variables"]:
            self.exchange.request_variable(state, name, key)
        self.api.functional.callback_error(state, self.on_message)
        runtime.set_console_output_status(state, False)
        runtime.callback_after_new_environment_warmup_complete(state, self.guarded(self.after_warm_up))
        self.resumed = perf_counter()
        runtime.run_energyplus(state, ["-d", ".", "-w", "weather.epw", "model.idf"])
        self.leave("failed", "")

    def guarded(self, callback: Callable[[], None]) -> Callable[[Any], None]:
        """Keep a callback's time out of the engine's, and its exceptions from being swallowed."""

        def call(_: Any) -> None:
            self.engine_s += perf_counter() - self.resumed
            try:
                callback()
            except BaseException:
                self.leave("failed", traceback.format_exc())
            self.resumed = perf_counter()

        return call

    def on_message(self, level: int, message: bytes) -> None:
        """The engine goes on after some severe errors, with results that may be wrong."""
        if level == SEVERE and len(self.severe) < MOST_SEVERE:
            self.severe.append(message.decode("utf-8", "replace").strip()[:200])

    def after_warm_up(self) -> None:
        """Once sizing and warm-up are over, agree on the connections and take the first inputs."""
        exchange, state = self.exchange, self.state
        if exchange.kind_of_sim(state) != WEATHER_RUN_PERIOD:
            return
        self.api.runtime.callback_end_zone_timestep_after_zone_reporting(state, self.guarded(self.after_step))
        self.send("ready", self.catalogue())
        self.connect(*self.receive())
        read = self.api.api.getVariableValue
        self.trade([0.0 if gather == "energy" else read(state, handle) for handle, gather in self.sensors])

    def after_sub_step(self) -> None:
        """HVAC variables change within a step, so they are gathered over its sub-steps."""
        if wanted := self.by_sub_step[self.is_last]:
            read, state, totals = self.api.api.getVariableValue, self.state, self.totals
            share = self.api.api.systemTimeStep(state) * 60 / self.job["step_minutes"]
            for index, handle, scale, averaged in wanted:
                totals[index] += read(state, handle) * scale * (share if averaged else 1)

    def after_step(self) -> None:
        state, totals, last = self.state, self.totals, self.is_last
        for index, read, handle, scale in self.by_step[last]:
            totals[index] += read(state, handle) * scale
        day, step_of_day = divmod(self.step, 1440 // self.job["step_minutes"])
        if step_of_day == 0:
            self.check_date(day)
        self.step += 1
        self.is_last = (self.step + 1) % self.job["steps_per_round"] == 0
        if last:
            self.trade(totals)

    def trade(self, readings: list[float]) -> None:
        """Give up a round's readings for the next round's inputs, which act from the very next step."""
        self.gone.append(readings)
        if not self.coming:
            self.send("values", self.gone, self.engine_s, self.severe)
            self.gone, self.coming = [], deque(self.receive())
        self.totals = [0.0] * len(readings)
        library, state = self.api.api, self.state
        for (kind, handle, start), value in zip(self.actuators, self.coming.popleft(), strict=True):
            if kind == "global":
                self.exchange.set_ems_global_value(state, handle, start if value is None else value)
            elif value is None:
                library.resetActuator(state, handle)
            else:
                library.setActuatorValue(state, handle, value)

    def check_date(self, day: int) -> None:
        """The engine can slip a day around leap years and still report success."""
        exchange, state, date = self.exchange, self.state, self.job["start"] + timedelta(days=day)
        found = (exchange.month(state), exchange.day_of_month(state), exchange.day_of_week(state))
        if found != (date.month, date.day, date.isoweekday() % 7 + 1):
            self.leave("failed", f"On {date:%A %Y-%m-%d} its calendar shows month, day and weekday {found}.")

    def catalogue(self) -> dict[str, Any]:
        exchange, state = self.exchange, self.state
        catalogue: dict[str, Any] = {name: {} for name in INTERNAL_VARIABLES} | {"meters": []}
        for point in exchange.get_api_data(state):
            if point.what == "OutputMeter":
                catalogue["meters"].append(point.key or point.type or point.name)
            elif point.what == "InternalVariable":  # Versions differ on which attribute holds what.
                name, key = point.name, point.key or point.type
                if name in INTERNAL_VARIABLES:
                    handle = exchange.get_internal_variable_handle(state, name, key)
                    catalogue[name][key] = exchange.get_internal_variable_value(state, handle)
        return catalogue

    def connect(self, actuators: list[Any], sensors: list[Any]) -> None:
        exchange, library, steps = self.exchange, self.api.api, self.job["steps_per_round"]
        finders = {
            "actuator": exchange.get_actuator_handle,
            "global": lambda *address: exchange.get_ems_global_handle(*address),  # Older engines lack it.
            "variable": exchange.get_variable_handle,
            "meter": exchange.get_meter_handle,
        }

        def find(kind: str, address: tuple[str, ...], label: str) -> int:
            handle: int = finders[kind](self.state, *address)
            if handle < 0 or (kind == "global" and handle == 0):
                self.leave("refused", f"the engine has no {kind} '{', '.join(address)}' for {label}")
            return handle

        self.actuators = [(kind, find(kind, address, label), start) for kind, address, label, start in actuators]
        self.sensors = [(find(kind, address, label), gather) for kind, address, label, gather in sensors]

        # What to add up in a round's earlier steps (False) and in its last (True).
        self.by_step: dict[bool, list[Any]] = {False: [], True: []}
        self.by_sub_step: dict[bool, list[Any]] = {False: [], True: []}
        dictionary = variable_dictionary()
        for index, ((kind, address, label, gather), (handle, _)) in enumerate(zip(sensors, self.sensors)):
            level, averaged, unit = ("Zone", False, "J") if kind == "meter" else dictionary[address[0].lower()]
            scale = 1 / steps if gather == "mean" else 1
            if gather == "energy" and (averaged, unit) == (True, "W"):
                scale = self.job["step_minutes"] * 60
            elif gather == "energy" and (averaged, unit) != (False, "J"):
                self.leave("refused", f"{label} is in [{unit}], but energy must be in J or W")
            for last in (True,) if gather in ("last", "end") else (False, True):
                if level == "HVAC" and gather != "end":
                    self.by_sub_step[last].append((index, handle, scale, averaged))
                else:
                    read = library.getMeterValue if kind == "meter" else library.getVariableValue
                    self.by_step[last].append((index, read, handle, scale))
        if self.by_sub_step[True]:
            self.api.runtime.callback_end_system_timestep_after_hvac_reporting(
                self.state, self.guarded(self.after_sub_step)
            )

    def send(self, *message: Any) -> None:
        try:
            pickle.dump(message, self.outbox)
            self.outbox.flush()
        except OSError:
            self.orphaned()

    def receive(self) -> Any:
        try:
            return pickle.load(self.inbox)
        except EOFError:
            self.orphaned()

    def leave(self, *message: Any) -> NoReturn:
        self.send(*message)
        os._exit(1)

    def orphaned(self) -> NoReturn:
        """The parent was killed before it could tidy up."""
        with suppress(OSError):
            os.chdir(self.folder.parent)
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(1)


def variable_dictionary() -> dict[str, tuple[str, bool, str]]:
    """For each variable: whether it is reported by zone step or HVAC sub-step, whether it is averaged, and its unit."""
    text = Path("eplusout.rdd").read_text(encoding="utf-8", errors="replace")
    rows = re.findall(r"^(Zone|HVAC),(Average|Sum),(.*) \[(.*)\]$", text, flags=re.MULTILINE)
    return {name.lower(): (level, kind == "Average", unit) for level, kind, name, unit in rows}


def main(command: str, engine_folder: str) -> None:
    sys.path.insert(0, engine_folder)
    from pyenergyplus.api import EnergyPlusAPI

    api = EnergyPlusAPI()
    if command == "version":
        api.api.energyPlusVersion.restype = ctypes.c_char_p
        print(api.api.energyPlusVersion().decode())
    else:
        Worker(api).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
