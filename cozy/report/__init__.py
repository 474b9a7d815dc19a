"""The report: one page, and its tables and figures as files. matplotlib is imported only once one is made."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cozy.base.errors import InputError, listing
from cozy.base.files import read_bytes, write_output
from cozy.report.sources import Sources, read_sources
from cozy.study.baseline import remembered_baseline
from cozy.study.cases import natural
from cozy.study.caveats import about_seeds
from cozy.study.comparison import Comparison, Row, compare
from cozy.study.kinds import KINDS, USUAL, find_kind

if TYPE_CHECKING:
    from cozy.report.contents import Report


def write_report(folder: Path, baseline: str | None = None) -> Path:
    """Write `report.html` in a result folder, for every run in its `summary.json`."""
    return write_page(read_report([folder], baseline), folder / "report.html")


def read_comparison(paths: Sequence[Path], baseline: str | None = None) -> Comparison:
    """The runs under some paths, ready for `tables` and `overview_charts`."""
    return _compared(_of_kind(read_sources(paths), USUAL), paths, baseline)


def read_report(paths: Sequence[Path], baseline: str | None = None) -> "Report":
    """Another kind of run has the page to itself, or else follows the usual ones."""
    sources = read_sources(paths)
    from cozy.report.contents import assemble

    usual = _of_kind(sources, USUAL)
    report = assemble(usual, _compared(usual, paths, baseline))
    for name in KINDS:
        if (own := _of_kind(sources, name)).entries and (page := find_kind(name).page):
            more = _with_basis(page(own), own)
            report = replace(
                report if report.sections else more,
                warnings=list(dict.fromkeys([*report.warnings, *more.warnings])),
                sections=[*report.sections, *more.sections],
                headlines=(*report.headlines, *more.headlines),
            )
    return report


def write_page(report: "Report", path: Path) -> Path:
    """It replaces an earlier report, and nothing else."""
    from cozy.report.page import SIGNATURE, as_html

    cure = "Move it away, or give `cozy report` another name with --out."
    if path.exists() and SIGNATURE.encode() not in read_bytes(path)[:1000]:
        raise InputError(f"{path} is not a report of cozy's, so it is left as it is. {cure}")
    write_output(path, as_html(report).encode(errors="replace"), "Give `cozy report` another place with --out.")
    return path


def _of_kind(sources: Sources, kind: str) -> Sources:
    return replace(sources, entries=[entry for entry in sources.entries if entry.get("kind", USUAL) == kind])


def _with_basis(report: "Report", sources: Sources) -> "Report":
    """Give each section the facts at the head of its page, for the tables and figures that state no basis."""
    facts = [f"{name}: {text}" for name, text in report.facts.items() if name not in ("Runs", "Seeds")]
    basis = "; ".join([*facts, about_seeds(sources.entries)])
    return replace(report, sections=[replace(section, basis=section.basis or basis) for section in report.sections])


def _remembered_baselines(sources: Sources, paths: Sequence[Path]) -> list[str]:
    """Those of the folders that were named, or else those of the result folders that the runs lie in."""
    if len({entry["strategy"] for entry in sources.entries}) < 2:
        return []
    for folders in (paths, {entry["folder"] for entry in sources.entries}):
        if found := {name for folder in folders if (name := remembered_baseline(folder))}:
            return sorted(found)
    return []


def _compared(sources: Sources, paths: Sequence[Path], baseline: str | None) -> Comparison:
    """Folders list their runs in no useful order, so cases go by name, each with the baseline first."""
    wanted = [baseline] if baseline else _remembered_baselines(sources, paths)
    comparison = compare(sources.entries, wanted[0] if len(wanted) == 1 else None)
    if len(wanted) > 1:
        warning = (
            f"The folders have different baselines ({listing(wanted, 5)}). Here every difference is from "
            f"{comparison.baseline}; --baseline chooses another."
        )
        comparison = replace(comparison, warnings=(*comparison.warnings, warning))

    def order(row: Row) -> tuple[bool, list[tuple[str, float]]]:
        return row.strategy != comparison.baseline, natural(row.strategy)

    cases = [
        replace(case, rows=tuple(sorted(case.rows, key=order)))
        for case in sorted(comparison.cases, key=lambda case: natural(case.name))
    ]
    return replace(comparison, cases=tuple(cases))
