"""`cozy make fmu`."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from cozy.base.files import check_output
from cozy.cli import options


def make_fmu(
    building: Annotated[
        str | None, Option("-b", "--building", help="An .idf or .epJSON file, a plan, or a reference building's name.")
    ] = None,
    city: Annotated[str | None, Option("--city", help="The built-in climate to enclose.")] = None,
    weather: options.Weather = None,
    scenario: options.ScenarioName = None,
    out: Annotated[Path, Option("-o", "--out", help="The file to write.")] = Path("in.fmu"),
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    debug: options.Debug = False,
) -> None:
    """Write a building and its weather as an FMI 2.0 co-simulation FMU."""
    from cozy.building.fmu.export import export_fmu
    from cozy.cli.terminal import say
    from cozy.conditions.weather import read_weather
    from cozy.generate.cast import places_used, read_occupants
    from cozy.generate.resolve import materialise
    from cozy.scenario import load_scenario

    check_output(out, "-o", (".fmu",), force)
    asked = load_scenario(scenario, building=building, city=city, weather=weather)
    with tempfile.TemporaryDirectory(prefix="cozy-") as folder:
        settled = materialise(asked, Path(folder))
        occupants, _ = read_occupants(settled.occupants, settled.date_order)
        export_fmu(settled, out, places_used(occupants, settled))
        assert settled.weather
        enclosed = read_weather(settled.weather)
    kind = "synthetic weather" if enclosed.synthetic else "weather"
    say(f"Wrote {out}: {asked.building}, with the {kind} of {enclosed.place}.")
    say("It runs in cozy with -b, and in any importer whose Python has cozy installed.")
