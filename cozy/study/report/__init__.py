"""The report: one page, and its tables and figures as files."""

import html
import json
from pathlib import Path

from cozy.files import read_text, write_output
from cozy.study.comparison import compare


def write_report(folder: Path, baseline: str | None = None) -> Path:
    """Write `report.html` in a result folder, for every run in its `summary.json`."""
    comparison = compare(json.loads(read_text(folder / "summary.json"))["runs"], baseline)
    lines = (f"{case.name} {row.title}: {row.mean('hvac_kwh')} kWh" for case in comparison.cases for row in case.rows)
    page = '<!doctype html><meta charset="utf-8"><meta name="generator" content="cozy report, format 1">'
    page += "".join(f"<p>{html.escape(line)}</p>" for line in lines)
    write_output(path := folder / "report.html", page.encode(), "Choose another --out.")
    return path
