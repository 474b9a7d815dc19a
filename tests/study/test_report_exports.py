"""A report stays true once it has left its folder: the same baseline, its warnings, and nothing stale or private."""

import csv
import html
import json
import shutil
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from cozy.base.errors import InputError
from cozy.cli.report import OTHER_KINDS
from cozy.report import read_comparison, read_report, write_report
from cozy.report.export import export_files
from cozy.report.formats import Column, ReportTable, as_csv
from cozy.study.cases import without_folders
from cozy.study.caveats import about_seeds
from cozy.study.comparison import BASELINE_FILE, remember_baseline
from tests.study.entries import entry, write_summary
from tests.support import ROOT, command, write

STORED = ROOT / "tests" / "release" / "format-1"


def report(folder, *arguments):
    return command("report", folder, *arguments, cwd=folder).returncode


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def words(path):
    """A file's text on one line, without the escapes of its format."""
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".svg":
        text = " ".join(ElementTree.fromstring(text).itertext())
    return " ".join(html.unescape(unquote(text)).replace("\\", "").split())


def unplotted(strategy, dissatisfied_pct, **more):
    """A run without energy has no figure, and so its report is quick."""
    return entry(strategy, comfort=dissatisfied_pct, energy=None, **more)


@pytest.fixture
def folder(tmp_path):
    return write_summary(tmp_path / "all" / "R", [unplotted("maj", 10.0), unplotted("const", 14.0)])


def test_an_export_keeps_the_baseline_of_the_folders_page(folder, tmp_path):
    assert report(folder, "--baseline", "const") == 0
    page = (folder / "report.html").read_bytes()
    assert report(folder, "--export", tmp_path / "P") == 0
    assert (folder / "report.html").read_bytes() == page
    differences = [(row["Strategy"], row["Δ Dissatisfied (points)"]) for row in rows(tmp_path / "P" / "comparison.csv")]
    assert differences == [("const", ""), ("maj", "-4.0")]


def test_a_page_written_elsewhere_leaves_the_folders_baseline(folder, tmp_path):
    remember_baseline(folder, "const")
    assert report(folder, "--baseline", "maj", "--out", tmp_path / "other.html") == 0
    assert report(folder, "--baseline", "nobody") == 2
    (folder / "seed0").mkdir()
    for path in (folder, folder.parent, folder / "summary.json", folder / "seed0"):
        assert read_comparison([path]).baseline == "const"


def test_folders_with_different_baselines(folder, tmp_path):
    other = write_summary(tmp_path / "all" / "S", [unplotted("fair", 8.0)])
    remember_baseline(folder, "const")
    assert read_comparison([other, folder]).baseline == "const"
    remember_baseline(other, "fair")
    merged = read_comparison([other, folder])
    assert (merged.baseline, len(merged.warnings)) == ("maj", 1)
    assert report(folder.parent, "--baseline", "fair") == 0
    again = read_report([folder.parent])
    assert (again.comparison.baseline, again.warnings) == ("fair", [])


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 2, "baseline": "maj"}'])
def test_a_baseline_file_that_cannot_be_read_is_refused_and_kept(folder, text):
    write(folder / BASELINE_FILE, text)
    for use in (lambda: read_comparison([folder]), lambda: remember_baseline(folder, "maj")):
        with pytest.raises(InputError, match=BASELINE_FILE):
            use()
    assert (folder / BASELINE_FILE).read_text() == text


@pytest.mark.slow
def test_a_runs_baseline_lasts_through_later_commands(cozy_run, tmp_path):
    common = ("--days", 1, "--start", "07-03", "--out", "R")
    assert cozy_run("-s", "maj,const", "--baseline", "const", *common)[0] == 0
    code, printed = cozy_run("-s", "maj,const", *common)
    assert code == 0 and "Differences from const" in printed
    assert read_comparison([tmp_path / "R"]).baseline == "const"


@pytest.mark.slow
def test_every_exported_file_has_the_warnings_case_and_seed(tmp_path):
    folder = shutil.copytree(STORED / "results", tmp_path / "R")
    runs = json.loads((folder / "summary.json").read_text())["runs"]
    write_summary(folder, [*runs, entry("mine", status="failed", error="KeyError")])
    made = read_report([folder])
    (case,) = made.comparison.cases
    written = export_files(made, tmp_path / "P", "svg").written
    assert {"people.csv", "months.tex", "week.svg", "pareto.svg", "inputs.md"} <= set(written)
    for name in written:
        text = words(tmp_path / "P" / name)
        assert made.warnings[0] in text, name
        assert name.startswith("failures") or (case.name in text and f"seed {runs[0]['seed']}" in text.lower()), name
    for name in ("people.csv", "months.csv"):
        assert {(row["Case"], row["Seed"]) for row in rows(tmp_path / "P" / name)} == {
            (case.name, str(runs[0]["seed"]))
        }


@pytest.mark.slow
def test_demand_responses_files_warn_where_methods_met_different_homes(tmp_path):
    folder = shutil.copytree(STORED / "demand", tmp_path / "R")
    (run,) = json.loads((folder / "summary.json").read_text())["runs"]
    write_summary(folder, [run, run | {"seed": 7}, run | {"strategy": "mpc"}])
    made = read_report([folder], other_kinds=OTHER_KINDS)
    (warning,) = [text for text in made.warnings if "mpc" in text]
    written = export_files(made, tmp_path / "P", "svg").written
    assert {"demand-meter.csv", "demand-consent-by-home.md", "demand-delivery.svg"} <= set(written)
    for name in written:
        text = words(tmp_path / "P" / name)
        assert warning in text and "seeds 0, 7" in text and "phoenix" in text, name


