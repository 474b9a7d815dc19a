"""Loading users' Python files, and reporting what goes wrong inside them."""

import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from cozy.errors import InputError, suggest
from cozy.files import read_bytes

_PACKAGE = str(Path(__file__).parent)


def split_reference(reference: str) -> tuple[Path, str | None] | None:
    """The file and name in `file.py:name` or `file.py`; None for any other text."""
    if reference.endswith(".py"):
        return Path(reference), None
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


def load_module(path: Path) -> ModuleType:
    """Run a file as a new module, so that no run sees what an earlier one left in its globals."""
    source = read_bytes(path)
    path = path.resolve()
    module = ModuleType(f"cozy_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and pickle look their module up there.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # It may import its neighbours, but cannot shadow a library.
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be imported. Mend this error in it:\n{user_traceback(error)}") from error
    return module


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
