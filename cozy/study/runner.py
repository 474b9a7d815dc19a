"""Running a study: reuse what is finished, run the rest, and keep each outcome as it comes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import PurePosixPath
from typing import Protocol

from cozy.base.errors import CozyError, InputError, listing
from cozy.scoring.store import Entry, Store
from cozy.study.executor import Executor, Status
from cozy.study.inputs import named_files
from cozy.study.resume import Reuse
from cozy.study.task import RunSpec, check_inputs


class Watcher(Protocol):
    def begin(self, reused: Iterable[int]) -> None: ...
    def update(self, index: int, share: float, notes: Sequence[str] = (), warning: str = "") -> None: ...
    def note(self, text: str) -> None: ...
    def fail(self, index: int, message: str) -> None: ...


def run_all(specs: Sequence[RunSpec], store: Store, executor: Executor, watcher: Watcher, resume: bool) -> list[Entry]:
    """Each run's entry, in the order of `specs`. With `resume`, runs of a user's code may be reused too."""
    reuse = Reuse(specs, watcher.note)
    entries = reuse.find(store, resume)
    todo = _in_order(specs, [index for index in range(len(specs)) if index not in entries])
    watcher.begin(entries)

    def tell(position: int, status: Status) -> None:
        watcher.update(todo[position], status.share, status.notes, status.warning)

    working = {specs[index].label for index in entries}  # The strategies that have a finished run.
    inputs_checked = bool(entries)
    try:
        with closing(executor([specs[index] for index in todo], tell)) as outcomes:
            for position, outcome in outcomes if todo else ():
                index, entry = todo[position], outcome.entry
                spec, unloadable = specs[index], entry.pop("unloadable", None)
                if unloadable and spec.label not in working and _stops_the_study(unloadable, spec, specs):
                    raise InputError(entry["error"])
                if entry["status"] == "refused" and len(specs) == 1:
                    raise InputError(entry["error"])
                if entry["status"] == "refused" and not inputs_checked:
                    check_inputs(specs[0])  # Bad input is told once. Good input never waits for this.
                inputs_checked = inputs_checked or entry["status"] != "failed"
                entries[index] = store.add(reuse.with_snapshots(spec, outcome), spec.subfolder)
                reuse.compare_with_earlier(index, entries[index], store)
                if entry["status"] == "ok":
                    working.add(spec.label)
                else:
                    watcher.fail(index, entry["error"])
                watcher.update(index, 1.0)
    except BaseException:
        with suppress(CozyError):
            store.summarise()
        raise
    finished = (specs[index] for index, entry in entries.items() if entry["status"] == "ok")
    store.summarise(str(PurePosixPath(spec.subfolder, spec.label + spec.scenario.feedback)) for spec in finished)
    return [entries[index] for index in range(len(specs))]


def _in_order(specs: Sequence[RunSpec], indices: Sequence[int]) -> list[int]:
    """One run of each of a user's strategies goes first, so that a slip in its name or settings is told early."""
    first_runs = {specs[index].label: index for index in reversed(indices) if specs[index].file}
    return list(dict.fromkeys([*sorted(first_runs.values()), *indices]))


def _stops_the_study(unloadable: str, spec: RunSpec, specs: Sequence[RunSpec]) -> bool:
    """A slip in a name or setting does. A file that does not import does only if every run needs it."""
    if unloadable == "usage":
        return True
    file = spec.user_code[unloadable].file
    return all(any(code.file == file for code in other.user_code.values()) for other in specs)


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
    if not edited:
        return []
    return [f"{listing(edited, 5)} changed during the study, so its runs differ. Repeat it with the same --out."]


def _hashes(spec: RunSpec, entry: Entry) -> Iterator[tuple[str, str]]:
    manifest, files = entry["manifest"], named_files(spec.scenario)
    yield "cozy", manifest["versions"]["cozy_source"]
    yield spec.label, manifest["strategy"]["sha256"]
    yield from ((f"{spec.label}'s {name}", digest) for name, digest in manifest["strategy"].get("files", {}).items())
    for role, digest in manifest["inputs"].items():
        if role in files:
            yield str(files[role]), digest
