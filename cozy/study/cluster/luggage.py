"""What travels with a run: its settings, its inputs, and users' code with the files that it uses."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from cozy.control.loader import split_settings
from cozy.files import files_in
from cozy.footprint.libraries import is_installed
from cozy.footprint.mirror import inside
from cozy.footprint.watch import absolute
from cozy.plugins import forget_folders
from cozy.study.inputs import can_have_side_files, input_files
from cozy.study.resume import Present
from cozy.study.task import RunSpec, strategy_reference
from cozy.twins.reference_fmus import provide_reference_fmu, reference_fmu_city

_MOST_LISTED = 2000
_PRIVATE = re.compile(r"(?i)\.(env|pem)$|(?<![a-z])(api)?(key|token|secret|credential|password)s?(?![a-z])")


@dataclass(frozen=True)
class Luggage:
    """`job` is plain data. Of `listed` files only the names travel, until a run opens one."""

    job: dict[str, Any]
    files: list[Path]
    listed: tuple[Path, ...]


class Packer:
    def __init__(self) -> None:
        self.present = Present()
        self._asked_for: dict[object, set[Path]] = defaultdict(set)
        self._below, self._listed = cache(lambda folder: list(files_in(folder))), cache(_listed)

    def pack(self, spec: RunSpec) -> Luggage:
        scenario, building = spec.scenario, spec.scenario.building
        assert building
        # A city's synthetic year travels too, since another machine's arithmetic might not repeat it.
        inputs = input_files(self.present.settled(scenario) if scenario.city else scenario)
        # Its place in cozy's folder gives a reference FMU its city, so the worker uses its own.
        reference_city = reference_fmu_city(building) if provide_reference_fmu(scenario) else None
        if reference_city:
            del inputs["building"]
        files = {file for path in inputs.values() for file in (self._below(path) if path.is_dir() else [path])}
        if can_have_side_files(building):
            files |= {absolute(path) for path, _ in self.present.side_files(building).values()}

        used = self.present.footprints(spec).values()
        own = {each.path_of(name) for each in used for name in each.hashes if _may_travel(name)}
        own |= self._asked_for[_code_of(spec)]
        reference, *pairs = split_settings(spec.strategy)
        file, name = strategy_reference(spec)
        if not file:  # A built-in one has no footprint, but its settings may name files.
            own |= {path for path in map(_path_in, pairs) if path and path.is_file() and _may_travel(path.name)}
        folders = [Path(each.folder) for each in used]
        folders += [path for path in map(_path_in, pairs) if path and path.is_dir()] + [Path.cwd()] if used else []
        forget_folders()
        job = {
            "scenario": scenario.model_dump(mode="json", exclude_unset=True),
            "inputs": {role: inside(path) for role, path in inputs.items()},
            "reference_city": reference_city,
            "strategy": {"file": file and inside(file.resolve()), "name": name, "pairs": pairs},
            "stem": file.stem if file else reference,
            "label": spec.label,
            "kind": spec.kind,
            "working_folder": inside(Path.cwd()),
            "import_path": [inside(entry) for entry in _import_path() if any(entry in path.parents for path in own)],
        }
        return Luggage(job, sorted(files | own | ({file.resolve()} if file else set())), self._listed(tuple(folders)))

    def add(self, spec: RunSpec, sent: Luggage, wanted: str) -> bool:
        """Send a listed file with every run of the same code. False if there is no such file."""
        if not (path := next((path for path in sent.listed if inside(path) == wanted), None)):
            return False
        asked_for = self._asked_for[_code_of(spec)]
        asked_for.add(path)
        kind = path.parent, path.suffix
        if Counter((each.parent, each.suffix) for each in asked_for)[kind] > 2:  # Rather than start again for each.
            asked_for.update(each for each in sent.listed if (each.parent, each.suffix) == kind)
        return True


def _code_of(spec: RunSpec) -> tuple[str, str]:
    return spec.strategy, spec.scenario.sensation


def _listed(folders: tuple[Path, ...]) -> tuple[Path, ...]:
    found = (path for folder in dict.fromkeys(folders) for path in islice(files_in(folder), _MOST_LISTED))
    return tuple(path for path in dict.fromkeys(found) if _may_travel(path.name))


def _may_travel(name: str) -> bool:
    """Not a folder's list, nor a file of the kinds that hold keys."""
    is_hidden = not name.endswith(".py") and any(re.match(r"\.[^.]", part) for part in name.split("/"))
    return not (name.endswith("/") or is_hidden or _PRIVATE.search(name.rpartition("/")[2]))


def _path_in(pair: str) -> Path | None:
    text = pair.partition("=")[2].strip()
    try:
        return absolute(text) if text.strip("./") and Path(text).exists() else None
    except OSError:
        return None


def _import_path() -> Iterator[Path]:
    return (absolute(entry) for entry in sys.path if not is_installed(f"{entry}/"))
