"""What the commands that simulate share: where runs are done, where their results go, and how the end is told."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from typer import Exit

from cozy.base.errors import InputError, explain, listing
from cozy.cli.progress import RunProgress
from cozy.cli.terminal import err, note, say
from cozy.scoring.store import Entry, Store, new_result_folder
from cozy.study.baseline import remember_baseline, remembered_baseline
from cozy.study.definition import Study
from cozy.study.executor import Executor, local_executor
from cozy.study.runner import mixed_inputs, run_all
from cozy.study.task import RunSpec

_MOST_CAUSES = 20


class Destination:
    """Make it before any strategy is loaded in this process, since that may change the working folder."""

    def __init__(self, out: Path | None) -> None:
        self._out, self._absolute = out, out and out.absolute()
        self.is_given = out is not None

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
    resume: bool
    timeout_s: int


def run_study(study: Study, running: Running, print_scores: Callable[[list[Entry], str | None], None]) -> None:
    """`print_scores` gets the runs that finished, and the baseline. Any other run makes the command fail."""
    if running.resume and not running.destination.is_given:
        raise InputError("--resume needs --out, with the result folder that has the finished runs.")
    specs = study.specs
    progress = RunProgress([spec.name for spec in specs])
    executor = _executor(specs, running, progress.note)
    with running.destination.opened(spec.subfolder for spec in specs) as (store, shown), progress:
        remembered = remembered_baseline(store.folder)
        entries = run_all(specs, store, executor, progress, running.resume)

    for text in (*study.notes, *mixed_inputs(specs, entries)):
        progress.note(text)
    if finished := [entry for entry in entries if entry["status"] == "ok"]:
        # A user's strategy has its final label only once it is loaded.
        labels = {spec.label: entry["strategy"] for spec, entry in zip(specs, entries) if entry["status"] == "ok"}
        baseline = study.baseline and labels.get(study.baseline, study.baseline)
        if baseline:
            remember_baseline(store.folder, baseline)
        elif remembered in labels.values():  # The terminal compares only this command's runs.
            baseline = remembered
        print_scores(finished, baseline)
        say()
        if not running.no_report:
            _report(store, shown, running.debug)
        say(f"Results: {shown / finished[0]['file'] if len(specs) == 1 else shown}")
    if failed := [(spec.name, entry) for spec, entry in zip(specs, entries) if entry["status"] != "ok"]:
        _list_failures(failed, specs, shown)
        raise Exit(2 if any(entry["status"] == "refused" for _, entry in failed) else 1)


def _executor(specs: Sequence[RunSpec], running: Running, tell: Callable[[str], None]) -> Executor:
    if running.scheduler is not None:
        from cozy.study.cluster import cluster_executor

        return cluster_executor(running.scheduler, running.jobs, running.timeout_s, tell)
    return local_executor(specs, running.jobs, running.timeout_s, running.debug)


def _report(store: Store, shown: Path, debug: bool) -> None:
    """The results are safe by now, whatever becomes of the report."""
    try:
        from cozy.report import write_report

        with store.locked():  # Of two commands' reports, the later must be the one that stays.
            say(f"Report: {shown / write_report(store.folder).name}")
    except Exception as error:
        if debug:
            raise
        note(f"The results are saved, but the report is not. `cozy report {shown}` tries again. {explain(error)}")


def _list_failures(failed: Sequence[tuple[str, Entry]], specs: Sequence[RunSpec], folder: Path) -> None:
    by_cause: dict[str, list[str]] = {}
    for name, entry in failed:
        by_cause.setdefault(entry["error"], []).append(name)
    for cause, names in list(by_cause.items())[:_MOST_CAUSES]:
        err.print(f"\nError in {listing(names)}: {cause}", style="red", soft_wrap=True)
    resume = " --resume" if any(spec.user_code for spec in specs) else ""
    say(
        f"{len(failed)} of {len(specs)} runs failed; {folder / 'summary.json'} has the causes. "
        f"Repeat the command with --out {folder}{resume} to run only those.",
        "red",
    )
