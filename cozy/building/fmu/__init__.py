"""Functional mock-up units, of three kinds: made by cozy, by EnergyPlusToFMU, or by any other tool."""

from pathlib import Path

from cozy.base.clock import Clock
from cozy.building.energyplus.named_points import Available, range_or_any
from cozy.building.fmu.archive import Archive, read_declaration
from cozy.building.fmu.exported import load_exported
from cozy.building.fmu.foreign import load_foreign
from cozy.building.fmu.layout import LAYOUT_FILE
from cozy.building.fmu.rehost import load_rehosted, rehosted_points
from cozy.building.protocol import Blueprint
from cozy.scenario import Scenario
from cozy.scenario.settings import ActuatorSettings, SensorSettings


def load_fmu(path: Path, scenario: Scenario, clock: Clock) -> Blueprint:
    """Read and check an FMU made by cozy, by EnergyPlusToFMU or by any other tool. None of its code runs yet."""
    archive = Archive(path)
    if f"resources/{LAYOUT_FILE}" in archive.names:
        return load_exported(archive, scenario, clock)
    if _is_from_energyplustofmu(archive):
        return load_rehosted(archive, scenario, clock)
    return load_foreign(archive, scenario, clock)


def fmu_points(path: Path, scenario: Scenario, clock: Clock) -> list[Available]:
    """All that a scenario could name as an actuator or a sensor."""
    archive = Archive(path)
    is_exported = f"resources/{LAYOUT_FILE}" in archive.names
    if not is_exported and _is_from_energyplustofmu(archive):
        return rehosted_points(archive, scenario, clock)
    points: list[Available] = []
    for name, variable in read_declaration(archive).variables.items():
        if variable.is_number and variable.causality == "input" and not is_exported:  # cozy sets all of its own.
            low, high = (0, 1) if variable.type == "Boolean" else (variable.minimum, variable.maximum)
            points.append((ActuatorSettings(variable=name, range=range_or_any(low, high), unit=variable.unit), ""))
        elif variable.is_number and variable.causality in ("output", "local"):
            points.append((SensorSettings(variable=name), variable.unit))
    return points


def _is_from_energyplustofmu(archive: Archive) -> bool:
    """An enclosed IDF is not proof: Modelica's FMUs can hold one too."""
    models = archive.resources(".idf")
    return bool(models and archive.resources("/variables.cfg")) or any(
        b"functionalmockupunitexport" in (archive.read(name) or b"").lower() for name in models
    )
