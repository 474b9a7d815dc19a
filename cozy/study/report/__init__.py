"""The report: one page, and its tables and figures as files. matplotlib is imported only once one is made."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cozy.errors import InputError
from cozy.files import read_bytes, write_output
from cozy.study.cases import natural
from cozy.study.comparison import Comparison, Row, compare
from cozy.study.kinds import KINDS, USUAL, find_kind
from cozy.study.report.sources import Sources, read_sources

if TYPE_CHECKING:
    from cozy.study.report.contents import Report


def write_report(folder: Path, baseline: str | None = None) -> Path:
    """Write `report.html` in a result folder, for every run in its `summary.json`."""
    return write_page(read_report([folder], baseline), folder / "report.html")


def read_comparison(paths: Sequence[Path], baseline: str | None = None) -> Comparison:
    """The runs under some paths, ready for `tables` and `overview_charts`."""
    return _compared(_of_kind(read_sources(paths), USUAL), baseline)


def read_report(paths: Sequence[Path], baseline: str | None = None) -> "Report":
    """Another kind of run has the page to itself, or else follows the usual ones."""
    sources = read_sources(paths)
    from cozy.study.report.contents import assemble

    usual = _of_kind(sources, USUAL)
    report = assemble(usual, _compared(usual, baseline))
    for name in KINDS:
        if (own := _of_kind(sources, name)).entries and (page := find_kind(name).page):
            more = page(own)
            report = replace(
                report if report.sections else more,
                warnings=list(dict.fromkeys([*report.warnings, *more.warnings])),
                sections=[*report.sections, *more.sections],
                headlines=(*report.headlines, *more.headlines),
            )
    return report


def write_page(report: "Report", path: Path) -> Path:
    """It replaces an earlier report, and nothing else."""
    from cozy.study.report.page import SIGNATURE, as_html

    cure = "Move it away, or give `cozy report` another name with --out."
    if path.exists() and SIGNATURE.encode() not in read_bytes(path)[:1000]:
        raise InputError(f"{path} is not a report of cozy's, so it is left as it is. {cure}")
    write_output(path, as_html(report).encode(errors="replace"), "Give `cozy report` another place with --out.")
    return path


def _of_kind(sources: Sources, kind: str) -> Sources:
    return replace(sources, entries=[entry for entry in sources.entries if entry.get("kind", USUAL) == kind])


def _compared(sources: Sources, baseline: str | None) -> Comparison:
    """Folders list their runs in no useful order, so cases go by name, each with the baseline first."""
    comparison = compare(sources.entries, baseline)

    def order(row: Row) -> tuple[bool, list[tuple[str, float]]]:
        return row.strategy != comparison.baseline, natural(row.strategy)

    cases = [
        replace(case, rows=tuple(sorted(case.rows, key=order)))
        for case in sorted(comparison.cases, key=lambda case: natural(case.name))
    ]
    return replace(comparison, cases=tuple(cases))
