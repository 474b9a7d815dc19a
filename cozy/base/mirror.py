"""On a cluster's worker, the user's files lie below one folder, in the same places as on the user's disk."""

from pathlib import Path, PureWindowsPath
from typing import Any

_root: Path | None = None


def enter(root: Path) -> None:
    """Look for the user's files below `root` for the rest of this process."""
    global _root
    _root = root


def inside(path: str | Path) -> str:
    """The place of an absolute path of any platform, relative to the mirror's root."""
    return str(path).replace("\\", "/").replace(":/", "/").lstrip("/")


def located(value: Any) -> Any:
    """A strategy's setting, with the full path of a file that was copied to this worker replaced by the copy's."""
    if _root and isinstance(value, str) and PureWindowsPath(value).root and inside(value):  # POSIX paths too.
        copy = _root / inside(value)
        return str(copy) if copy.exists() else value
    return value
