"""A report's figures and tables as files, in a folder that may hold other people's."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from cozy.errors import InputError, listing
from cozy.files import sha256, write_output
from cozy.study.pareto import point_of
from cozy.study.report import tables
from cozy.study.report.contents import Report
from cozy.study.report.daily import read_json
from cozy.study.report.drawing import Chart, render
from cozy.study.report.formats import Table, as_csv, as_latex, as_markdown
from cozy.study.report.overview_charts import pareto_chart
from cozy.study.report.sections import Block, Folded, Gallery

_LEDGER, _FORMAT = ".cozy-export.json", 1
_CURE = "Choose another folder with --export."
_MOST_PANELS = 12


def export_files(report: Report, folder: Path, kind: str) -> list[Path]:
    """Write every figure as `kind` and every table three ways. It replaces only its own, unedited files."""
    files = {}
    for item in _items(report):
        if isinstance(item, Chart):
            files[f"{item.name}.{kind}"] = render(item, kind)
        elif item.rows:
            files[f"{item.name}.csv"] = as_csv(item).encode("utf-8-sig")  # Without the mark Excel garbles names.
            files[f"{item.name}.md"] = as_markdown(item).encode()
            files[f"{item.name}.tex"] = as_latex(item).encode()

    ours = _read_ledger(folder / _LEDGER)
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    existing = [name for name in files if (folder / name).exists()]
    if foreign := [name for name in existing if sha256(folder / name) not in (ours.get(name), digests[name])]:
        raise InputError(
            f"{folder}: {listing(foreign, 5)} would be replaced, but cozy did not write that or it has been edited. "
            f"Move it away, or choose another folder with --export."
        )
    try:
        for name, data in files.items():
            write_output(folder / name, data, _CURE)
            ours[name] = digests[name]
    finally:
        write_output(folder / _LEDGER, json.dumps({"format": _FORMAT, "files": ours}, indent=1).encode(), _CURE)
    return [folder / name for name in files]


def _items(report: Report) -> list[Chart | Table]:
    comparison = report.comparison
    items = [item for section in report.sections for item in _within(section.blocks)]
    # The page splits the scores and the plot to fit a screen. Files have them whole, under the same names.
    items += [make(comparison) for make in (tables.scores_table, tables.differences_table, tables.runs_table)]
    if len(comparison.cases) == 1:
        items = [item for item in items if item.name != "pareto-1"]
    if len(comparison.cases) <= _MOST_PANELS and any(map(point_of, comparison.rows)):
        items.append(pareto_chart(comparison))
    return list({(type(item), item.name): item for item in items}.values())


def _within(blocks: Sequence[Block]) -> Iterator[Chart | Table]:
    for block in blocks:
        if isinstance(block, Chart | Table):
            yield block
        elif isinstance(block, Gallery):
            yield from block.charts
        elif isinstance(block, Folded):
            yield from _within(block.blocks)


def _read_ledger(path: Path) -> dict[str, str]:
    """The hash of each file that earlier exports wrote."""
    match read_json(path) if path.exists() else {"format": _FORMAT, "files": {}}:
        case {"format": 1, "files": dict(files)}:
            return files
    raise InputError(f"{path} is not a list of exported files in format {_FORMAT}. {_CURE}")
