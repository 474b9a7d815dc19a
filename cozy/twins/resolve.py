"""Turning the names in a scenario (a city, a floor plan) into weather and a model."""

from pathlib import Path
from typing import TypeVar

from cozy.building.energyplus.model import Model
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import read_weather
from cozy.errors import InputError
from cozy.files import kind_of
from cozy.scenario import Scenario
from cozy.twins.cities import DEFAULT_CITY, city_weather, find_city

_AnyScenario = TypeVar("_AnyScenario", bound=Scenario)


def is_plan(path: Path) -> bool:
    return path.is_dir() or kind_of(path) in (".toml", ".ngsild", ".jsonld")


def with_weather(scenario: _AnyScenario) -> _AnyScenario:
    """The scenario with its city spelt properly and its weather file named. An FMU brings its own by default."""
    if scenario.weather or (scenario.has_fmu and not scenario.city):
        return scenario
    city = find_city(scenario.city or DEFAULT_CITY).name
    return scenario.model_copy(update={"city": city, "weather": city_weather(city)})


def model_of_plan(plan_path: Path, weather: Path) -> tuple[Model, tuple[str, ...]]:
    """The model of a floor plan, designed for a weather file's climate, and notes on the plan."""
    from cozy.twins.building import build_model, load_plan  # Only plans need the geometry libraries.

    plan = load_plan(plan_path)
    model = build_model(plan, climate_of(read_weather(weather)))
    model.source = str(plan_path)
    return model, plan.notes


def materialise(scenario: Scenario, folder: Path) -> Scenario:
    """The scenario with a weather file and a model file. A plan's model is written to `folder`."""
    scenario = with_weather(scenario)
    path, weather = scenario.building, scenario.weather
    if path is None or weather is None or scenario.has_fmu:
        raise InputError(f"{path} is an FMU already. Give an IDF or epJSON file, a plan or a reference building.")
    if not is_plan(path):
        return scenario
    model, _ = model_of_plan(path, weather)
    target = folder / "model.idf"
    target.write_text(model.to_idf(), encoding="utf-8")
    return scenario.model_copy(update={"building": target, "design_days": "model"})
