"""What a strategy rests on, found without an engine."""

import pytest

from cozy.plugins import forget_folders
from cozy.provenance import footprints, strategy_facts
from cozy.strategies import find_strategy
from tests.study.folders import tree
from tests.support import write


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Calls a strategy once. Returns a function that says whether that run could be reused."""
    monkeypatch.chdir(tmp_path)

    def run(body):
        head = "from pathlib import Path\nP = Path(__file__).with_suffix('.json')\ndef mine():\n    "
        file = write(tmp_path / "mine.py", head + body)
        find_strategy("mine.py").source()
        used = footprints(file, None)["strategy"]
        return lambda: not used.differences(footprints(find_strategy("mine.py").file, None)["strategy"])

    yield run
    forget_folders()


def test_a_file_that_was_written_and_would_now_be_loaded_counts(ran, tmp_path):
    params = write(tmp_path / "mine.json", "")
    is_reused = ran("P.read_text() if P.stat().st_size else P.write_text('20')")
    assert is_reused()
    write(params, "25")
    assert not is_reused()


def test_a_log_of_code_that_tests_for_no_file_does_not(ran, tmp_path):
    is_reused = ran("P.write_text('called')")
    tree(tmp_path, {"mine.json": "called by another run", "new.txt": ""})
    assert is_reused()


@pytest.mark.parametrize("name", ["mine.json", "data/East.json"])
def test_a_new_file_counts_for_code_that_tests_for_files(ran, tmp_path, name):
    is_reused = ran("return P.exists()")
    tree(tmp_path, dict.fromkeys(["results/a/records/x", "results/a/maj.json", "__pycache__/x", ".hidden"], ""))
    assert is_reused()
    tree(tmp_path, {name: ""})
    assert not is_reused()


def facts_in_a_notebook(cell):
    exec(cell, names := {"__name__": "notebook"})
    return strategy_facts(find_strategy(names["mine"]))


@pytest.mark.parametrize(
    "cell",
    [
        "def mine(): return N",
        "def mine(k=N): return k",
        "mine = (lambda k: lambda: k)(N)",
        "K = {'k': [N]}\ndef helper(): return K or helper()\ndef mine(): return [helper() for _ in 'a']",
        "import numpy as np\nW = np.full(2000, N)\ndef mine(): return np.mean(W)",
        "import functools\n@functools.cache\ndef helper(): return N\ndef mine(): return helper()",
        "import cozy\nclass Base:\n k = cozy.Band(N, 9)\nclass mine(Base):\n def decide(self, o): return super().k",
        "class mine:\n @classmethod\n def decide(cls, o): return N",
    ],
)
def test_code_passed_from_python_is_told_apart(cell):
    one, again, other = (facts_in_a_notebook(cell.replace("N", number)) for number in "112")
    assert one == again != other
    assert not one["opaque"]


def test_what_cannot_be_looked_into_is_marked():
    assert facts_in_a_notebook("model = object()\ndef mine(): return model")["opaque"]
    assert "code" not in strategy_facts(find_strategy("maj"))
