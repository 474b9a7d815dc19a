"""The baseline that a folder of results remembers, so that every report on it takes the same differences."""

import json
from pathlib import Path

from cozy.base.errors import InputError
from cozy.base.files import read_text, write_output
from cozy.scenario.documents import parse_json

FILE, _FORMAT = "report-baseline.json", 1


def remember_baseline(folder: Path, strategy: str) -> None:
    """Make `strategy`, a label such as `const@width=4`, the baseline of later reports on `folder`."""
    remembered_baseline(folder)  # It refuses a file of that name that is somebody else's.
    document = json.dumps({"format": _FORMAT, "baseline": strategy}, indent=1) + "\n"
    write_output(folder / FILE, document.encode(), "Choose another place with --out.")


def remembered_baseline(folder: Path) -> str | None:
    """None if the folder was never given one."""
    path = folder / FILE
    if not path.is_file():
        return None
    match parse_json(read_text(path), path, "Delete it, and name the baseline again with --baseline."):
        case {"format": 1, "baseline": str(strategy)}:
            return strategy
    raise InputError(
        f"{path} does not name a baseline in format {_FORMAT}. Move it away, or upgrade cozy if a later one wrote it."
    )
