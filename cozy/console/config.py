"""What does not change while a building runs."""

import numpy as np

from cozy.console.pair import OWN_SCHEDULE, Pair, label_of
from cozy.console.plan import floor_plan
from cozy.console.views import Config

# Measured is read from the engine, and derived is a stated formula of that. The rest is estimated.
_BASIS = {
    "temperature": "measured",
    "setpoints": "measured",
    "co2": "measured",
    "power": "measured",
    "saving": "measured",
    "pmv": "derived",
    "votes": "estimated",
    "dissatisfied": "estimated",
    "expected_effect": "estimated",
}


def describe(pair: Pair, strategies: list[str]) -> Config:
    lane, world, notes = pair.building, pair.building.world, list(pair.building.simulation.notes)
    if lane.release_note and label_of(pair.shadow) == OWN_SCHEDULE:
        notes.append(f"The saving may mean little: {lane.release_note} Choose another --baseline.")
    scenario, clock, weather = world.scenario, world.clock, world.blueprint.description.weather
    visited = {name for index, name in enumerate(lane.zones) if np.any(world.crowd.zone_of == index)}
    return Config(
        scenario.building.name if scenario.name == "custom" and scenario.building else scenario.name,
        scenario.city or (weather.place if weather else None),
        clock.timezone,
        clock.time(0),
        clock.clock_time(0),
        clock.time(clock.rounds),
        clock.clock_time(clock.rounds),
        clock.round_minutes,
        scenario.envelope.model_dump(),
        list(lane.thermostats),
        list(world.crowd.ids),
        lane.record.names,
        strategies,
        _BASIS,  # type: ignore[arg-type]
        notes,
        floor_plan(world.blueprint, visited),
    )
