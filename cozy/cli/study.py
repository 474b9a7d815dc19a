"""What the commands that simulate share: where runs are done, where their results go, and how the end is told."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from typer import Exit

from cozy.cli.progress import RunProgress
from cozy.cli.terminal import err, note, say
from cozy.errors import explain, listing
from cozy.scoring.store import Entry, Store, new_result_folder
from cozy.study.conduct import conduct, mixed_inputs
from cozy.study.definition import Study
from cozy.study.executor import Executor, cores, in_processes, in_this_process

_MOST_CAUSES = 20


class Destination:
    """Make it before any strategy is loaded, since that may change the working folder."""

    def __init__(self, out: Path | None) -> None:
        self._out, self._absolute = out, out and out.absolute()

    @contextmanager
    def opened(self, subfolders: Iterable[str] = ()) -> Iterator[tuple[Store, Path]]:
        """The store, and its folder as the user knows it. A new folder that stays empty is removed."""
        is_new = self._absolute is None or not self._absolute.exists()
        shown = self._out or new_result_folder()
        folder = self._absolute or shown.absolute()
        try:
            yield Store(folder, subfolders), shown
        finally:
            if is_new:
                with suppress(OSError):
                    folder.rmdir()


class Running(NamedTuple):
    destination: Destination
    jobs: int | None
    scheduler: str | None
    no_report: bool
    debug: bool


def run_study(study: Study, running: Running, print_scores: Callable[[list[Entry]], None]) -> None:
    """`print_scores` gets the runs that finished. If any did not, the command ends with an error."""
    specs = study.specs
    progress = RunProgress([spec.name for spec in specs])
    executor = _executor(len(specs), running, progress.note)
    with running.destination.opened(spec.subfolder for spec in specs) as (store, shown), progress:
        entries = conduct(specs, store, executor, progress)

    for text in (*study.notes, *mixed_inputs(specs, entries)):
        progress.note(text)
    if finished := [entry for entry in entries if entry["status"] == "ok"]:
        print_scores(finished)
        say()
        if not running.no_report:
            _report(store, shown, study.baseline, running.debug)
        say(f"Results: {shown / finished[0]['file'] if len(specs) == 1 else shown}")
    if failed := [(spec.name, entry) for spec, entry in zip(specs, entries) if entry["status"] != "ok"]:
        _list_failures(failed, len(specs), shown)
        raise Exit(2 if any(entry["status"] == "refused" for _, entry in failed) else 1)


def _executor(runs: int, running: Running, tell: Callable[[str], None]) -> Executor:
    if running.scheduler is not None:
        from cozy.study.cluster import cluster_executor

        return cluster_executor(running.scheduler, running.jobs, tell)
    if running.debug or runs == 1:
        return partial(in_this_process, debug=running.debug)
    return partial(in_processes, jobs=running.jobs or cores())


def _report(store: Store, shown: Path, baseline: str | None, debug: bool) -> None:
    """The results are safe by now, whatever becomes of the report."""
    try:
        from cozy.study.report import write_report

        with store.locked():  # Of two commands' reports, the later must be the one that stays.
            say(f"Report: {shown / write_report(store.folder, baseline).name}")
    except Exception as error:
        if debug:
            raise
        note(f"The results are saved, but the report is not. `cozy report {shown}` tries again. {explain(error)}")


def _list_failures(failed: Sequence[tuple[str, Entry]], total: int, folder: Path) -> None:
    by_cause: dict[str, list[str]] = {}
    for name, entry in failed:
        by_cause.setdefault(entry["error"], []).append(name)
    for cause, names in list(by_cause.items())[:_MOST_CAUSES]:
        err.print(f"\nError in {listing(names)}: {cause}", style="red", soft_wrap=True)
    say(
        f"{len(failed)} of {total} runs failed; {folder / 'summary.json'} has the causes. "
        f"Repeat the command with --out {folder} to run only those.",
        "red",
    )
