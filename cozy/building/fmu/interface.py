"""Turning the FMU interface inside an EnergyPlus model into actuators and sensors of the same names."""

from dataclasses import dataclass

from cozy.building.energyplus.model import Model, upper
from cozy.building.energyplus.programs import Programs
from cozy.building.wiring import Actuator, Sensor

_EXPORT = "ExternalInterface:FunctionalMockupUnitExport:"
# The engine averages this one over sub-steps itself, which saves a callback in each of them.
_SAME_AVERAGED = {"ZONE AIR TEMPERATURE": "Zone Mean Air Temperature"}


@dataclass(frozen=True)
class Interface:
    inputs: dict[str, Actuator]
    outputs: dict[str, Sensor]

    def schedule(self, name: str) -> str | None:
        """The upper-case name of the schedule that an input sets, if it sets one."""
        address = self.inputs[name].address
        return address[2] if len(address) == 3 and upper(address[1]) == "SCHEDULE VALUE" else None

    def declare_globals(self, programs: Programs) -> None:
        """Inputs that are EMS variables have their start values through sizing and warm-up."""
        for each in self.inputs.values():
            if each.kind == "global":
                programs.declare(each.address[0], f"{each.start:.15f}")


def take_interface(model: Model) -> Interface:
    """Replace the model's ExternalInterface objects, which would wait for a socket."""
    inputs, outputs = {}, {}
    model.objects.pop("ExternalInterface", None)
    for fields in model.objects.pop(_EXPORT + "To:Schedule", {}).values():
        name, schedule, start = fields["fmu_variable_name"], fields["schedule_name"], fields.get("initial_value", 0.0)
        model.add("Schedule:Constant", schedule, hourly_value=start)
        inputs[name] = Actuator("actuator", ("Schedule:Constant", "Schedule Value", upper(schedule)), name, start)
    for fields in model.objects.pop(_EXPORT + "To:Actuator", {}).values():
        name, key = fields["fmu_variable_name"], upper(fields["actuated_component_unique_name"])
        address = (fields["actuated_component_type"], fields["actuated_component_control_type"], key)
        inputs[name] = Actuator("actuator", address, name, fields.get("initial_value"))
    for variable, fields in model.objects.pop(_EXPORT + "To:Variable", {}).items():
        name, start = fields["fmu_variable_name"], fields.get("initial_value", 0.0)
        inputs[name] = Actuator("global", (upper(variable),), name, start)
    for fields in model.objects.pop(_EXPORT + "From:Variable", {}).values():
        name = fields["fmu_variable_name"]
        reported, key = fields["output_variable_name"], upper(fields["output_variable_index_key_name"])
        outputs[name] = Sensor("variable", (_SAME_AVERAGED.get(upper(reported), str(reported)), key), name)
    return Interface(inputs, outputs)
