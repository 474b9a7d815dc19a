"""`cozy run`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.cli import options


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
    design_days: options.DesignDays = None,
    feedback: Annotated[
        list[str] | None,
        Option("--feedback", metavar="LIST", help="s1_25 to s1_100 (default), s2_25 to s2_100, or all."),
    ] = None,
    sensation: options.Sensation = None,
    comfort_data: options.ComfortData = None,
    start: options.Start = None,
    days: options.Days = None,
    seed: options.Seed = None,
    seeds: options.Seeds = None,
    study: Annotated[
        Path | None,
        Option("--study", metavar="FILE", help="A TOML file of runs and swept settings. Flags override it."),
    ] = None,
    baseline: Annotated[
        str | None, Option("--baseline", metavar="NAME", help="The strategy that the others are compared with.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    resume: options.Resume = False,
    timeout: options.Timeout = limits.TIMEOUT_S,
    no_report: options.NoReport = False,
    debug: options.Debug = False,
) -> None:
    """Simulate strategies and compare them."""
    from cozy.cli.comparison import print_comparison
    from cozy.cli.study import Destination, Running, run_study
    from cozy.study.definition import Flags, plan_study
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
    settings = files | {"design_days": design_days, "sensation": sensation, "start": start, "days": days, "seed": seed}
    strategies, cities, modes = (split_list(texts or []) for texts in (system, city, feedback))
    running = Running(Destination(out), jobs, scheduler, no_report, debug, resume, timeout)
    planned = plan_study(study, Flags(scenario, strategies, cities, modes, range(seeds or 0), baseline, settings))
    run_study(planned, running, print_comparison)
