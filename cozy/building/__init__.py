"""Buildings: EnergyPlus models and FMUs behind one protocol."""

from cozy.building.energyplus.blueprint import load_model_file
from cozy.building.fmu.rehost import load_rehosted
from cozy.building.protocol import Blueprint
from cozy.clock import Clock
from cozy.errors import InputError
from cozy.scenario import Scenario


def load_building(scenario: Scenario, clock: Clock) -> Blueprint:
    """Read and check the scenario's building, without starting its engine."""
    path = scenario.building
    if path is None:
        raise InputError("No building is given. Pass -b FILE, with an .fmu, .idf or .epJSON file.")
    kind = path.suffix.lower()
    if kind == ".fmu":
        return load_rehosted(path, scenario, clock)
    if kind in (".idf", ".epjson"):
        return load_model_file(path, scenario, clock)
    raise InputError(f"{path}: this is not a kind of building that cozy reads. Give an .fmu, .idf or .epJSON file.")
