"""A generated model's own EMS programs, and the actuators that it offers to controllers.

An offered actuator is a constant schedule that cozy can set. A program reads it and passes the value on to the plant,
so the model needs nothing from a scenario, and keeps its actuators when it is written as IDF or exported as an FMU.
"""

from cozy.building.energyplus.model import Model
from cozy.building.energyplus.named_points import OFFERED

# The engine refuses a schedule that is outside its limits, so an undriven override cannot be marked by a value such as
# -99. It rests this far above its lowest value instead, at a number that no controller would choose.
_REST_OFFSET = 0.000012347

# The engine's type of unit for each unit. It has none for flows, so the unit is in the name of the type limits too.
_UNIT_TYPES = {"degC": "Temperature", "%": "Percent", "L/s": "Dimensionless"}


class Program:
    """A program in the engine's language, Erl. Its `name` starts the names of its sensors and actuators."""

    def __init__(self, model: Model, name: str, calling_point: str) -> None:
        self._model, self._name = model, name
        self._lines: list[dict[str, str]] = []
        self._variables = 0
        model.add("EnergyManagementSystem:Program", name, lines=self._lines)
        model.add(
            "EnergyManagementSystem:ProgramCallingManager",
            f"{name} calls",
            energyplus_model_calling_point=calling_point,
            programs=[{"program_name": name}],
        )

    def add(self, *lines: str) -> None:
        self._lines += [{"program_line": line} for line in lines]

    def sensor(self, variable: str, key: str) -> str:
        """A new Erl variable that follows one of the engine's output variables."""
        name = self._new_variable("sensor")
        self._model.add(
            "EnergyManagementSystem:Sensor",
            name,
            output_variable_or_output_meter_index_key_name=key,
            output_variable_or_output_meter_name=variable,
        )
        return name

    def set_schedule(self, schedule: str, expression: str) -> None:
        """Add a line that gives a constant schedule its value."""
        name = self._new_variable("schedule")
        self._model.add(
            "EnergyManagementSystem:Actuator",
            name,
            actuated_component_unique_name=schedule,
            actuated_component_type="Schedule:Constant",
            actuated_component_control_type="Schedule Value",
        )
        self.add(f"SET {name} = {expression}")

    def offer(self, actuator: str, limits: tuple[float, float], unit: str, rest: float) -> str:
        """Offer an actuator. Returns an Erl variable that has its value, which is `rest` while it is undriven."""
        low, high = limits
        schedule, type_limits = OFFERED + actuator, f"From {low} to {high} [{unit}]"
        self._model.add(
            "ScheduleTypeLimits",
            type_limits,
            lower_limit_value=low,
            upper_limit_value=high,
            numeric_type="Continuous",
            unit_type=_UNIT_TYPES[unit],
        )
        self._model.add("Schedule:Constant", schedule, schedule_type_limits_name=type_limits, hourly_value=rest)
        return self.sensor("Schedule Value", schedule)

    def offer_override(
        self, actuator: str, limits: tuple[float, float], unit: str, variable: str, scale: float = 1
    ) -> None:
        """Offer an actuator. While a controller drives it, its value times `scale` replaces that of `variable`."""
        rest = f"{limits[0] + _REST_OFFSET:.9f}"
        value = self.offer(actuator, limits, unit, float(rest))
        self.add(f"IF {value} <> {rest}", f"SET {variable} = {value} * {scale:.12f}", "ENDIF")

    def _new_variable(self, purpose: str) -> str:
        self._variables += 1
        return f"{self._name}_{purpose}_{self._variables}"
