"""Seeing a study through: reuse what is finished, run the rest, and keep each outcome as it comes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import PurePosixPath
from typing import Protocol

from cozy.errors import CozyError, InputError, listing
from cozy.scoring.store import Entry, Store
from cozy.study.executor import Executor
from cozy.study.inputs import named_files
from cozy.study.kinds import find_kind
from cozy.study.resume import find_reusable
from cozy.study.task import RunSpec, failure


class Watcher(Protocol):
    def begin(self, reused: Iterable[int], skipped: int) -> None: ...
    def update(self, index: int, share: float, notes: Sequence[str] = ()) -> None: ...
    def fail(self, index: int, message: str) -> None: ...


def conduct(specs: Sequence[RunSpec], store: Store, executor: Executor, watcher: Watcher) -> list[Entry]:
    """Each run's entry, in the order of `specs`."""
    entries = find_reusable(specs, store)
    mended = [
        PurePosixPath(specs[each].subfolder, specs[each].label + specs[each].scenario.feedback) for each in entries
    ]
    todo = [index for index, spec in enumerate(specs) if index not in entries and not spec.import_error]
    watcher.begin(entries, len(specs) - len(entries) - len(todo))
    outcomes = executor([specs[index] for index in todo], lambda each, *news: watcher.update(todo[each], *news))
    is_checked = bool(entries)
    try:
        with closing(outcomes):
            for position, outcome in outcomes if todo else ():
                index, entry = todo[position], outcome.entry
                if entry["status"] == "refused" and len(specs) == 1:
                    raise InputError(entry["error"])
                if entry["status"] == "refused" and not is_checked:
                    # Bad input is told once. Good input never waits for this.
                    find_kind(specs[0].kind).check(specs[0].scenario)
                is_checked = True
                entries[index] = store.add(outcome, specs[index].subfolder)
                if entry["status"] != "ok":
                    watcher.fail(index, entry["error"])
                watcher.update(index, 1.0)
        for index, spec in enumerate(specs):
            if spec.import_error:
                entries[index] = store.add(failure(spec, CozyError(spec.import_error)), spec.subfolder)
    except BaseException:
        with suppress(CozyError):
            store.summarise()
        raise
    if len(specs) > 1 or mended:
        store.summarise(map(str, mended))
    return [entries[index] for index in range(len(specs))]


def mixed_inputs(specs: Sequence[RunSpec], entries: Sequence[Entry]) -> list[str]:
    """A note if a file was edited between one run and another."""
    first: dict[str, str] = {}
    edited = {
        name: None
        for spec, entry in zip(specs, entries)
        if entry["status"] == "ok"
        for name, digest in _hashes(spec, entry)
        if first.setdefault(name, digest) != digest
    }
    note = f"{listing(edited, 5)} changed during the study, so its runs differ. Repeat it with the same --out."
    return [note] * bool(edited)


def _hashes(spec: RunSpec, entry: Entry) -> Iterator[tuple[str, str]]:
    manifest, files = entry["manifest"], named_files(spec.scenario)
    yield "cozy", manifest["versions"]["cozy_source"]
    yield spec.label, manifest["strategy"]["sha256"]
    yield from ((f"{spec.label}'s {name}", digest) for name, digest in manifest["strategy"].get("files", {}).items())
    for role, digest in manifest["inputs"].items():
        if role in files:
            yield str(files[role]), digest
