"""Where a command's runs are done, and where their results go."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from cozy.scoring.store import Store, new_result_folder
from cozy.study.executor import Executor, cores, in_processes, in_this_process
from cozy.study.task import RunSpec


def choose_executor(
    runs: int, jobs: int | None, scheduler: str | None, debug: bool, say: Callable[[str], None]
) -> Executor:
    if scheduler is not None:
        from cozy.study.cluster import cluster_executor

        return cluster_executor(scheduler, jobs, say)
    if debug or runs == 1:
        return partial(in_this_process, debug=debug)
    return partial(in_processes, jobs=jobs or cores())


@contextmanager
def result_store(wanted: Path | None, specs: Sequence[RunSpec]) -> Iterator[tuple[Store, Path]]:
    """The store in an absolute folder, or else in a new one, and its name. A new folder that stays empty is removed."""
    is_new = wanted is None or not wanted.exists()
    named = wanted or new_result_folder()
    folder = named.absolute()
    try:
        yield Store(folder, (spec.subfolder for spec in specs)), named
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
