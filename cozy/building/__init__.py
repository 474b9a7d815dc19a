"""Buildings: EnergyPlus models and FMUs behind one protocol."""

import shlex
from collections.abc import Collection

from cozy.base.clock import Clock
from cozy.base.errors import InputError, suggest
from cozy.base.files import kind_of
from cozy.building.energyplus.blueprint import load_model_file
from cozy.building.fmu import load_fmu
from cozy.building.protocol import Blueprint
from cozy.scenario import Scenario, reference_buildings


def load_building(scenario: Scenario, clock: Clock, places: Collection[str] | None = None) -> Blueprint:
    """Read and check the scenario's building, without starting its engine. People can visit the zones in `places`."""
    path = scenario.building
    assert path, "load_scenario always names a building"
    kind = kind_of(path)
    if kind == ".fmu" and not path.exists():
        raise InputError(
            f"{path}: no such file. Check the path, or make an FMU there from the reference office or your own model:\n"
            f"  cozy make fmu -b office --city Paris -o {shlex.quote(str(path))}"
        )
    if kind == ".fmu":
        return load_fmu(path, scenario, clock)
    if kind in (".idf", ".epjson"):
        return load_model_file(path, scenario, clock, places)
    raise InputError(
        f"{path}: this is not a building that cozy reads. Give an .fmu, .idf or .epJSON file, a plan, or a reference "
        f"building. {suggest(path.name, reference_buildings())}"
    )
