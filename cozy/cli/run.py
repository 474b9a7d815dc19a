"""`cozy run`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from cozy.cli import options
from cozy.errors import InputError


def run(
    system: Annotated[
        list[str] | None,
        Option("-s", "--system", metavar="LIST", help="Strategies, as maj,fair or const@width=4 or file.py:function."),
    ] = None,
    building: options.Building = None,
    occupant: Annotated[
        Path | None,
        Option("-o", "--occupant", help="A month folder, SmartSPEC data.csv, table of stays or staff list."),
    ] = None,
    profile: Annotated[
        Path | None, Option("-p", "--profile", help="A table of profiles; without it they are seeded.")
    ] = None,
    scenario: options.ScenarioName = None,
    city: Annotated[
        list[str] | None, Option("--city", metavar="LIST", help="Climates from `cozy list`; Chicago by default.")
    ] = None,
    weather: options.Weather = None,
    feedback: Annotated[
        list[str] | None,
        Option("--feedback", metavar="LIST", help="s1_25 to s1_100 (default), s2_25 to s2_100, or all."),
    ] = None,
    sensation: Annotated[
        str | None, Option("--sensation", help="twin (default), knn, pmv, table or file.py:Class.")
    ] = None,
    comfort_data: Annotated[Path | None, Option("--comfort-data", help="ASHRAE database II, for knn.")] = None,
    start: options.Start = None,
    days: Annotated[
        int | None, Option("--days", help="How many days; by default, all that the trajectories cover.")
    ] = None,
    seed: Annotated[int | None, Option("--seed", help="One seed; 0 by default.")] = None,
    seeds: Annotated[int | None, Option("--seeds", min=1, max=10_000, metavar="N", help="Seeds 0 to N-1.")] = None,
    jobs: Annotated[
        int | None, Option("--jobs", min=1, metavar="N", help="Runs at once; by default, the cores.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", help="The result folder; by default, results/result_<timestamp>.")
    ] = None,
    debug: options.Debug = False,
) -> None:
    """Simulate strategies and compare them."""
    from cozy.cli.comparison import print_comparison
    from cozy.cli.progress import RunProgress
    from cozy.cli.terminal import say
    from cozy.scenario import load_scenario
    from cozy.scoring.store import Store, new_result_folder
    from cozy.study.executor import cores, execute_all
    from cozy.study.matrix import plan_runs, split_list
    from cozy.world import load_world

    if not (strategies := split_list(system or [])):
        raise InputError("No strategy is given. Pass -s maj, for one; `cozy list` shows them all.")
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
    base = load_scenario(scenario, **files, sensation=sensation, start=start, days=days, seed=seed)
    specs = plan_runs(base, strategies, split_list(city or []), split_list(feedback or []), range(seeds or 0))
    if len(specs) > 1:
        load_world(specs[0].scenario)  # Bad input is told once, and before anything starts.

    is_new = out is None or not out.exists()
    store, entries = Store(out or new_result_folder()), {}
    names = [" ".join(filter(None, (spec.label, spec.scenario.feedback, spec.subfolder))) for spec in specs]
    try:
        with (
            RunProgress(names) as progress,
            closing(execute_all(specs, jobs or cores(), progress.update, debug)) as outcomes,
        ):
            for index, outcome in outcomes:
                if len(specs) == 1 and outcome.entry["status"] == "refused":
                    raise InputError(outcome.entry["error"])
                entries[index] = store.add(outcome, specs[index].subfolder)
                if outcome.entry["status"] != "ok":
                    progress.fail(index, outcome.entry["error"])
                    progress.update(index, 1.0)
    finally:
        if is_new and not entries:
            with suppress(OSError):
                store.folder.rmdir()

    finished = [entry for _, entry in sorted(entries.items()) if entry["status"] == "ok"]
    if finished:
        print_comparison(finished)
        say(f"\nResults: {store.folder / finished[0]['file'] if len(specs) == 1 else store.folder}")
    if len(finished) < len(specs):
        say(
            f"{len(specs) - len(finished)} of {len(specs)} runs failed; "
            f"{store.folder / 'summary.json'} has the causes.",
            "red",
        )
        raise Exit(2 if any(entry["status"] == "refused" for entry in entries.values()) else 1)
