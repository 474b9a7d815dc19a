"""Running the engine, and meeting the parent between its rounds."""

import os
import sys
import traceback
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from time import perf_counter
from typing import Any, NoReturn

from .actuators import Actuators
from .forking import fork, fork_into
from .handles import Handles, RefusedError
from .link import Link
from .sensors import Sensors

WEATHER_RUN_PERIOD = 3
SEVERE, MOST_SEVERE = 3, 3
INTERNAL_VARIABLES = {"People Count Design Level", "Zone Floor Area", "Zone Multiplier", "Zone List Multiplier"}


class Worker:
    def __init__(self, engine_folder: str) -> None:
        self.link, started = Link(), perf_counter()
        self.api = self.load(engine_folder)
        self.exchange, self.state = self.api.exchange, self.api.state_manager.new_state()
        self.engine_s = perf_counter() - started
        self.job = self.link.receive()
        self.step, self.steps_per_day = 0, 1440 // self.job["step_minutes"]  # The coming step.
        self.severe: list[str] = []
        self.coming: deque[list[float | None]] = deque()
        self.gone: list[list[float]] = []
        self.asked = self.has_shared = self.is_probe = False
        self.last_step = self.job["rounds"] * self.job["steps_per_round"]

    def load(self, folder: str) -> Any:
        sys.path.insert(0, folder)
        try:
            from pyenergyplus.api import EnergyPlusAPI

            return EnergyPlusAPI()
        except (ImportError, OSError, AttributeError) as error:
            self.link.receive()
            self.link.leave("failed", f"{folder} does not load: {error}. Set ENERGYPLUS_DIR to an engine that does.")

    def run(self) -> NoReturn:
        runtime, state = self.api.runtime, self.state
        for name, key in self.job["variables"]:
            self.exchange.request_variable(state, name, key)
        self.api.functional.callback_error(state, self.on_message)
        runtime.set_console_output_status(state, False)
        runtime.callback_after_new_environment_warmup_complete(state, self.guarded(self.after_warm_up))
        self.resumed = perf_counter()
        status = runtime.run_energyplus(state, ["-d", ".", "-w", "weather.epw", "model.idf"])
        if self.is_probe:
            os._exit(status)
        if status or self.step < self.last_step:
            self.link.leave("failed", "")
        self.link.send("values", self.gone, self.engine_s + perf_counter() - self.resumed, self.severe)
        self.link.receive()
        self.link.leave("failed", "Its period is over.")

    def guarded(self, callback: Callable[[], None]) -> Callable[[Any], None]:
        """Keep a callback's time out of the engine's, and its exceptions from being swallowed."""

        def call(_: Any) -> None:
            self.engine_s += perf_counter() - self.resumed
            try:
                callback()
            except RefusedError as error:
                self.link.leave("refused", str(error))
            except BaseException:
                self.link.leave("failed", traceback.format_exc())
            self.resumed = perf_counter()

        return call

    def on_message(self, level: int, message: bytes) -> None:
        """The engine goes on after some severe errors, with results that may be wrong."""
        if level == SEVERE and len(self.severe) < MOST_SEVERE:
            self.severe.append(message.decode("utf-8", "replace").strip()[:200])

    def after_warm_up(self) -> None:
        """Once sizing and warm-up are over, agree on the connections and take the first inputs."""
        runtime, state, job = self.api.runtime, self.state, self.job
        if self.exchange.kind_of_sim(state) != WEATHER_RUN_PERIOD:
            return
        self.link.send("ready", self.catalogue())
        (actuators, sensors), handles = self.link.receive(), Handles(self.api, state)
        self.actuators = Actuators(handles, actuators)
        self.sensors = Sensors(handles, sensors, job["steps_per_round"], job["step_minutes"])
        if self.ends_a_copy():
            return
        runtime.callback_end_zone_timestep_after_zone_reporting(state, self.guarded(self.after_step))
        if self.sensors.by_sub_step:
            runtime.callback_end_system_timestep_after_hvac_reporting(state, self.guarded(self.sensors.after_sub_step))
        self.trade(self.sensors.first())

    def ends_a_copy(self) -> bool:
        """The engine makes some checks only as a run ends, so a copy of it ends now. Returns True in the copy."""
        folder = self.link.folder / "probe"
        folder.mkdir()
        copy = fork_into(folder)
        if copy == 0:
            self.is_probe = True
            self.api.runtime.stop_simulation(self.state)
        elif copy and os.waitpid(copy, 0)[1]:
            (folder / "eplusout.err").replace(self.link.folder / "eplusout.err")
            self.link.leave("failed", "")
        return self.is_probe

    def after_step(self) -> None:
        if not self.step % self.steps_per_day:
            self.check_date(self.step // self.steps_per_day)
        self.step += 1
        if (readings := self.sensors.after_step(self.asked)) is not None:
            self.trade(readings)

    def trade(self, readings: list[float]) -> None:
        """Give up a round's readings for the next round's inputs, which act from the very next step."""
        self.gone.append(readings)
        if self.step == self.last_step:  # The last readings go out once the engine has ended without an error.
            self.api.runtime.stop_simulation(self.state)
            return
        if not self.coming:
            self.link.send("values", self.gone, self.engine_s, self.severe)
            while isinstance(message := self.link.receive(), str):
                fork(self.link, Path(message))
            self.gone, self.coming, self.asked = [], deque(message[0]), message[1]
        self.actuators.set(self.coming.popleft())
        if self.actuators.shares and not self.has_shared:  # Most runs never need this callback.
            self.has_shared = True
            self.api.runtime.callback_begin_zone_timestep_before_init_heat_balance(
                self.state, self.guarded(self.actuators.before_step)
            )

    def check_date(self, day: int) -> None:
        """The engine can slip a day around leap years and still report success."""
        exchange, state, date = self.exchange, self.state, self.job["start"] + timedelta(days=day)
        found = (exchange.month(state), exchange.day_of_month(state), exchange.day_of_week(state))
        if found != (date.month, date.day, date.isoweekday() % 7 + 1):
            self.link.leave("failed", f"On {date:%A %Y-%m-%d} its calendar shows month, day and weekday {found}.")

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
