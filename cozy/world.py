"""Loading and checking everything that a scenario names, before any engine starts."""

from dataclasses import dataclass

import numpy as np

from cozy.building import load_building
from cozy.building.protocol import Blueprint
from cozy.clock import Clock
from cozy.control.timetable import Slot, timetable
from cozy.errors import InputError, listing
from cozy.occupants.crowd import Crowd, load_crowd
from cozy.occupants.trajectories import read_trajectories
from cozy.scenario import Scenario
from cozy.scenario.period import resolve_clock


@dataclass(frozen=True)
class World:
    clock: Clock
    slots: list[Slot]
    blueprint: Blueprint
    crowd: Crowd
    notes: tuple[str, ...]


def load_world(scenario: Scenario) -> World:
    trajectories = read_trajectories(scenario.occupants) if scenario.occupants else None
    clock = resolve_clock(scenario, trajectories.covered if trajectories else None)
    blueprint = load_building(scenario, clock)
    if trajectories is None:
        raise InputError(
            "No occupants are given. Pass -o with a month folder, a SmartSPEC data.csv or a table of stays."
        )

    building = blueprint.description
    slots = timetable(scenario.control, clock)
    names, active = [zone.name for zone in building.zones], [slot.active for slot in slots]
    crowd = load_crowd(scenario, trajectories, names, clock, active, building.weather.running_mean_c(clock))

    notes = [*building.notes, *crowd.notes]
    visited = [zone for index, zone in enumerate(building.zones) if zone.remark and np.any(crowd.zone_of == index)]
    for remark in dict.fromkeys(zone.remark for zone in visited):
        zones = listing((zone.name for zone in visited if zone.remark == remark), 5)
        notes.append(f"People visit {zones}, where a band cannot act in full: {remark}.")
    return World(clock, slots, blueprint, crowd, tuple(notes))
