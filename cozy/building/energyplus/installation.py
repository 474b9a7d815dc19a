"""Which EnergyPlus to use: the one that came with cozy, or the one that ENERGYPLUS_DIR names."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cozy.errors import InputError
from cozy.files import bundled_folder

Version = tuple[int, int, int]


@dataclass(frozen=True)
class Installation:
    folder: Path
    version: Version

    def __str__(self) -> str:
        return "EnergyPlus " + ".".join(map(str, self.version))


def worker_command(command: str, folder: Path) -> list[str]:
    return [
        sys.executable,
        "-I",
        "-S",
        "-W",
        "ignore",
        str(Path(__file__).with_name("worker.py")),
        command,
        str(folder),
    ]


def installation() -> Installation:
    if not (chosen := os.environ.get("ENERGYPLUS_DIR")):
        return _ask(bundled_folder())
    if not Path(chosen, "pyenergyplus", "api.py").is_file():
        raise InputError(
            f"ENERGYPLUS_DIR is '{chosen}', which has no pyenergyplus folder. "
            "Set it to the top folder of an EnergyPlus installation, or unset it."
        )
    return _ask(Path(chosen).resolve())


@cache
def _ask(folder: Path) -> Installation:
    """A package's version number need not be its engine's."""
    answer = subprocess.run(worker_command("version", folder), capture_output=True, text=True, check=False)
    if not (found := re.search(r"(\d+)\.(\d+)\.(\d+)", answer.stdout)):
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"The EnergyPlus in {folder} does not load: {cause}\nSet ENERGYPLUS_DIR to one that runs here."
        )
    engine = Installation(folder, (int(found[1]), int(found[2]), int(found[3])))
    if engine.version < (23, 2):
        raise InputError(
            f"{folder} holds {engine}, whose API is too old. Set ENERGYPLUS_DIR to 23.2 or later, or unset it."
        )
    return engine
