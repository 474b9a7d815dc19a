"""The versions of installed libraries, and telling their files from a user's own."""

import os
import re
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
_STANDARD = f"{Path(os.__file__).parent}{os.sep}"


def is_installed(path: str) -> bool:
    """Whether a file is Python's, a library's or cozy's. A library installed as editable is the user's own."""
    return path.startswith((PACKAGE, _STANDARD)) or bool(re.search(r"[\\/](site|dist)-packages[\\/]", path))


@cache
def library_version(name: str) -> str | None:
    """The version of a library, by the name of its distribution or of its top module."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    distributions = set(_distributions_by_module().get(name, ()))
    return " ".join(sorted(map(metadata.version, distributions))) or None


_distributions_by_module = cache(metadata.packages_distributions)
