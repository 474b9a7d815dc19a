"""The versions of installed libraries, and telling their files from a user's own."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
_STANDARD = f"{Path(os.__file__).parent}{os.sep}"


def is_installed(path: str) -> bool:
    """Whether a file is Python's, a library's or cozy's. A library installed as editable is the user's own."""
    return path.startswith((PACKAGE, _STANDARD)) or bool(re.search(r"[\\/](site|dist)-packages[\\/]", path))


@cache
def library_version(name: str) -> str | None:
    """By the name of a distribution or of its top module."""
    if found := _by_folder_name().get(_folded(name)):
        return found
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    return " ".join(sorted(map(metadata.version, set(_providers().get(name, ()))))) or None


@cache
def _by_folder_name() -> dict[str, str]:
    """Ten times as quick as `importlib.metadata`, which parses each library's whole description."""
    found = (each for entry in reversed(sys.path) for each in Path(entry).glob("*-*.dist-info"))
    return {_folded(name): version for name, _, version in (each.stem.rpartition("-") for each in found)}


@cache
def _providers() -> dict[str, list[str]]:
    from importlib.metadata import packages_distributions

    return dict(packages_distributions())


def _folded(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
