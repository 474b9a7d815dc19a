"""Regenerate the baselines: docs/baselines.md's tables and plot, docs/baselines.csv, and the README's headline.

python tools/baselines.py [FLAGS OF cozy run, such as --jobs 8 or --scheduler URL]

The runs go to results/baselines, so a second call does only what is missing or out of date.
"""

import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from cozy.report import read_comparison
from cozy.report.drawing import render
from cozy.report.formats import Cell, Column, ReportTable, as_csv, as_markdown
from cozy.report.overview_charts import pareto_chart
from cozy.report.tables import runs_table
from cozy.study.comparison import Case, Comparison, Row
from cozy.study.pareto import COMFORT, ENERGY, fixed_bands, standing
from cozy.study.scores import WORST_TENTH
from cozy.study.statistics import mean_of

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results" / "baselines"

CITIES, SEEDS, VARIANT_SEEDS = "Mumbai,Cairo,LA,Paris,Scranton", 3, 1
STRATEGIES = ("maj", "drift", "fair", "rule", "learn", "learn@empty=shared", "native")
STRATEGIES += ("const@width=1", "const", "const@width=4")
HEADLINE = ("maj", "drift", "fair", "rule", "learn", "const")
VARIANTS = {"s1_25": "--feedback", "pmv": "--sensation", "table": "--sensation"}

_DIFFERENCES = [
    Column("Δ worst tenth", "points", 1, interval=True),
    Column("Δ dissatisfied", "points", 1, interval=True),
    Column("Δ HVAC energy", "%", 1, interval=True),
]


def simulate(name: str, strategies: Sequence[str], seeds: int, *flags: str) -> Comparison:
    matrix = ["-s", ",".join(strategies), "--city", CITIES, "--seeds", str(seeds), *flags, *sys.argv[1:]]
    subprocess.run([sys.executable, ROOT / "main.py", *matrix, "--no-report", "--out", RESULTS / name], check=True)
    comparison = read_comparison([RESULTS / name], "maj")
    if comparison.warnings:
        sys.exit(f"{RESULTS / name} mixes runs of other code or settings. Remove it. {comparison.warnings[0]}")
    return comparison


def row_of(case: Case, strategy: str) -> Row:
    return next(row for row in case.rows if row.strategy == strategy)


def over_cities(cases: Sequence[Case], strategy: str) -> list[Cell]:
    """One seed has the same people in every city, so cities are averaged within a seed, each with equal weight."""

    def change(case: Case, seed: int, score: str) -> float:
        ours, theirs = (row_of(case, name).runs[seed]["kpis"][score] for name in (strategy, "maj"))
        return 100 * (ours / theirs - 1) if score == ENERGY else ours - theirs

    levels = [fmean(row_of(case, strategy).mean(score) for case in cases) for score in (WORST_TENTH, COMFORT)]
    changes = [
        mean_of([fmean(change(case, seed, score) for case in cases) for seed in row_of(cases[0], strategy).runs])
        for score in (WORST_TENTH, COMFORT, ENERGY)
    ]
    return [*levels, *([None] * 3 if strategy == "maj" else changes)]


def summary(first: str, rows: dict[str, list[Cell]]) -> ReportTable:
    columns = [Column(first), Column("Worst tenth", "%", 1), Column("Dissatisfied", "%", 1), *_DIFFERENCES]
    return ReportTable("", "", columns, [[name, *cells] for name, cells in rows.items()])


def by_city(cases: Sequence[Case]) -> ReportTable:
    def cell(row: Row) -> str:
        return f"{row.mean(COMFORT):.1f} / {row.mean(ENERGY):,.0f}"

    rows = [[name, *(cell(row_of(case, name)) for case in cases)] for name in STRATEGIES]
    return ReportTable("", "", [Column("Strategy"), *(Column(case.name) for case in cases)], rows)


def learn_by_city(cases: Sequence[Case]) -> ReportTable:
    rows = []
    for case in cases:
        learn, maj = row_of(case, "learn"), row_of(case, "maj")
        changes = [learn.difference(maj, score, percent=score == ENERGY) for score in (WORST_TENTH, COMFORT, ENERGY)]
        rows.append([case.name, *changes, str(standing(learn, list(fixed_bands(case).values())))])
    return ReportTable("", "", [Column("City"), *_DIFFERENCES, Column("Against const")], rows)


def fill(page: Path, **tables: ReportTable) -> None:
    """Replace what stands between <!-- NAME --> and <!-- end -->."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        (old,) = re.findall(rf"<!-- {name} -->\n.*?<!-- end -->", text, flags=re.DOTALL)
        text = text.replace(old, f"<!-- {name} -->\n{as_markdown(table)}<!-- end -->")
    page.write_text(text, encoding="utf-8")


def main() -> None:
    whole = simulate("strategies", STRATEGIES, SEEDS)
    variants = {name: simulate(name, ("maj", "learn"), VARIANT_SEEDS, flag, name) for name, flag in VARIANTS.items()}
    cases, docs = whole.cases, ROOT / "docs"
    means = {name: over_cities(cases, name) for name in STRATEGIES}
    fill(ROOT / "README.md", baselines=summary("Strategy", {name: means[name] for name in HEADLINE}))
    fill(
        docs / "baselines.md",
        summary=summary("Strategy", means),
        cities=by_city(cases),
        learn=learn_by_city(cases),
        variants=summary("learn under", {name: over_cities(each.cases, "learn") for name, each in variants.items()}),
    )
    (docs / "baselines.csv").write_text(as_csv(runs_table(whole)), encoding="utf-8")
    shown = [replace(case, rows=tuple(row for row in case.rows if row.strategy != "native")) for case in cases]
    (docs / "images" / "baselines.png").write_bytes(render(pareto_chart(whole, shown), "png"))


if __name__ == "__main__":
    main()
