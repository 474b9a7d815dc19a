"""`cozy check --points`: what a building offers, as lines to paste into a scenario."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from cozy.building.energyplus.blueprint import EngineBlueprint
from cozy.building.fmu import declared_points
from cozy.generate.resolve import load_blueprint
from cozy.scenario import Scenario
from cozy.scenario.period import resolve_clock
from cozy.scenario.settings import ActuatorSettings, SensorSettings

Available = tuple[ActuatorSettings | SensorSettings, str]  # With a sensor's unit.

_HEADINGS = {
    ActuatorSettings: "[actuators]  # Narrow each range to what is safe: it is the only limit on a controller.",
    SensorSettings: "[sensors]",
}


def point_lines(scenario: Scenario, word: str) -> Iterator[str]:
    """A line of TOML for each point that has the word in its address, under the heading of its table."""
    found = [each for each in _available(scenario) if word.casefold() in " ".join(each[0].address.values()).casefold()]
    names: Counter[str] = Counter()
    for kind, heading in _HEADINGS.items():
        lines = [_line(settings, unit, names) for settings, unit in found if isinstance(settings, kind)]
        if lines:
            yield from (heading, *lines, "")


def _available(scenario: Scenario) -> Iterable[Available]:
    """The scenario's own points are left aside, so that a wrong one does not hide the list."""
    scenario = scenario.model_copy(update={"actuators": {}, "sensors": {}})
    if scenario.has_fmu and scenario.building and scenario.building.is_file():
        declared = declared_points(scenario.building)
        if declared is not None:
            return declared
    _, blueprint, _ = load_blueprint(scenario, resolve_clock(scenario, None))
    return blueprint.available_points() if isinstance(blueprint, EngineBlueprint) else _available(scenario)


def _line(settings: ActuatorSettings | SensorSettings, unit: str, names: Counter[str]) -> str:
    address = settings.address
    words = f"{address.get('key', '')} {address.get('control') or next(iter(address.values()))}"
    name = "_".join(re.findall(r"[a-z0-9]+", words.lower().removeprefix(" cozy actuator"))) or "point"
    names[name] += 1
    fields = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in address.items()]
    if isinstance(settings, ActuatorSettings):
        fields.append("range = [{:g}, {:g}]".format(*settings.range))
        if settings.unit:
            fields.append(f"unit = {json.dumps(settings.unit)}")
    unique = name if names[name] == 1 and name != "time" else f"{name}-{names[name]}"
    return f"{unique} = {{ {', '.join(fields)} }}" + (f"  # {unit}" if unit else "")
