"""What both kinds of HVAC share: thermostats, hours of use, and turning templates into real objects."""

from cozy.base.files import bundled_folder
from cozy.building.energyplus.installation import Installation
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.templates import expand_templates
from cozy.generate.building.plan import Room
from cozy.generate.building.schedules import add_week
from cozy.generate.building.uses import USES, Day

# Plant is sized for the far ends of the default safety envelope, and for the morning's recovery.
_WINTER_DESIGN_C: Day = {5: 19, 6: 21, 7: 23, 8: 25, 20: 27, 24: 19}
_SUMMER_DESIGN_C: Day = {6: 22, 20: 19, 24: 22}


def add_thermostat(model: Model, templates: Model, room: Room) -> str:
    regime = USES[room.use].regime
    heating = add_week(model, f"{regime.name} heating", regime.heating_c, winter=_WINTER_DESIGN_C, summer={24: 15})
    cooling = add_week(model, f"{regime.name} cooling", regime.cooling_c, winter={24: 30}, summer=_SUMMER_DESIGN_C)
    schedules = {"heating_setpoint_schedule_name": heating, "cooling_setpoint_schedule_name": cooling}
    templates.add("HVACTemplate:Thermostat", regime.name, **schedules)
    return regime.name


def add_hours_of_use(model: Model, room: Room) -> str:
    regime = USES[room.use].regime
    return add_week(model, f"{regime.name} hours", regime.in_use, winter={24: 1}, summer={24: 1})


def add_expanded(model: Model, templates: Model) -> None:
    """The bundled preprocessor is used whichever engine will run the model, so that a plan always gives one result."""
    templates.objects["SimulationControl"] = model.objects["SimulationControl"]
    expanded = expand_templates(templates, Installation(bundled_folder(), model.version))
    for kind, name, fields in expanded.each():
        if kind != "SimulationControl":
            model.add(kind, name, **fields)
