"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest

import cozy
from cozy.control.trial import try_strategy
from cozy.scenario.documents import read_toml
from cozy.scenario.settings import Control, Energy, Envelope, Scenario
from cozy.strategies import find_strategy
from tests.support import ROOT, command, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), (name, anchor)
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8")


def test_every_setting_and_public_name_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = [*cozy.__all__, *(key for kind in (Scenario, Control, Envelope, Energy) for key in kind.model_fields)]
    assert [name for name in names if name not in manual] == []


@pytest.mark.parametrize("source", blocks("python.md", "python"), ids=["run", "step", "what if"])
def test_python_examples(source, capsys):
    exec(source, {})
    assert float(capsys.readouterr().out.split()[0]) > 0


def test_strategy_examples(tmp_path):
    for source in [*blocks("strategies.md", "python"), *blocks("forecasts.md", "python")]:
        assert try_strategy(find_strategy(str(write(tmp_path / "example.py", source)))).warnings == []


@pytest.mark.parametrize("page", ["scenarios.md", "rates.md", "inputs.md"])
def test_scenario_examples(tmp_path, page):
    for text in blocks(page, "toml"):
        path = write(tmp_path / "example.toml", text)
        assert cozy.load_scenario(path).model_fields_set >= set(read_toml(path))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["install.md", "walkthrough.md", "results.md", "models.md", "strategies.md", "studies.md", "reports.md"]
)
def test_commands(tmp_path, page):
    shutil.copytree(ROOT / "dt_prototype", tmp_path / "dt_prototype")
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    assert lines
    for line in lines:
        assert line.startswith("cozy ")
        done = command(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode == 0, (line, done.stderr)
