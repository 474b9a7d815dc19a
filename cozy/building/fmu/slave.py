"""The inside of an exported FMU. PythonFMU's binary calls this class, in the importer's process.

Every FMU that cozy has exported imports `CozyBuilding` and `keep` from here, so those names must stay.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from math import ceil, isfinite, isnan, nan
from pathlib import Path
from typing import Any

import numpy as np
from pythonfmu import Fmi2Slave

from cozy.base.clock import Clock
from cozy.base.errors import CozyError, InputError
from cozy.base.files import read_bytes
from cozy.base.points import ACTUATOR, SENSOR, ZONE_SENSOR, Reading, Values
from cozy.building.energyplus.blueprint import load_model_file
from cozy.building.fmu.layout import (
    LAYOUT_FILE,
    MODEL_FILE,
    TOTALS,
    WEATHER_FILE,
    meter_name,
    parse_layout,
    ports,
    with_enclosed_calendar,
)
from cozy.building.protocol import Building, band_inputs, own_band, step
from cozy.conditions.weather import read_weather
from cozy.control.contract import Band
from cozy.scenario import Scenario

_DAY_S = 86400
_SLACK_S = 1e-3  # Importers add up time in floating point.
_THERMOSTAT = {(False, False): 0, (True, False): 1, (False, True): 2, (True, True): 4}


def keep(*objects: object) -> None:
    """Add a reference to each. PythonFMU's binary drops some that it does not own, which would crash the importer."""
    for each in objects:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(each))


