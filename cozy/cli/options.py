"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Building = Annotated[
    str | None,
    Option(
        "-b", "--building", metavar="FILE", help="An .fmu, .idf or .epJSON file, a plan, or a name from `cozy list`."
    ),
]
ScenarioName = Annotated[
    str | None, Option("--scenario", help="A name from `cozy list`, or a TOML file. Flags override it.")
]
Weather = Annotated[Path | None, Option("--weather", help="An EPW file.")]
Start = Annotated[str | None, Option("--start", metavar="MM-DD", help="The first day; a full ISO date works too.")]
Debug = Annotated[bool, Option("--debug", help="Run in one process, and show tracebacks.")]
