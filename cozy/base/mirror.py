"""On a cluster's worker, the user's files lie below one folder, in the same places as on the user's disk."""

from pathlib import Path, PureWindowsPath
from typing import Any

_root: Path | None = None


def enter(root: Path) -> None:
    """For the rest of this process."""
    global _root
    _root = root


def inside(path: str | Path) -> str:
    """Where an absolute path of any platform goes, from the mirror's root."""
    return str(path).replace("\\", "/").replace(":/", "/").lstrip("/")


def located(value: Any) -> Any:
    """A strategy's setting; or, where that is the full path of a file that has travelled, its place here."""
    if _root and isinstance(value, str) and _is_full(value) and (_root / inside(value)).exists():
        return str(_root / inside(value)) if inside(value) else value
    return value


def _is_full(path: str) -> bool:
    """On any platform: the user's machine and the worker need not be alike."""
    return bool(PureWindowsPath(path).root)