def test_tables_carry_the_warnings_and_gaps_of_the_page(folder, tmp_path):
    write_summary(folder, [unplotted("maj", 10.0, seed=3), unplotted("const", 14.0, seed=4), 7])
    made = read_report([folder])
    export_files(made, tmp_path / "P", "svg")
    (row, _) = rows(tmp_path / "P" / "scores.csv")
    assert row["Basis"] == "office: Paris; 1 day from 2023-01-02; seeds 3 to 4"
    for text in (row["Warnings"], words(tmp_path / "P" / "inputs.md"), words(tmp_path / "P" / "runs.tex")):
        assert all(part in text for part in (made.warnings[0], "run 3 of summary.json", "Not plotted"))


@pytest.mark.parametrize(
    ("seeds", "text"),
    [([4], "seed 4"), ([2, 0, 1, 1], "seeds 0 to 2"), ([0, 1, 5, 7, 8, 9], "seeds 0 to 1, 5, 7 to 9")],
)
def test_seeds_in_words(seeds, text):
    assert about_seeds({"seed": seed} for seed in seeds) == text


def test_an_export_removes_its_own_outdated_files_and_no_others(folder, tmp_path):
    paper, runs = tmp_path / "P", [unplotted("maj", 10.0)]
    write_summary(folder, [*runs, entry("mine", status="failed", error="KeyError")])
    export_files(read_report([folder]), paper, "svg")
    theirs = [write(paper / "failures.tex", "edited"), write(paper / "week.pdf", "mine")]
    exported = export_files(read_report([write_summary(folder, runs)]), paper, "svg")
    assert (exported.removed, exported.outdated) == (["failures.csv", "failures.md"], ["failures.tex"])
    assert set(paper.glob("[!.]*")) == {*theirs, *(paper / name for name in exported.written)}


@pytest.mark.slow
def test_no_figure_outlives_its_numbers(tmp_path):
    folder, paper = tmp_path / "R", tmp_path / "P"
    write_summary(folder, [entry(settings={"city": city}) for city in ("Paris", "Cairo")])
    export_files(read_report([folder]), paper, "svg")
    assert {path.name for path in paper.glob("*.svg")} == {"pareto.svg", "pareto-1.svg", "pareto-2.svg"}
    export_files(read_report([write_summary(folder, [entry("fair")])]), paper, "pdf")
    assert {path.name for path in paper.glob("*.[sp][vd][gf]")} == {"pareto.svg", "pareto.pdf"}
    assert "fair" in words(paper / "pareto.svg") and "Cairo" not in words(paper / "pareto.svg")


def test_no_page_or_file_names_the_authors_folders(tmp_path):
    home = tmp_path / "ann lee" / "private"
    own = {"label": "mine", "settings": {"table": f"{home}/gains.csv"}, "model": f"{home}/small.gguf"}
    runs = [
        unplotted("maj", 10.0, settings={"building": home / "office.idf"}, notes=[f"{home}/stays.csv: a row is odd."]),
        unplotted("mine@table=_ann_lee_private_gains.csv", 9.0, manifest={"strategy": own}),
        entry("broken", status="failed", error=f'File "{home}/broken.py", line 3, and C:\\Users\\private\\b.py'),
        7,
    ]
    folder = write_summary(home / "R", runs)
    day = {"cooling_consumption": None, "heating_consumption": None, "itc": {"1": 7.0}, "equality": {"1": 0.0}}
    for name in ("a", "b"):
        (home / name / "out").mkdir(parents=True)
        write(home / name / "out" / "majs1_75.json", json.dumps({"2010-01-31": day}))
    assert report(home, "--out", tmp_path / "P" / "page.html", "--export", tmp_path / "P", "--format", "svg") == 0
    for path in (tmp_path / "P").iterdir():
        assert not any(name in words(path) for name in ("private", "ann lee", tmp_path.name)), path.name
    page = words(write_report(folder))
    assert all(
        name in page for name in ("stays.csv: a row", '"broken.py", line 3', "mine@table=gains.csv (small.gguf)")
    )
    assert [row["Case"] for row in rows(tmp_path / "P" / "cozybench.csv")] == ["a/out", "b/out"]


def test_settings_that_name_files_of_one_name_stay_apart(folder):
    def run(place):
        return unplotted(
            f"mine@w=_me_{place}_w.npz", 9.0, manifest={"strategy": {"settings": {"w": f"/me/{place}/w.npz"}}}
        )

    comparison = read_comparison([write_summary(folder, [run("a"), run("b")])], "mine@w=_me_b_w.npz")
    assert (comparison.strategies, comparison.warnings) == (["mine@w=b/w.npz", "mine@w=a/w.npz"], ())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/ann/a.idf gives 3 kWh/m², as /srv/b.idf does.", "a.idf gives 3 kWh/m², as b.idf does."),
        (r"In C:\Users\Ann Lee\OneDrive - A University\a.idf, line 2", "In a.idf, line 2"),
        (r"No such file: 'C:\\Users\\ann\\a.csv'", "No such file: 'a.csv'"),
        (r"(\\server\share\a.csv), ~/work/b.csv and ../../ann/c.csv", "(a.csv), b.csv and c.csv"),
        ("https://example.org/v1/models, 1/2/2023, A / B / C, </b></i>, Paris/seed1/maj.json", None),
    ],
)
def test_paths_lose_their_folders(text, shown):
    assert without_folders(text) == (shown or text)


def test_an_id_that_looks_like_a_path_is_kept():
    table = ReportTable("t", "T", [Column("Zone", verbatim=True)], [["/site/floor1/east"]])
    assert as_csv(table).splitlines()[1] == "/site/floor1/east,,"