class CozyBuilding(Fmi2Slave):  # type: ignore[misc]
    """One instance of an FMU.

    Resetting or freeing it only drops this object. Keep it out of reference cycles, so that its engine ends at once.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._folder = Path(self.resources)
        while self.resources in sys.path:  # The binary adds it for each instance.
            sys.path.remove(self.resources)
        self._layout = parse_layout(read_bytes(self._folder / LAYOUT_FILE), self._folder / LAYOUT_FILE)
        self._values: dict[str, Any] = {port.name: port.start for port in ports(self._layout)}
        self._names = list(self._values)
        self._building: Building | None = None
        self._now_s, self._end_s = 0.0, 0.0
        self._stop_s: float | None = None

    def get_real(self, references: list[int]) -> list[Any]:
        return [self._values[self._names[reference]] for reference in references]

    def set_real(self, references: list[int], values: list[Any]) -> None:
        self._values.update(zip((self._names[reference] for reference in references), values))

    get_integer = get_boolean = get_string = get_real
    set_integer = set_boolean = set_string = set_real

    def setup_experiment(self, start_time: float, stop_time: float | None = None, tolerance: object = None) -> None:
        self._now_s, self._stop_s = start_time, stop_time

    def exit_initialization_mode(self) -> None:
        with self._reporting_errors():
            clock, lead_in_steps = self._clock()
            model, minutes = self._folder / MODEL_FILE, clock.round_minutes
            scenario = Scenario(
                building=model, weather=self._folder / WEATHER_FILE, round_minutes=minutes, step_minutes=minutes
            )
            scenario = self._layout.settings_on(with_enclosed_calendar(scenario, clock, self._folder))
            self._building = building = load_model_file(model, scenario, clock, places=()).start()
            if lead_in_steps:  # The engine can start only at midnight.
                step(building, [self._inputs(building)] * lead_in_steps)
            is_total = [point.is_total for point in building.outputs]
            self._publish(np.where(is_total, 0.0, [building.reading.values]), building)

    def do_step(self, current_time: float, step_size: float) -> bool:
        with self._reporting_errors():
            if not self._building:
                raise InputError("The FMU is not running. Initialise it before a step, and reset it after its end.")
            steps = self._whole_steps(step_size, "A communication step", least=1)
            if abs(current_time - self._now_s) > _SLACK_S:
                raise InputError(f"A step starts at {current_time:.10g} s, but the FMU is at {self._now_s:.10g} s.")
            self._now_s += steps * 60 * self._values["step_minutes"]
            if self._now_s > self._end_s + _SLACK_S:
                raise InputError(f"The run ends at {self._end_s:.10g} s. Give a later stop time.")
            self._publish(step(self._building, [self._inputs(self._building)] * steps), self._building)
        return True

    def terminate(self) -> None:
        if self._building:
            self._building.close()
        self._building = None

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Stop the engine, print the error and raise it. Some importers take a discarded step for a normal end."""
        try:
            yield
        except BaseException as error:
            self.terminate()
            keep(self, type(self), self.log_queue)
            if isinstance(error, CozyError):
                print(f"cozy FMU: {error}", file=sys.stderr)  # The binary passes it on only with logging on.
            raise

    def _clock(self) -> tuple[Clock, int]:
        """Whole days from the midnight before the start time, with a round for each of the engine's steps."""
        year, minutes = self._values["year"], self._values["step_minutes"]
        allowed = [each for each in range(1, 61) if 60 % each == 0]
        if minutes not in allowed:
            raise InputError(f"step_minutes is {minutes}, but must divide an hour. Choose from: {str(allowed)[1:-1]}.")
        if not 1900 <= year <= 2200:
            raise InputError(f"year is {year}. Choose one from 1900 to 2200.")
        day, lead_in_steps = divmod(self._whole_steps(self._now_s, "The start time", least=0), 1440 // minutes)
        start = date(year, 1, 1) + timedelta(days=day)
        if self._stop_s is not None and isfinite(self._stop_s):
            days = max(ceil((self._stop_s - _SLACK_S) / _DAY_S) - day, 1)
        else:
            covered = list(read_weather(self._folder / WEATHER_FILE).rows)
            first = (start.month, start.day)
            days = len(covered) - covered.index(first) if len(covered) < 365 and first in covered else 366
        self._end_s = (day + days) * _DAY_S
        return Clock(start, days, minutes), lead_in_steps

    def _whole_steps(self, seconds: float, subject: str, least: int) -> int:
        step_s: int = 60 * self._values["step_minutes"]
        steps = round(seconds / step_s) if isfinite(seconds) else -1
        if steps < least or abs(seconds - steps * step_s) > _SLACK_S:
            allowed = ", ".join(str(step_s * times) for times in range(least, least + 4))
            raise InputError(
                f"{subject} of {seconds:.10g} s is not allowed. Use a multiple of the engine's step: {allowed} s "
                "and so on. The parameter step_minutes sets that step."
            )
        return steps

    def _inputs(self, building: Building) -> Values:
        values, bands, head_counts = self._values, [], []
        for number, zone in enumerate(self._layout.zones, start=1):
            band = None
            if zone.controlled and not values[f"release_{number}"]:
                band = Band(values[f"sch_htg_{number}"], values[f"sch_clg_{number}"])
                if not -100 <= band.heating_c <= band.cooling_c <= 200:
                    raise InputError(
                        f"sch_htg_{number} is {band.heating_c:g} and sch_clg_{number} is {band.cooling_c:g}. "
                        "Give setpoints in °C, with heating no higher than cooling."
                    )
            people = values[f"sch_occ_{number}"]
            if not (isfinite(people) and people >= 0):
                raise InputError(f"sch_occ_{number} is {people:g}. Give a number of people, 0 or more.")
            bands.append(band)
            head_counts.append(people)
        actuators = [
            nan
            if values[f"release_actuator_{point.name}"]
            else np.clip(values[f"actuator_{point.name}"], *point.limits)
            for point in building.inputs.of(ACTUATOR)
        ]
        return building.inputs.row({**band_inputs(bands), "head_count": head_counts, ACTUATOR: actuators})

    def _publish(self, steps: Values, building: Building) -> None:
        """Set the FMU's outputs from those of the engine's steps in one communication step."""
        values, last, points = self._values, building.reading, building.outputs
        totals = steps.sum(axis=0)
        whole = Reading(points, np.where([each.is_total for each in points], totals, totals / len(steps)).tolist())
        values["temp_out"] = last.outdoor_c
        energy_j = dict(zip(building.meters, whole["energy_j"]))
        values.update((meter_name(meter), used_j) for meter, used_j in energy_j.items())
        for use, name in TOTALS.items():
            values[name] = sum((used_j for meter, used_j in energy_j.items() if meter.end_use == use), 0.0)
        values.update((f"sensor_{name}", value) for name, value in zip(points.names(SENSOR), whole[SENSOR]))

        numbers = {zone.name: number for number, zone in enumerate(self._layout.zones, start=1)}
        for point, value in zip(points.of(ZONE_SENSOR), whole[ZONE_SENSOR]):
            values[f"{point.name}_{numbers[point.zone]}"] = value
        for index, number in enumerate(numbers.values()):
            heating_c, cooling_c = own_band(last, index)
            values[f"temp_{number}"] = last["air_c"][index]
            values[f"temp_op_{number}"] = last["operative_c"][index]
            values[f"temp_mean_{number}"] = whole["mean_air_c"][index]
            values[f"rh_{number}"] = last["humidity_pct"][index]
            values[f"setpoint_htg_{number}"] = 0.0 if isnan(heating_c) else heating_c
            values[f"setpoint_clg_{number}"] = 0.0 if isnan(cooling_c) else cooling_c
            values[f"thermostat_{number}"] = _THERMOSTAT[not isnan(heating_c), not isnan(cooling_c)]
