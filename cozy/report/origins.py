"""The tables that say what was run, on what, and what failed."""

from collections import defaultdict
from collections.abc import Iterator

from cozy.base.errors import listing
from cozy.report.formats import Cell, Column, Table
from cozy.study.cases import facts_of, path_tail
from cozy.study.comparison import Case, Comparison

_HASH_SHOWN = 12


def inputs_table(comparison: Comparison) -> Table:
    users: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for case in comparison.cases:
        for source in _inputs(case):
            users[source][case.in_a_list] = None
    roles = list(dict.fromkeys(role for role, _, _ in users))
    cases = len(comparison.cases)
    rows: list[list[Cell]] = [
        [role, source, digest[:_HASH_SHOWN], digest, _used_by(list(names), cases)]
        for (role, source, digest), names in sorted(users.items(), key=lambda item: roles.index(item[0][0]))
    ]
    columns = [Column("Input"), Column("Source"), Column("SHA-256 starts"), Column("SHA-256", csv_only=True)]
    return Table("inputs", "Where each input came from", [*columns, Column("Used in")], rows)


def cases_table(comparison: Comparison) -> Table:
    """Every setting on which the cases differ. It has no rows where their names say it all."""
    cases = comparison.cases
    keys = list(cases[0].differences) if cases else []
    told = not cases or all(key in cases[0].keys or key.startswith(("weather", "rates.")) for key in keys)
    rows = [] if told else [[case.name, *case.differences.values()] for case in cases]
    return Table("cases", "How the cases differ", [Column("Case"), *map(Column, keys)], rows)


def failures_table(comparison: Comparison) -> Table:
    has_folders = any(run.get("subfolder") for run in comparison.failed)  # They name the swept values.
    keys = ("strategy", "city", "feedback", "seed", *["subfolder"] * has_folders, "status", "error")
    rows = [["" if run.get(key) is None else str(run[key]) for key in keys] for run in comparison.failed]
    columns = [Column("Cause" if key == "error" else key.capitalize()) for key in keys]
    return Table("failures", "Runs that did not finish", columns, rows)


def run_notes(comparison: Comparison) -> list[str]:
    """What the runs said, each with the strategies that said it unless all did."""
    sayers: dict[str, dict[str, None]] = defaultdict(dict)
    for row in comparison.rows:
        for note in (note for run in row.runs.values() for note in run.get("notes", [])):
            sayers[note][row.strategy] = None
    everyone = len(comparison.strategies)
    return [note if len(who) == everyone else f"{listing(who, 5)}: {note}" for note, who in sayers.items()]


def _inputs(case: Case) -> Iterator[tuple[str, str, str]]:
    """Each input's role, source and hash. Paths are cut short, since a report is passed around."""
    manifest = case.manifest
    settings, weather, rates = manifest["settings"], manifest["weather"], manifest["rates"]
    files = {key: fact for key, fact in sorted(facts_of(manifest), key=lambda item: item[0]) if fact.path}
    climate = {True: "synthetic", False: "from a weather file", None: "as the building has it"}[
        weather.get("synthetic")
    ]
    for key, fact in files.items():
        source = path_tail(fact.path, 1)
        if key == "weather":
            source = f"{weather.get('place')}, {climate}: {path_tail(fact.path, 1)}"
        yield key.rpartition("inputs.")[2].replace("_", " ").capitalize(), source, fact.value.partition(":")[0]
    if "weather" not in files:
        yield "Weather", ", ".join(filter(None, (weather.get("place"), climate))), ""
    if "profiles" not in files:
        yield "Profiles", "no table: from the occupants' file, or drawn from the seed", ""
    if "sensation" not in files:
        yield "Sensation", f"the built-in model {settings.get('sensation')}", ""
    yield "Scores and sensation models", f"revision {case.revision}", ""
    yield "Feedback", str(settings.get("feedback")), ""
    yield "Period", f"{case.period}, in rounds of {settings.get('round_minutes')} minutes", ""
    origins = {"example": "example rates, not a utility's", "scenario": "the scenario's own", None: "none"}
    prices, carbon = (origins.get(rates.get(key), str(rates.get(key))) for key in ("prices", "carbon"))
    yield "Prices", prices + (f", in {case.currency}" if case.currency else ""), ""
    yield "Carbon intensity", carbon, ""
    for row in case.rows:
        if digest := row.first["manifest"]["strategy"].get("sha256"):
            yield "Strategy file", row.title, str(digest)
        if model := row.first["manifest"]["strategy"].get("model"):
            yield "Language model", str(model), ""
        for run in row.runs.values():
            versions = run["manifest"]["versions"].items()
            named = (str(version) if name == "engine" else f"{name} {version}" for name, version in versions)
            yield "Versions", ", ".join(named), ""


def _used_by(names: list[str], cases: int) -> str:
    if len(names) == cases:
        return "all cases" if cases > 1 else ""
    return listing(names, 5)
