"""Loading the building that a scenario names: a floor plan, a model or an FMU."""

from cozy.base.clock import Clock
from cozy.building import load_building
from cozy.building.energyplus.blueprint import load_model
from cozy.building.protocol import Blueprint
from cozy.generate.reference_fmus import provide_reference_fmu, reference_fmu_city
from cozy.generate.resolve import is_plan, model_of_plan, with_weather
from cozy.scenario import Scenario


def load_blueprint(
    asked: Scenario, clock: Clock, places: frozenset[str] | None = None
) -> tuple[Scenario, Blueprint, list[str]]:
    """The scenario with its city and weather settled, its building, and notes on both."""
    notes = provide_reference_fmu(asked)
    is_ours, scenario = bool(notes), with_weather(asked)
    if scenario.building and scenario.weather and is_plan(scenario.building):
        model, said = model_of_plan(scenario.building, scenario.weather)
        blueprint: Blueprint = load_model(model, scenario.building, scenario, clock, places)
        notes += said
    else:
        blueprint = load_building(scenario, clock, places)
    if is_ours and not scenario.city and not scenario.weather:
        scenario = scenario.model_copy(update={"city": reference_fmu_city(scenario.building)})

    weather = blueprint.description.weather
    if weather and weather.synthetic:
        notes.append(
            f"The weather of {scenario.city or weather.place} is synthetic. Pass --weather for a measured year."
        )
    elif scenario.weather and not (asked.city or asked.weather):
        notes.append(f"The weather is {scenario.city}'s typical year. Pass --city or --weather for another.")
    return scenario, blueprint, [*notes, *blueprint.description.notes]
