"""All that a user's Python file rests on, as far as can be known: its local imports, data files and libraries."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from cozy.files import files_in
from cozy.footprint import mirror
from cozy.footprint.libraries import library_version
from cozy.footprint.scan import named_files, scan
from cozy.footprint.watch import Place, Trace, absolute, note, state, traces

_OWN_LISTING = "*/"  # The list of the file's own folder, for which `./` is taken.
_MOST_NEARBY = 2000


@dataclass(frozen=True)
class Footprint:
    """Names are relative to `folder`, or from `./` to the working folder. One that ends in `/` is a folder's list."""

    folder: str = ""
    files: Mapping[str, str | None] = field(default_factory=dict)  # None where the code looked and found nothing.
    libraries: Mapping[str, str | None] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    # Only for code that tests for files. It may act on any new file, or load next time what it wrote this time.
    nearby: str | None = None  # The hash of the names in and below `folder`, before the run.
    left: Mapping[str, str | None] = field(default_factory=dict)  # The written files, after it.

    @property
    def hashes(self) -> dict[str, str]:
        return {name: digest for name, digest in self.files.items() if digest}

    def path_of(self, name: str) -> Path:
        return absolute(name if name.startswith("./") else Path(self.folder, name.removeprefix(_OWN_LISTING)))

    def differences(self, now: "Footprint") -> list[str]:
        """What has changed since, given the footprint that loading the same file leaves now."""
        changed = [name for name in now.hashes if name not in self.files and name not in self.written]
        if self.nearby and self.nearby != (now.nearby or _nearby(Path(now.folder))):
            changed.append(f"the names of the files in {now.folder}")
        for name, digest in (*self.files.items(), *self.left.items()):
            here, before = (state(each.path_of(name), name.endswith("/")) for each in (now, self))
            if here != digest or before not in (None, digest):  # A moved file may still name the old place in full.
                changed.append(name)
        return changed + [name for name, version in self.libraries.items() if library_version(name) != version]


def mention(root: Path, values: Iterable[Any]) -> None:
    """Count the files that a loaded file's settings name."""
    texts = [mirror.located(value) for value in values if isinstance(value, str)]
    for place in named_files(texts, [root.parent]):
        note(traces[str(root)].named, place, state(place.path))


def footprint(root: Path) -> Footprint:
    """So far, of a file that `plugins.load_module` has loaded. Ask before another file takes its role."""
    reached, read, named = {root: traces[str(root)]}, dict[Place, str | None](), dict[Place, str | None]()
    for file in (waiting := [root]):
        trace = _scanned(reached[file], file, root)
        if trace.digest:
            note(read, Place(file), trace.digest)
        for seen, more in ((read, trace.read), (named, trace.named)):
            for place, digest in list(more.items()):
                note(seen, place, digest)
                if place.path.suffix == ".py" and digest and place.path not in reached:
                    reached[place.path] = traces.setdefault(str(place.path), Trace())
                    waiting.append(place.path)

    written = {path for trace in reached.values() for path in trace.written}
    for place, digest in named.items():
        if place.path not in written:
            note(read, place, digest)
    folder, working = root.parent, reached[root].working_folder
    libraries = {name for trace in reached.values() for name in trace.libraries or ()}
    files = {_name(place, folder, working): digest for place, digest in read.items() if place.path != root}
    outputs = {_name(Place(path, relative), folder, working): path for path in written for relative in (False, True)}
    if probes := any(trace.probes for trace in reached.values()):
        reached[root].nearby = reached[root].nearby or _nearby(folder)
    return Footprint(
        str(mirror.original(folder)),
        dict(sorted(files.items())),
        {name: library_version(name) for name in sorted(libraries)},
        sorted(outputs),
        reached[root].nearby,
        {name: state(outputs[name]) for name in sorted(outputs) if probes},
    )


def _scanned(trace: Trace, file: Path, root: Path) -> Trace:
    if trace.libraries is None:
        modules, trace.libraries, texts, trace.probes = scan(file)
        for place in {*map(Place, modules), *named_files(texts, dict.fromkeys([file.parent, root.parent]))}:
            note(trace.named, place, state(place.path))
    return trace


def _nearby(folder: Path) -> str:
    names = (path.relative_to(folder).as_posix() for path in islice(files_in(folder), _MOST_NEARBY))
    return hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()


def _name(place: Place, folder: Path, working: Path) -> str:
    name = path = mirror.original(place.path)
    with suppress(ValueError):  # It is on another drive.
        name = Path(os.path.relpath(path, mirror.original(working if place.by_working_folder else folder)))
    text = "./" * place.by_working_folder + name.as_posix()
    return _OWN_LISTING if text == "." else text + "/" * place.is_listing
