"""`cozy dr`: demand response with consent."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Exit, Option, Typer

from cozy.cli import options
from cozy.cli.dr_survey import survey
from cozy.errors import InputError

if TYPE_CHECKING:
    from cozy.demand.matrix import Choices
    from cozy.study.report.formats import Table

Methods = Annotated[
    list[str] | None,
    Option(
        "-m",
        "--methods",
        metavar="LIST",
        help="no_dr, milp, mpc, ppo, agent, react or file.py:Class; by default, all that need no server.",
    ),
]
Homes = Annotated[
    list[str] | None,
    Option(
        "--homes",
        metavar="LIST",
        help="carers, commuters, flexible, home-office, roommates (the default is all), TOML files, or how many.",
    ),
]
Regions = Annotated[
    list[str] | None, Option("--regions", metavar="LIST", help="chicago, phoenix (the default is both) or TOML files.")
]
Prices = Annotated[Path | None, Option("--prices", metavar="FILE", help="A table of time and price_per_kwh.")]
Events = Annotated[
    Path | None, Option("--events", metavar="FILE", help="A table of start and end; by default, 18:00 to 19:00 daily.")
]
Consent = Annotated[str, Option("--consent", metavar="MODEL", help="formula, always, never or roleplay.")]
Seed = Annotated[int | None, Option("--seed", min=0, metavar="N", help="One seed; 0 by default.")]
Seeds = Annotated[int | None, Option("--seeds", min=1, max=10_000, metavar="N", help="Seeds 0 to N-1.")]
Jobs = Annotated[int | None, Option("--jobs", min=1, metavar="N", help="Runs at once; by default, the cores.")]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="URL", help="Run on a Dask cluster.")]
Out = Annotated[
    Path | None,
    Option("--out", help="The result folder, whose finished runs are reused; by default, results/result_<time>."),
]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]

dr = Typer(help="Demand response with households' consent.", rich_markup_mode=None, no_args_is_help=True)


class _Running(NamedTuple):
    seed: int | None
    seeds: int | None
    jobs: int | None
    scheduler: str | None
    out: Path | None
    no_report: bool
    debug: bool


@dr.command()
def run(
    methods: Methods = None,
    homes: Homes = None,
    regions: Regions = None,
    weather: options.Weather = None,
    prices: Prices = None,
    events: Events = None,
    start: options.Start = None,
    days: Annotated[
        int | None, Option("--days", metavar="N", help="How many days; 7 by default, or all that --events covers.")
    ] = None,
    consent: Consent = "formula",
    seed: Seed = None,
    seeds: Seeds = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
    no_report: NoReport = False,
    debug: options.Debug = False,
) -> None:
    """Compare methods, from the grid's request to the meter."""
    from cozy.demand.matrix import Choices
    from cozy.study.matrix import split_list

    choices = Choices(split_list(homes or []), split_list(regions or []), weather, prices, events, start, days, consent)
    _study(choices, split_list(methods or []), _Running(seed, seeds, jobs, scheduler, out, no_report, debug))


@dr.command()
def capacity(
    methods: Methods = None,
    homes: Homes = None,
    regions: Regions = None,
    weather: options.Weather = None,
    prices: Prices = None,
    events: Events = None,
    days: Annotated[
        int | None, Option("--days", min=1, metavar="N", help="Only the first N events of each month.")
    ] = None,
    consent: Consent = "formula",
    seed: Seed = None,
    seeds: Seeds = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
    no_report: NoReport = False,
    debug: options.Debug = False,
) -> None:
    """Score capacity reports: June is the pool, and July is held out."""
    from cozy.demand.matrix import Choices
    from cozy.study.matrix import split_list

    places = split_list(homes or []), split_list(regions or [])
    choices = Choices(*places, weather, prices, events, days=days, consent=consent, holds_out=True)
    _study(choices, split_list(methods or []), _Running(seed, seeds, jobs, scheduler, out, no_report, debug))


dr.command()(survey)


def print_tables(tables: Sequence["Table"]) -> None:
    from cozy.cli.terminal import print_table, say

    for table in (whole.for_reading() for whole in tables):
        say(f"\n{table.title}:\n")
        print_table(
            ["\n".join([*column.name.split(" ", 1), column.unit]).strip() for column in table.columns],
            ([" ".join(each.texts(cell)).strip() for each, cell in zip(table.columns, row)] for row in table.rows),
            sum(column.decimals is None for column in table.columns),
        )
        for text in table.notes:
            say(text, "dim")


def _study(choices: "Choices", methods: Sequence[str], running: _Running) -> None:
    from cozy.cli.progress import RunProgress
    from cozy.cli.run import _list_failures
    from cozy.cli.terminal import note, say
    from cozy.demand.matrix import plan_runs
    from cozy.demand.pooling import pool
    from cozy.demand.tables import headline_tables
    from cozy.study.conduct import conduct, mixed_inputs
    from cozy.study.launch import choose_executor, result_store
    from cozy.study.report import try_report

    if running.seeds and running.seed is not None:
        raise InputError("--seed and --seeds are both given. Keep one.")
    wanted = running.out and running.out.absolute()  # A method's file may change the working folder as it loads.
    specs = plan_runs(choices, methods, range(running.seeds) if running.seeds else [running.seed or 0])
    progress = RunProgress([spec.name for spec in specs])
    executor = choose_executor(len(specs), running.jobs, running.scheduler, running.debug, progress.note)
    with result_store(wanted, specs) as (store, named), progress:
        entries = conduct(specs, store, executor, progress)

    shown, pooled = running.out or named, pool(entries)
    for text in (*mixed_inputs(specs, entries), *pooled.warnings):
        progress.note(text)
    if pooled.groups:
        print_tables(headline_tables(pooled))
        say()
        if not running.no_report and (page := try_report(store, shown, None, running.debug, note)):
            say(f"Report: {page}")
        say(f"Results: {shown}")
    if failed := [(spec.name, entry) for spec, entry in zip(specs, entries) if entry["status"] != "ok"]:
        _list_failures(failed, len(specs), shown)
        raise Exit(2 if any(entry["status"] == "refused" for _, entry in failed) else 1)
