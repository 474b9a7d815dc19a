"""`cozy run`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from cozy.cli import options
from cozy.errors import InputError, explain, listing

if TYPE_CHECKING:
    from cozy.scoring.store import Entry, Store

_MOST_CAUSES = 20


def run(
    system: Annotated[
        list[str] | None,
        Option("-s", "--system", metavar="LIST", help="Strategies, as maj,fair or const@width=4 or file.py:function."),
    ] = None,
    building: options.Building = None,
    occupant: options.Occupant = None,
    profile: options.Profile = None,
    scenario: options.ScenarioName = None,
    city: Annotated[
        list[str] | None, Option("--city", metavar="LIST", help="Climates from `cozy list`; Chicago by default.")
    ] = None,
    weather: options.Weather = None,
    feedback: Annotated[
        list[str] | None,
        Option("--feedback", metavar="LIST", help="s1_25 to s1_100 (default), s2_25 to s2_100, or all."),
    ] = None,
    sensation: options.Sensation = None,
    comfort_data: options.ComfortData = None,
    start: options.Start = None,
    days: options.Days = None,
    seed: options.Seed = None,
    seeds: Annotated[int | None, Option("--seeds", min=1, max=10_000, metavar="N", help="Seeds 0 to N-1.")] = None,
    study: Annotated[
        Path | None,
        Option("--study", metavar="FILE", help="A TOML file of runs and swept settings. Flags override it."),
    ] = None,
    baseline: Annotated[
        str | None, Option("--baseline", metavar="NAME", help="The strategy that the others are compared with.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", min=1, metavar="N", help="Runs at once; by default, the cores.")
    ] = None,
    scheduler: Annotated[
        str | None, Option("--scheduler", metavar="URL", help="Run on a Dask cluster, as tcp://HOST:8786.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", help="The result folder, whose finished runs are reused; by default, results/result_<time>."),
    ] = None,
    no_report: Annotated[bool, Option("--no-report", help="Do not write report.html.")] = False,
    debug: options.Debug = False,
) -> None:
    """Simulate strategies and compare them."""
    from cozy.cli.progress import RunProgress
    from cozy.cli.terminal import say
    from cozy.scoring.store import Store, new_result_folder
    from cozy.study.conduct import conduct, mixed_inputs
    from cozy.study.definition import Flags, plan_study
    from cozy.study.executor import Executor, cores, in_processes, in_this_process
    from cozy.study.matrix import split_list

    if city and weather:
        raise InputError("--city and --weather are both given. Keep one.")
    if seeds and seed is not None:
        raise InputError("--seed and --seeds are both given. Keep one.")
    files = {
        "building": building,
        "occupants": occupant,
        "profiles": profile,
        "weather": weather,
        "comfort_data": comfort_data,
    }
    settings = files | {"sensation": sensation, "start": start, "days": days, "seed": seed}
    strategies, cities, modes = (split_list(texts or []) for texts in (system, city, feedback))
    wanted = out and out.absolute()  # A strategy's file may change the working folder as it loads.
    planned = plan_study(study, Flags(scenario, strategies, cities, modes, range(seeds or 0), baseline, settings))
    specs = planned.specs
    progress = RunProgress([spec.name for spec in specs])

    executor: Executor = partial(in_processes, jobs=jobs or cores())
    if scheduler is not None:
        from cozy.study.cluster import cluster_executor

        executor = cluster_executor(scheduler, jobs, progress.note)
    elif debug or len(specs) == 1:
        executor = partial(in_this_process, debug=debug)

    is_new = wanted is None or not wanted.exists()
    shown = out or new_result_folder()
    folder = wanted or shown.absolute()
    try:
        store = Store(folder, (spec.subfolder for spec in specs))
        with progress:
            entries = conduct(specs, store, executor, progress)
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Only if it is empty.

    for text in (*planned.notes, *mixed_inputs(specs, entries)):
        progress.note(text)
    if finished := [entry for entry in entries if entry["status"] == "ok"]:
        _present(finished, planned.baseline, None if no_report else store, shown, debug)
        say(f"Results: {shown / finished[0]['file'] if len(specs) == 1 else shown}")
    if failed := [(spec.name, entry) for spec, entry in zip(specs, entries) if entry["status"] != "ok"]:
        _list_failures(failed, len(specs), shown)
        raise Exit(2 if any(entry["status"] == "refused" for _, entry in failed) else 1)


def _present(finished: list["Entry"], baseline: str | None, store: "Store | None", shown: Path, debug: bool) -> None:
    """The table, and the report on a store's runs. The results are safe by now, whatever becomes of the report."""
    from cozy.cli.comparison import print_comparison
    from cozy.cli.terminal import note, say

    print_comparison(finished, baseline)
    say()
    if store:
        try:
            from cozy.study.report import write_report

            with store.locked():  # Of two commands' reports, the later must be the one that stays.
                say(f"Report: {shown / write_report(store.folder, baseline).name}")
        except Exception as error:
            if debug:
                raise
            note(f"The results are saved, but the report is not. `cozy report {shown}` tries again. {explain(error)}")


def _list_failures(failed: list[tuple[str, "Entry"]], total: int, folder: Path) -> None:
    from cozy.cli.terminal import err, say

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
