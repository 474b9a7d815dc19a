"""The sections that demand response adds to cozy's report."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from cozy.base.errors import InputError, counted, listing
from cozy.demand.charts import Loads, delivery_chart, load_chart, read_loads
from cozy.demand.pooling import Group, Pooled, pool
from cozy.demand.scenario import DemandScenario
from cozy.demand.tables import headline_tables, tables_by
from cozy.report.contents import Report
from cozy.report.drawing import Chart
from cozy.report.formats import Cell, Column, Table
from cozy.report.sections import Block, Folded, Gap, Section
from cozy.report.sources import Sources
from cozy.report.tables import failures_table, inputs_table, run_notes
from cozy.study.cases import Entry
from cozy.study.caveats import about_seeds
from cozy.study.comparison import compare


class _Scores(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    events: int
    accepted: int
    accurate: int
    invalid_plans: int
    days: int
    delivered_kwh: float
    delivered_hvac_kwh: float | None = None  # Runs of protocol 1 lack these four.
    delivered_ev_kwh: float | None = None
    delivered_water_kwh: float | None = None
    delivered_chores_kwh: float | None = None
    rebound_kwh: float
    cost: float
    discomfort: float | None
    satisfaction: float | None
    services_met_pct: float | None


class _Finished(BaseModel):
    """What these sections rely on, beyond what every run has."""

    home: str
    region: str
    kpis: _Scores
    facts: dict[str, Any]
    settings: DemandScenario


def assemble(sources: Sources) -> Report:
    whole = [entry for entry in sources.entries if entry["status"] != "ok" or _is_whole(entry)]
    pooled, damaged = pool(whole), len(sources.entries) - len(whole)
    comparison, warnings, sections = pooled.comparison, list(pooled.warnings), []
    if damaged:
        warnings.append(f"Left out: {counted(damaged, 'run')} of demand response, damaged in summary.json.")
    headlines = headline_tables(pooled) if pooled.groups else []
    if pooled.groups:
        details = [Folded(f"By {key}", list(tables_by(pooled, key)), key == "region") for key in ("region", "home")]
        sections += [
            Section("demand", "Demand response", headlines),
            Section("demand-load", "Load against the counterfactual", list(_figures(pooled, _load))),
            Section("demand-delivery", "Delivery against acceptance", list(_figures(pooled, _delivery))),
            Section("demand-places", "Regions and homes", details),
            Section("demand-inputs", "Inputs of demand response", list(_inputs(pooled))),
        ]
    if comparison.failed:
        warnings.insert(0, f"{counted(len(comparison.failed), 'run')} did not finish. The report has the causes.")
        failures = replace(failures_table(comparison), name="demand-failures")
        sections.append(Section("demand-failures", "Failed runs of demand response", [failures]))
    return Report("Demand response with consent", _facts(pooled), warnings, sections, compare([]), tuple(headlines))


def _is_whole(entry: Entry) -> bool:
    try:
        return bool(_Finished.model_validate({**entry, "settings": entry["manifest"]["settings"]}).settings.events)
    except ValidationError:
        return False


def _facts(pooled: Pooled) -> dict[str, str]:
    runs = [run for group in pooled.groups for each in group.pools for run in each.runs]
    facts = {
        "Protocol": pooled.groups[0].name if len(pooled.groups) == 1 else f"{len(pooled.groups)} different ones",
        "Regions": listing(sorted({run["region"] for run in runs}), 4),
        "Homes": listing(sorted({run["home"] for run in runs}), 5),
        "Runs": f"{len(runs):,}",
        "Seeds": f"{len({run['seed'] for run in runs}):,}",
    }
    return facts if runs else {}


def _figures(pooled: Pooled, draw: Callable[[Group, str], Iterator[Block]]) -> Iterator[Block]:
    several = len(pooled.groups) > 1
    for number, group in enumerate(pooled.groups, start=1):
        yield from [f"{group.name}."] * several
        is_empty = not any(each.total("accepted") for each in group.pools)
        for block in ["No plan was accepted."] if is_empty else draw(group, f"-{number}" * several):
            yield replace(block, basis=_basis(group)) if isinstance(block, Chart) else block


def _basis(group: Group) -> str:
    """What an exported figure shows."""
    runs = [run for each in group.pools for run in each.runs]
    regions, homes = (listing(sorted({run[key] for run in runs}), 5) for key in ("region", "home"))
    return f"Protocol: {group.name}; Regions: {regions}; Homes: {homes}; {about_seeds(runs)}"


def _load(group: Group, suffix: str) -> Iterator[Block]:
    panels: dict[str, dict[str, Loads]] = {}
    for each in group.pools:
        for region, part in each.by(lambda run: str(run["region"])).items():
            try:
                if loads := read_loads(part):
                    panels.setdefault(region, {})[each.title] = loads
            except InputError as error:
                yield Gap(f"{each.title} in {region} is not drawn: {error}")
    if panels:
        yield load_chart(dict(sorted(panels.items())), f"demand-load{suffix}")


def _delivery(group: Group, suffix: str) -> Iterator[Block]:
    yield delivery_chart(group, f"demand-delivery{suffix}")


def _inputs(pooled: Pooled) -> Iterator[Block]:
    runs = pooled.comparison.runs
    described = {run["region"]: run["manifest"]["settings"]["description"] for run in runs}
    yield from (f"{region}: {text}." for region, text in sorted(described.items()) if text)
    rows: list[list[Cell]] = [
        [each.title, key, listing(dict.fromkeys(_shown(run["facts"].get(key)) for run in each.runs), 10)]
        for group in pooled.groups
        for each in group.pools
        for key in dict.fromkeys(key for run in each.runs for key in run["facts"])
    ]
    if rows:
        columns = [Column("Method"), Column("Fact"), Column("Its values in the runs")]
        yield Table("demand-facts", "What the methods say of themselves", columns, rows)
    inputs = inputs_table(pooled.comparison)
    yield Folded(inputs.title, [replace(inputs, name="demand-inputs")])
    if notes := run_notes(pooled.comparison):
        yield Folded("Notes from the runs", notes, is_open=len(notes) <= 8)


def _shown(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else "–" if value is None else str(value)
