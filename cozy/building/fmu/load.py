"""Telling the three kinds of FMU apart."""

from pathlib import Path

from cozy.base.clock import Clock
from cozy.building.fmu.archive import Archive
from cozy.building.fmu.exported import load_exported
from cozy.building.fmu.foreign import load_foreign
from cozy.building.fmu.layout import LAYOUT_FILE
from cozy.building.fmu.rehost import load_rehosted
from cozy.building.protocol import Blueprint
from cozy.scenario import Scenario


def load_fmu(path: Path, scenario: Scenario, clock: Clock) -> Blueprint:
    """Read and check an FMU made by cozy, by EnergyPlusToFMU or by any other tool. None of its code runs yet."""
    archive = Archive(path)
    if f"resources/{LAYOUT_FILE}" in archive.names:
        return load_exported(archive, scenario, clock)
    if _is_from_energyplustofmu(archive):
        return load_rehosted(archive, scenario, clock)
    return load_foreign(archive, scenario, clock)


def _is_from_energyplustofmu(archive: Archive) -> bool:
    """An enclosed IDF is not proof: Modelica's FMUs can hold one too."""
    models = archive.resources(".idf")
    return bool(models and archive.resources("/variables.cfg")) or any(
        b"functionalmockupunitexport" in (archive.read(name) or b"").lower() for name in models
    )
