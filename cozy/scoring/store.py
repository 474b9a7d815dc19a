"""A folder of results (format 1). Files appear whole or not at all, and a finished run is never overwritten."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from cozy.errors import CozyError, InputError
from cozy.files import write_whole
from cozy.scenario import Scenario

FORMAT = 1
_RECORDS = "records"

Entry = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """A run, finished or failed: its entry in `summary.json`, and its files by suffix."""

    entry: Entry
    files: Mapping[str, bytes] = field(default_factory=dict)


def identity(strategy: str, scenario: Scenario) -> Entry:
    """The keys that every entry has."""
    return {
        "strategy": strategy,
        "feedback": scenario.feedback,
        "seed": scenario.seed,
        "scenario": scenario.name,
        "city": scenario.city,
        **dict.fromkeys(("status", "file", "kpis", "timing", "manifest")),
    }


def new_result_folder() -> Path:
    """Make `results/result_<timestamp>`, with a suffix if another command took that name."""
    name = f"result_{datetime.now():%Y%m%d_%H%M%S}"
    with _explained(Path("results"), InputError):
        Path("results").mkdir(exist_ok=True)
        for folder in (Path("results", name + suffix) for suffix in _suffixes()):
            if _claim(folder):
                break
    return folder


class Store:
    """Several processes may add to one folder at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with _explained(folder, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        summary = folder / "summary.json"
        if summary.exists() and (_read(summary).get("format") != FORMAT or not self._records()):
            raise InputError(
                f"{summary} was not written by this version of cozy, and would be lost. Choose another --out."
            )

    def add(self, outcome: Outcome, subfolder: str = "") -> Entry:
        """Keep a run and bring `summary.json` up to date. Returns the run's entry."""
        name = outcome.entry["strategy"] + outcome.entry["feedback"]
        with _explained(self.folder, CozyError):
            (self.folder / subfolder).mkdir(parents=True, exist_ok=True)
            for suffix in _suffixes():
                if entry := self._add_as(Path(subfolder, name + suffix), outcome):
                    break
            self._rebuild_summary()
        assert entry
        return entry

    def _add_as(self, stem: Path, outcome: Outcome) -> Entry | None:
        """Try one name. The staging folder doubles as the claim on it."""
        record = self.folder / _RECORDS / f"{stem}.run.json"
        targets = {suffix: self.folder / f"{stem}{suffix}" for suffix in outcome.files}
        staging = self.folder / stem.with_name(f".{stem.name}.partial")
        if not _claim(staging):
            return None
        placed = []
        try:
            if record.exists() and (earlier := _read(record))["status"] == "ok":
                return _entry(earlier) if _same_run(earlier, outcome, targets) else None
            if any(target.exists() for target in targets.values()):
                return None
            for suffix, data in outcome.files.items():
                (staging / suffix).write_bytes(data)
            for suffix, target in targets.items():
                placed.append((staging / suffix).replace(target))
            entry = outcome.entry | {"file": f"{stem.as_posix()}.json" if outcome.files else None}
            record.parent.mkdir(parents=True, exist_ok=True)
            write_whole(record, _encoded({"format": FORMAT} | entry))
            placed.clear()
            return entry
        finally:
            for target in placed:
                target.unlink()
            shutil.rmtree(staging)

    def _records(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in sorted((self.folder / _RECORDS).rglob("*.run.json"))}

    def _rebuild_summary(self) -> None:
        written = None
        while written != (records := self._records()):  # Another command may have added a run meanwhile.
            runs = [_entry(_read(path)) for path in records]
            write_whole(self.folder / "summary.json", _encoded({"format": FORMAT, "runs": runs}))
            written = records


def _same_run(earlier: Entry, outcome: Outcome, targets: Mapping[str, Path]) -> bool:
    return (
        bool(targets)
        and earlier["manifest"]["fingerprint"] == outcome.entry["manifest"]["fingerprint"]
        and all(path.is_file() and path.read_bytes() == outcome.files[suffix] for suffix, path in targets.items())
    )


def _suffixes() -> Iterator[str]:
    yield ""
    yield from (f"-{number}" for number in count(2))


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def _entry(record: Entry) -> Entry:
    return {key: value for key, value in record.items() if key != "format"}


def _encoded(document: Entry) -> bytes:
    return (json.dumps(document, indent=1, allow_nan=False) + "\n").encode()


def _read(path: Path) -> Entry:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(
            f"{path} is not a file of cozy's, or is damaged. Move it away or choose another --out."
        ) from None


@contextmanager
def _explained(folder: Path, kind: type[CozyError]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(f"{folder}: cannot write results there ({error.strerror}). Choose another --out.") from error
