"""`cozy list`."""

import ast
import inspect
from pathlib import Path


def list_() -> None:
    """Show the strategies, scenarios, cities and other choices."""
    from cozy.cli.terminal import print_table, say
    from cozy.control.loader import drop_in_files, own_settings
    from cozy.generate.cities import cities
    from cozy.occupants.sensation import MODELS
    from cozy.scenario import load_scenario, reference_scenarios
    from cozy.strategies import BUILT_IN

    strategies = [
        (name, " ".join(f"@{key}" for key in own_settings(source)), _first_line(inspect.getdoc(source)))
        for name, source in BUILT_IN.items()
    ]
    strategies += [(name, "", _describe(path)) for name, path in drop_in_files().items() if name not in BUILT_IN]
    feedback = [
        ("s1_25, s1_50, s1_75, s1_100", "Each person present votes with this chance, in percent"),
        ("s2_25, s2_50, s2_75, s2_100", "Votes are estimated from temperature and activity; + age; + gender; + weight"),
    ]
    print_table(("Strategy (-s)", "Settings", ""), strategies)
    say()
    print_table(("--scenario", ""), [(name, load_scenario(name).description) for name in reference_scenarios()])
    say()
    kinds = (("Measured typical years", False), ("Synthetic years", True))
    by_kind = [
        (kind, ", ".join(sorted(city.name for city in cities().values() if city.synthetic == flag)))
        for kind, flag in kinds
    ]
    print_table(("--city", ""), by_kind)
    say()
    print_table(("--sensation", ""), MODELS.items())
    say()
    print_table(("--feedback", ""), feedback)


def _describe(path: Path) -> str:
    """A drop-in file's docstring, read without running the file."""
    try:
        return _first_line(ast.get_docstring(ast.parse(path.read_bytes()))) or f"strategies/{path.name}"
    except (SyntaxError, ValueError, OSError):
        return f"strategies/{path.name} does not load; `cozy check {path.stem}` says why"


def _first_line(text: str | None) -> str:
    return (text or "").split("\n")[0].rstrip(".")
