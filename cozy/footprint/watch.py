"""Seeing which files users' code opens, by an audit hook that exists only once such code is loaded."""

import hashlib
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from cozy.files import sha256
from cozy.footprint.libraries import PACKAGE, is_installed

CHANGED = "changed"
"""Stands for the hash of a file that was seen with two contents. It matches nothing."""

_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.rename"})
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/lib/", "/usr/share/")
# What these open is cozy's own business, whoever called them.
_CALLERS = tuple(PACKAGE + name for name in ("cli", "footprint", "master.py", "study", f"demand{os.sep}house.py"))


class Place(NamedTuple):
    path: Path
    by_working_folder: bool = False  # The code gave a relative path.
    is_listing: bool = False


@dataclass
class Trace:
    """What one source file's code has used. A hash of None means that it looked and found nothing."""

    digest: str | None = None  # Of the source as it was executed.
    read: dict[Place, str | None] = field(default_factory=dict)
    written: dict[Path, bool] = field(default_factory=dict)  # True where nothing older is left in the file.
    named: dict[Place, str | None] = field(default_factory=dict)  # In its text or settings, and perhaps never opened.
    libraries: set[str] | None = None  # None until its text is scanned.
    probes: bool = False  # Its text tests for files, which raises no event.
    nearby: str | None = None  # The hash of the names around a loaded file, once its code is known to probe.
    working_folder: Path = field(default_factory=Path.cwd)


traces: dict[str, Trace] = {}


def absolute(path: str | Path) -> Path:
    """Links are kept, since they may lead elsewhere next time."""
    return Path(os.path.normpath(Path(path).absolute()))


def state(path: Path, is_listing: bool = False) -> str | None:
    """The hash of a file, or of the names in a folder; None where there is none."""
    with suppress(OSError, ValueError):
        if is_listing:
            names = sorted(each.name for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
            return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()
        if path.is_file():
            return sha256(path)
    return None


def note(seen: dict[Any, str | None], key: object, digest: str | None) -> None:
    seen[key] = digest if seen.get(key, digest) == digest else CHANGED


def only_writes(flags: int) -> bool:
    return bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL))


@cache
def start_watching() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or isinstance(given := arguments[event == "os.rename"], int):
        return
    user, importing = _user_of(sys._getframe().f_back)
    if user is None or (importing and event != "open"):
        return
    trace, text = traces[user], os.fsdecode(given or ".")
    path = absolute(text)
    if importing and ".pyc" in path.suffixes:
        with suppress(ValueError):
            if not is_installed(source_from_cache(str(path))):
                # Python trusts bytecode by its source's size and second, so a quick edit can go unseen.
                raise FileNotFoundError(text)
        return
    if not _counts(path, Path(user).parent):
        return
    if event == "os.rename" or (event == "open" and only_writes(arguments[2])):
        from_scratch = event == "os.rename" or bool(arguments[2] & (os.O_TRUNC | os.O_EXCL))
        trace.written[path] = from_scratch or trace.written.get(path, False)
        return
    if trace.written.get(path):
        return
    is_relative = not Path(text).is_absolute() and Path.cwd() == trace.working_folder
    place = Place(path, is_relative, event != "open")
    note(trace.read, place, digest := state(path, place.is_listing))
    if importing and path.suffix == ".py":
        traces[text] = traces[str(path)] = Trace(digest)


def _user_of(frame: FrameType | None) -> tuple[str | None, bool]:
    """The nearest user's file among the callers, and whether Python's importer stands between."""
    importing = False
    while frame and not (file := frame.f_code.co_filename).startswith(_CALLERS):
        if file in traces:
            return file, importing
        importing = importing or file.startswith("<frozen importlib") or f"importlib{os.sep}metadata" in file
        frame = frame.f_back
    return None, importing


def _counts(path: Path, folder: Path) -> bool:
    """Not the files that libraries keep for themselves."""
    if is_installed(str(path)) or path.parent.suffix in (".dist-info", ".egg-info"):
        return False
    if path.suffix == ".py" or path.is_relative_to(folder):
        return True
    return not str(path).startswith(_SYSTEM) and not any(
        parent.name.startswith(".") for parent in path.parents if not folder.is_relative_to(parent)
    )
