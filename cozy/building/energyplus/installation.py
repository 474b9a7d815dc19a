"""Which EnergyPlus to use: the one that came with cozy, or the one that ENERGYPLUS_DIR names."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cozy.base.errors import InputError
from cozy.base.files import bundled_folder

Version = tuple[int, int, int]


@dataclass(frozen=True)
class Installation:
    folder: Path
    version: Version

    def __str__(self) -> str:
        return "EnergyPlus " + ".".join(map(str, self.version))


def installation() -> Installation:
    chosen = os.environ.get("ENERGYPLUS_DIR")
    if not chosen:
        return _installation_in(bundled_folder())
    if not Path(chosen, "pyenergyplus", "func.py").is_file():
        raise InputError(
            f"ENERGYPLUS_DIR is '{chosen}', which has no pyenergyplus folder. "
            "Set it to the top folder of an EnergyPlus installation, or unset it."
        )
    return _installation_in(Path(chosen).resolve())


@cache
def _installation_in(folder: Path) -> Installation:
    """Read the engine's version from its API. The version of the package that ships it can differ."""
    text = (folder / "pyenergyplus" / "func.py").read_text(encoding="utf-8", errors="replace")
    parts = re.findall(r'ep_version_(?:major|minor|patch) = (?:int\(")?(\d+)', text)
    if len(parts) != 3:
        raise InputError(f"The EnergyPlus in {folder} does not say its version. Set ENERGYPLUS_DIR to another.")
    engine = Installation(folder, (int(parts[0]), int(parts[1]), int(parts[2])))
    if engine.version < (23, 2):
        raise InputError(
            f"{folder} holds {engine}, whose API is too old. Set ENERGYPLUS_DIR to 23.2 or later, or unset it."
        )
    return engine
