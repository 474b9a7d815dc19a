"""Copying a building that cannot be forked, by giving a new one the same inputs."""

from collections.abc import Iterable, Sequence

from cozy.base.errors import EngineError
from cozy.building.protocol import Blueprint, Building, Inputs, Reading


def replay(blueprint: Blueprint, history: Iterable[Sequence[Inputs]], expected: Reading) -> Building:
    building = blueprint.start()
    try:
        for rounds in history:
            building.step(rounds)
        if (building.reading.air_c, building.reading.energy_j) != (expected.air_c, expected.energy_j):
            raise EngineError("The building gave other readings for the same inputs, so it cannot be branched.")
    except BaseException:
        building.close()
        raise
    return building
