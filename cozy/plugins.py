"""Loading users' Python files, and reporting what goes wrong inside them."""

import hashlib
import importlib
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from cozy.errors import InputError, suggest
from cozy.files import read_bytes
from cozy.footprint import footprint
from cozy.footprint.libraries import is_installed
from cozy.footprint.watch import Trace, absolute, start_watching, traces

_PACKAGE = str(Path(__file__).parent)
_folders: dict[str, list[str]] = {}  # By role, what was added to the import path.


class ImportFailure(InputError):
    """A user's file exists, but running it raised."""


def split_reference(reference: str) -> tuple[Path, str | None] | None:
    """The file and name in `file.py:name` or `file.py`; None for any other text."""
    if reference.endswith(".py"):
        return Path(reference), None
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


def load_module(path: Path, role: str) -> ModuleType:
    """Run a file as a new module, so that no run sees what an earlier one left in its globals or its neighbours'.

    One file is in use for each `role` at a time.
    """
    source = read_bytes(path)
    path = path.resolve()
    _open_folder(path.parent, role)
    module = ModuleType(f"cozy_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and pickle look their module up there.

    trace = Trace(hashlib.sha256(source).hexdigest())
    if role == "strategy" or traces.get(str(path), Trace()).digest != trace.digest or _is_alone(role):
        traces[str(path)] = trace  # Otherwise the file may be the strategy too, and has used files as that.
    start_watching()
    before = list(sys.path)
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise ImportFailure(f"{path} cannot be imported. Mend this error in it:\n{user_traceback(error)}") from error
    finally:
        _folders[role] += [entry for entry in sys.path if entry not in before and not is_installed(f"{entry}/")]
    footprint(path)  # Hashes the files that it names before they can change.
    return module


def forget_folders() -> None:
    """Undo what loading files did to the import system."""
    for role in list(_folders):
        _close_folders(role)


def _is_alone(role: str) -> bool:
    return [folders[0] for folders in _folders.values()].count(_folders[role][0]) == 1


def _open_folder(folder: Path, role: str) -> None:
    """Let a file import its neighbours, though they cannot shadow a library. Two files may each have a `params.py`."""
    _close_folders(role)
    _folders[role] = [str(folder)]
    sys.path.append(str(folder))
    importlib.invalidate_caches()


def _close_folders(role: str) -> None:
    for entry in _folders.pop(role, ()):
        with suppress(ValueError):
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(entry)]
        if entry in sys.path:
            continue  # The user's own program imports from there too.
        folder = absolute(entry)
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(file, str) or is_installed(file):
                continue
            top = folder / name.partition(".")[0]
            if absolute(file) == top.with_suffix(".py") or top in absolute(file).parents:
                del sys.modules[name]
                traces.pop(str(absolute(file)), None)


def pick(module: ModuleType, name: str | None) -> Any:
    """The function or class called `name`; without one, that named after the file, or the only one."""
    path = Path(str(module.__file__))
    own = [
        key
        for key, value in vars(module).items()
        if callable(value)
        and getattr(value, "__module__", None) == module.__name__
        and not key.startswith("_")
        and key != "generate_set_point"
    ]
    if name is None:
        candidates = [key for key in own if key.casefold() == path.stem.replace("_", "").casefold() or key == path.stem]
        candidates = candidates or own
        if len(candidates) != 1:
            raise InputError(
                f"{path}: write {path.name}:NAME to say which function or class to use. {suggest('', own)}"
            )
        name = candidates[0]
    if not callable(found := getattr(module, name, None)):
        raise InputError(f"{path} has no function or class '{name}'. {suggest(name, own)}")
    return found


def user_traceback(error: BaseException) -> str:
    """An exception's traceback without cozy's own frames."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_PACKAGE)]
    heading = ["Traceback (most recent call last):\n"] if frames else []
    return "".join([*heading, *traceback.format_list(frames), *traceback.format_exception_only(error)]).rstrip()
