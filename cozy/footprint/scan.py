"""What a source file's text names: modules, wherever they are imported, and files.

The audit hook misses a module that is loaded already, a file that compiled code opens, and a mere test for a file.
"""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from cozy.footprint.libraries import is_installed
from cozy.footprint.watch import Place, absolute

_PROBES = frozenset(
    {"exists", "lexists", "is_file", "isfile", "is_dir", "isdir", "access", "stat", "lstat", "getsize", "getmtime"}
    | {"glob", "iglob", "rglob", "FileExistsError"}
)


def scan(file: Path) -> tuple[set[Path], set[str], set[str], bool]:
    """The user's modules and the libraries that a file imports, its possible paths, and whether it tests for files."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return set(), set(), set(), False
    modules: set[Path] = set()
    libraries: set[str] = set()
    for name in _imports(nodes):
        top, *rest = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            modules.update(_along(absolute(file / ("../" * level)), [top, *rest]))
        elif top not in (*sys.stdlib_module_names, "cozy", "__main__") and (location := _locate(top)):
            if is_installed(str(location)):
                libraries.add(top)
            else:
                modules.update(_along(location, rest) if location.is_dir() else [location])
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    probes = any(getattr(node, key, None) in _PROBES for node in nodes for key in ("id", "attr"))
    probes = probes or any(node.name in _PROBES for node in nodes if isinstance(node, ast.alias))
    return modules, libraries, {text for text in texts if 0 < len(text) < 250 and "\n" not in text}, probes


def named_files(texts: Iterable[str], folders: Iterable[Path]) -> set[Place]:
    """The files that texts name, alone or joined as folder and file, from any of `folders` or the working one."""
    texts, found = [text for text in texts if text.strip("./\\~ ")], dict[Path, Place]()
    for start in (*folders, Path()):
        bases = [start]
        for base in bases:
            for text in texts:
                with suppress(OSError, ValueError, RuntimeError):
                    if (path := base / Path(text).expanduser()).is_file():
                        found.setdefault(absolute(path), Place(absolute(path), not path.is_absolute()))
                    elif len(bases) < 50 and path not in bases and path.is_dir():
                        bases.append(path)
    return {place for path, place in found.items() if not is_installed(str(path))}


def _imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                yield from ("." * level + ".".join(filter(None, (module, alias.name))) for alias in names)
            case ast.Call(ast.Name(called) | ast.Attribute(_, called), [ast.Constant(str(name)), *_]):
                if called in ("import_module", "__import__"):
                    yield name


def _locate(top: str) -> Path | None:
    """A module's file or a package's folder, without importing it."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            return next(map(absolute, filter(None, [*(spec.submodule_search_locations or ()), spec.origin])), None)
    return None


def _along(package: Path, names: list[str]) -> Iterator[Path]:
    """The files that importing a dotted name below a package executes."""
    files = [package / "__init__.py"]
    for name in names:
        files += [package / f"{name}.py", (package := package / name) / "__init__.py"]
    return (file for file in files if file.is_file())
