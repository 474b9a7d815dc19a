"""Running a study: reuse what is finished, run the rest, and keep each outcome as it comes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Protocol

from cozy.base import limits
from cozy.base.errors import CozyError, InputError, listing
from cozy.scoring.store import Entry, Store, new_result_folder
from cozy.study.cluster import cluster_executor
from cozy.study.executor import Executor, RunStatus, local_executor
from cozy.study.inputs import named_files
from cozy.study.resume import Reuse
from cozy.study.task import RunSpec, check_inputs


class Watcher(Protocol):
    """Is told how a study proceeds. Runs go by their indices in `Study.specs`."""

    def begin(self, reused: Iterable[int]) -> None: ...
    def update(self, index: int, share: float, notes: Sequence[str] = (), warning: str = "") -> None: ...
    def note(self, text: str) -> None: ...
    def fail(self, index: int, message: str) -> None: ...


@dataclass(frozen=True)
class Study:
    """The runs of one command."""

    specs: list[RunSpec]
    baseline: str | None = None  # The label of the strategy that the others are compared with.
    notes: tuple[str, ...] = ()

    def run(
        self,
        store: Store,
        watcher: Watcher,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout_s: float = limits.TIMEOUT_S,
        resume: bool = False,
        debug: bool = False,
    ) -> list[Entry]:
        """Do the runs that `store` lacks, save each as it ends, and return all entries in the order of `specs`.

        `scheduler` is the address of a Dask cluster. With `resume`, runs of a user's code may be reused too.
        """
        if scheduler is None:
            executor = local_executor(self.specs, jobs, timeout_s, debug)
        else:
            executor = cluster_executor(scheduler, jobs, timeout_s, watcher.note)
        entries = _run_all(self.specs, store, executor, watcher, resume)
        for text in (*self.notes, *_about_changed_files(self.specs, entries)):
            watcher.note(text)
        return entries


@contextmanager
def result_folder(out: Path | None, subfolders: Iterable[str] = ()) -> Iterator[tuple[Store, Path]]:
    """Open `out` or a new result folder. Yields its store, and its path as the user gave it.

    Enter it before users' code runs, which may change the working folder. A new folder that stays empty is removed.
    """
    is_new = out is None or not out.exists()
    shown = out or new_result_folder()
    folder = shown.absolute()
    try:
        yield Store(folder, subfolders), shown
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _run_all(specs: Sequence[RunSpec], store: Store, executor: Executor, watcher: Watcher, resume: bool) -> list[Entry]:
    reuse = Reuse(specs, watcher.note)
    entries = reuse.find(store, resume)
    todo = _in_order(specs, [index for index in range(len(specs)) if index not in entries])
    watcher.begin(entries)

    def tell(position: int, status: RunStatus) -> None:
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
                    check_inputs(specs[0])  # Stop now if the input is bad for all runs, not once for each.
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
    """One run of each of a user's strategies goes first, so that a mistake in its name or settings shows early."""
    first_runs = {specs[index].label: index for index in reversed(indices) if specs[index].file}
    return list(dict.fromkeys([*sorted(first_runs.values()), *indices]))


def _stops_the_study(unloadable: str, spec: RunSpec, specs: Sequence[RunSpec]) -> bool:
    """A wrong name or setting stops the study. So does a file that fails to import, if every run needs it."""
    if unloadable == "usage":
        return True
    file = spec.user_code[unloadable].file
    return all(any(code.file == file for code in other.user_code.values()) for other in specs)


def _about_changed_files(specs: Sequence[RunSpec], entries: Sequence[Entry]) -> list[str]:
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
