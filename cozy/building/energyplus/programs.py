"""EMS programs that cozy adds to its copy of a model, in the engine's own language (Erl).

They run inside the engine at every step, so whatever they drive follows a band without a message to Python. Most of
them override a schedule. The object gets a copy of its schedule, which has the model's own values until a condition
holds. So a released zone runs exactly as in the bare engine, and other users of the schedule are never touched.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count

from cozy.building.energyplus.model import Fields, Model, upper
from cozy.building.energyplus.schedules import Schedules

BEFORE_GAINS = "BeginZoneTimestepBeforeInitHeatBalance"
BEFORE_SETPOINTS = "BeginTimestepBeforePredictor"
BEFORE_PLANT = "AfterPredictorBeforeHVACManagers"
AFTER_PLANT = "EndOfSystemTimestepBeforeHVACReporting"
AFTER_STEP = "EndOfZoneTimestepBeforeZoneReporting"

ACTUATOR = "EnergyManagementSystem:Actuator"
_MANAGER = "EnergyManagementSystem:ProgramCallingManager"
# The engine numbers its environments in this order, and then the run period.
_SIZING_PERIODS = ("SizingPeriod:DesignDay", "SizingPeriod:WeatherFileDays", "SizingPeriod:WeatherFileConditionType")
_DURING_PLANT = (BEFORE_PLANT, "AfterPredictorAfterHVACManagers", "InsideHVACSystemIterationLoop")


class Programs:
    """Collects lines by calling point. `install` adds them to the model, to run after the model's own programs.

    Schedules go by upper-case name. `inputs` are those that are an FMU's inputs, and so have no values of their own.
    `actuated` are those that a controller may set; until it does, they have the model's values.
    """

    def __init__(self, model: Model, actuated: Collection[str] = (), inputs: Collection[str] = ()) -> None:
        self.model, self.schedules, self.actuated, self.inputs = model, Schedules(model), actuated, inputs
        self.overridden: set[str] = set()  # The schedules that `override` was given.
        self._own_actuators: dict[str, dict[str, Fields]] = defaultdict(dict)  # By control type.
        for name, fields in model.all(ACTUATOR).items():
            self._own_actuators[upper(fields.get("actuated_component_control_type"))][name] = fields
        self._own_points = {upper(each.get("energyplus_model_calling_point")) for each in model.all(_MANAGER).values()}
        self._setters = {upper(key): name for name, key in self.own_actuators("Schedule Value").items()}
        self.sizing_periods = [fields for kind in _SIZING_PERIODS for fields in model.all(kind).values()]
        self.in_sizing = f"CurrentEnvironment <> {len(self.sizing_periods) + 1}"
        self._starts: list[str] = []
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._sensors: dict[tuple[str, str], str] = {}
        self._numbers = count(1)

    def own_actuators(self, control: str, kind: str = "") -> dict[str, str]:
        """The model's own actuators of a control type, and what each acts on. `kind` starts their component type."""
        return {
            name: upper(fields.get("actuated_component_unique_name"))
            for name, fields in self._own_actuators[upper(control)].items()
            if upper(fields.get("actuated_component_type")).startswith(upper(kind))
        }

    def is_driven(self, schedule: object) -> bool:
        """Whether the model's programs or an FMU's input set a schedule, so that its stated values say nothing."""
        return upper(schedule) in self._setters or upper(schedule) in self.inputs

    def add(self, point: str, *lines: str) -> None:
        self._lines[point] += lines

    def name(self, purpose: str) -> str:
        return f"cozy_{purpose}_{next(self._numbers)}"

    def variable(self, purpose: str, start: object = 0) -> str:
        """A new global variable."""
        name = self.name(purpose)
        self.declare(name, start)
        return name

    def sensor(self, variable: str, key: object) -> str:
        if (variable, upper(key)) not in self._sensors:
            name = self._sensors[variable, upper(key)] = self.name("sensor")
            self.model.add(
                "EnergyManagementSystem:Sensor",
                name,
                output_variable_or_output_meter_index_key_name=key,
                output_variable_or_output_meter_name=variable,
            )
        return self._sensors[variable, upper(key)]

    def scheduled(self, schedule: object) -> str:
        """A sensor of a schedule's value in the present step."""
        return self.sensor("Schedule Value", schedule)

    def any_of(self, conditions: Sequence[str], point: str = BEFORE_SETPOINTS) -> str:
        """The condition that any of some others holds. Erl has a limit on the length of a line."""
        if len(conditions) == 1:
            return conditions[0]
        total = self.variable("count")
        self.add(point, f"SET {total} = 0", *(f"SET {total} = {total} + {each}" for each in conditions))
        return f"({total} > 0)"

    def override(self, schedule: object, condition: str, value: object, point: str = BEFORE_SETPOINTS) -> str:
        """A new schedule that is `value` while `condition` holds, and otherwise the same as `schedule`.

        `schedule` is a name, or a number where the model has a constant. A name that the model lacks is returned as it
        is, for the engine to refuse.
        """
        name, own = self.name("schedule"), "Null"
        if isinstance(schedule, int | float):
            kind = "Schedule:Constant"
            self.model.add(kind, name, hourly_value=schedule)
        elif schedule in self.schedules:
            kind = self.schedules.copy(schedule, name)
        else:
            return str(schedule)
        actuator = self._actuator(kind, "Schedule Value", name)

        self.overridden.add(upper(schedule))
        if upper(schedule) in self.inputs or upper(schedule) in self.actuated:
            own = self.scheduled(schedule)
        elif upper(schedule) in self._setters:
            own = self._setters[upper(schedule)]
        self._choose(actuator, condition, value, own, point, after_own_programs=upper(schedule) in self._setters)
        return name

    def override_field(
        self, fields: Fields, field: str, condition: str, value: object, *, blank: float, point: str = BEFORE_SETPOINTS
    ) -> None:
        """Override the schedule that a field names. `blank` is the value that an empty field stands for."""
        fields[field] = self.override(fields.get(field) or blank, condition, value, point)

    def actuate(self, kind: str, control: str, key: str, condition: str, value: object) -> None:
        """Set one of the engine's actuators while a condition holds."""
        actuator = self._actuator(kind, control, key)
        self._choose(actuator, condition, value, "Null", BEFORE_SETPOINTS, after_own_programs=False)

    def disconnect(self, actuator: str) -> Fields:
        """Turn one of the model's actuators into a plain variable. Returns the fields that it had."""
        self.declare(actuator, "Null")
        return self.model.objects[ACTUATOR].pop(actuator)

    def suspend(self, actuator: str, condition: str, point: str = BEFORE_SETPOINTS) -> None:
        """Keep one of the model's actuators from acting while a condition holds."""
        name = self.name("actuator")
        self.model.add(ACTUATOR, name, **self.disconnect(actuator))
        self._choose(name, condition, "Null", actuator, point, after_own_programs=True)

    def declare(self, name: str, start: object) -> None:
        """Add a global variable. It has its start value until the run period begins."""
        self.model.add("EnergyManagementSystem:GlobalVariable", name, variables=[{"erl_variable_name": name}])
        self._starts.append(f"SET {name} = {start}")

    def install(self) -> None:
        first = self._managers("BeginNewEnvironment", self._starts)
        if self.sizing_periods and self._starts:  # Zone sizing skips that calling point.
            lines = [f"IF {self.in_sizing}", *self._starts, "ENDIF"]
            first |= self._managers(BEFORE_GAINS, lines)
        self.model.objects[_MANAGER] = first | self.model.all(_MANAGER)
        for point, lines in self._lines.items():
            self.model.objects[_MANAGER] |= self._managers(point, lines)

    def _managers(self, point: str, lines: list[str]) -> dict[str, Fields]:
        """Add a program, if it has lines. Returns the manager that calls it, by name."""
        if not lines:
            return {}
        name = self.name("program")
        self.model.add("EnergyManagementSystem:Program", name, lines=[{"program_line": line} for line in lines])
        return {name: {"energyplus_model_calling_point": point, "programs": [{"program_name": name}]}}

    def _actuator(self, kind: str, control: str, key: str) -> str:
        name = self.name("actuator")
        self.model.add(
            ACTUATOR,
            name,
            actuated_component_unique_name=key,
            actuated_component_type=kind,
            actuated_component_control_type=control,
        )
        return name

    def _choose(
        self, actuator: str, condition: str, value: object, own: str, point: str, *, after_own_programs: bool
    ) -> None:
        """Set an actuator to `value` while `condition` holds, and otherwise to `own`.

        With `after_own_programs`, repeat this wherever the model's programs run while the plant is solved.
        """
        later = [each for each in _DURING_PLANT if after_own_programs and upper(each) in self._own_points]
        for each in dict.fromkeys([point, *later]):
            self.add(each, f"IF {condition}", f"SET {actuator} = {value}", "ELSE", f"SET {actuator} = {own}", "ENDIF")
