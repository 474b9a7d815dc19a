"""A user's code is seeded, and whatever it does, the command tells the truth and the other runs finish."""

import os
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cozy
from cozy.base.draws import GlobalGenerators
from cozy.control.trial import try_strategy
from cozy.strategies import find_strategy
from cozy.study import watchdog
from tests.study.folders import contents, runs, tree
from tests.support import command, spawn_command, write

DICE = """
import random
import numpy as np
AT_IMPORT = random.random()
def dice(zone):
    return AT_IMPORT + random.random() + np.random.random() if zone == "East" else 0
"""
NOISY_MODEL = """
import random
import numpy as np
class Noisy:
    def feel(self, person, room):
        return random.gauss(0, 1) + np.random.normal()
"""


def first_verdict(seed):
    """What `dice` answers first, worked out with generators of its own."""
    python = random.Random(seed)
    return python.random() + python.random() + np.random.RandomState(seed).random()


def statuses(folder):
    return {run["strategy"]: run["status"] for run in runs(folder)}


def test_cozy_run_seeds_a_strategy_and_leaves_the_callers_state_alone(tmp_path, scenario, monkeypatch):
    tree(tmp_path, {"code/dice.py": "import os\nos.chdir(os.path.dirname(__file__))" + DICE})
    monkeypatch.chdir(tmp_path)
    random.seed(1)
    np.random.seed(1)
    np.random.normal()  # NumPy now holds the second of a pair.
    result = cozy.run(scenario(seed=7), "code/dice.py")
    assert result.zones.verdict.dropna().iloc[0] == pytest.approx(first_verdict(7))
    assert random.random() == random.Random(1).random()
    assert np.random.normal() == np.random.RandomState(1).normal(size=2)[1]
    assert Path.cwd() == tmp_path


def test_any_seed_and_any_kind_of_generator_will_do():
    usual, own = np.random.get_bit_generator(), np.random.PCG64(5)
    np.random.set_bit_generator(own)
    try:
        draws = []
        for seed in (0, 2**32, 2**70):
            with GlobalGenerators(seed):
                draws.append(np.random.random())
        assert np.random.get_bit_generator() is own
        assert np.random.random() == np.random.RandomState(np.random.PCG64(5)).random()
    finally:
        np.random.set_bit_generator(usual)
    assert len(set(draws)) == 3


def test_a_sensation_models_draws_follow_the_seed_and_not_the_strategy(tmp_path, scenario):
    model, dice = str(write(tmp_path / "noisy.py", NOISY_MODEL)), str(write(tmp_path / "dice.py", DICE))
    felt = [
        cozy.run(scenario(sensation=model, seed=seed), strategy).people.sensation.tolist()
        for seed, strategy in ((1, "const"), (1, dice), (2, "const"))
    ]
    assert felt[0] == felt[1] != felt[2]


def test_a_check_finds_no_fault_with_the_global_generators(tmp_path):
    warnings = try_strategy(find_strategy(str(write(tmp_path / "dice.py", DICE)))).warnings
    assert not [text for text in warnings if "repeat" in text]


@pytest.mark.slow
def test_serial_and_parallel_runs_draw_alike_wherever_the_code_moves(tmp_path, flags):
    tree(tmp_path, {"code/dice.py": "import os\nos.chdir(os.path.dirname(__file__))" + DICE})
    line = ["-s", "code/dice.py", *flags, "--seeds", "2", "--no-report", "--out"]
    assert spawn_command(*line, "serial", "--debug", cwd=tmp_path).returncode == 0
    assert command(*line, "parallel", cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "serial") == contents(tmp_path / "parallel")
    assert os.listdir(tmp_path / "code") == ["dice.py"]  # noqa: PTH208
    for run in runs(tmp_path / "serial"):
        zones = pd.read_parquet((tmp_path / "serial" / run["file"]).with_suffix(".zones.parquet"))
        assert zones.verdict.dropna().iloc[0] == pytest.approx(first_verdict(run["seed"]))


@pytest.mark.slow
def test_a_demand_response_method_is_seeded(tmp_path, cozy_run):
    source = "import os, random\nos.chdir('code')\nclass Dice:\n def propose(self, request): pass\n"
    tree(tmp_path, {"code/dice.py": source + " def facts(self): return {'draw': random.random()}"})
    small = ("--homes", "commuters", "--regions", "phoenix", "--days", "1", "--seed", "3", "--out", "out")
    code, shown = cozy_run("dr", "run", "-m", "code/dice.py", *small)
    assert code == 0, shown
    assert runs(tmp_path / "out")[0]["facts"]["draw"] == random.Random(3).random()


@pytest.mark.slow
def test_hanging_code_is_named_and_fails_with_its_line(tmp_path, flags, cozy_run, monkeypatch):
    monkeypatch.setattr(watchdog, "STALLED_S", 5)
    files = {
        "on_import.py": "import time\ntime.sleep(3600)",
        "loops.py": "def loops():\n    while True:\n        pass",
        "inherits.py": "import queue\nclass Inherits(queue.Queue):\n    decide = queue.Queue.get",
        "holds_the_lock.py": "import re\ndef holds_the_lock():\n    re.match('(a+)+$', 'a' * 99 + 'b')",
        "unhurried.py": "import time\ndef unhurried():\n    time.sleep(0.2)\n    return 0",  # 6 s in all.
    }
    tree(tmp_path, files)
    code, shown = cozy_run("-s", ",".join(files), *flags, "--timeout", "3", "--jobs", "2", "--out", "out")
    hung = ["on_import", "loops", "inherits", "holds_the_lock"]
    assert (code, statuses(tmp_path / "out")) == (1, dict.fromkeys(hung, "failed") | {"unhurried": "ok"}), shown
    assert all(re.search(rf"simulated, waiting for [^;]*{name} s1_100.*fails after 3 s", shown) for name in hung)
    errors = {run["strategy"]: run.get("error") for run in runs(tmp_path / "out")}
    assert 'on_import.py", line 2' in errors["on_import"]
    assert "in loops" in errors["loops"]


@pytest.mark.slow
def test_a_stalled_run_gives_up_its_place_to_other_code_only(tmp_path, flags, cozy_run, monkeypatch):
    """`waits` answers only once `maj` has finished both seeds, which with one job needs its place."""
    monkeypatch.setattr(watchdog, "STALLED_S", 0.5)
    source = (
        "import glob, os, time\ndef waits():\n    open(f'{os.getpid()}.started', 'w').close()\n"
        "    while len(glob.glob('out/*/*/maj*.json')) < 2:\n"
        "        assert len(glob.glob('*.started')) == 1\n        time.sleep(0.1)\n    return 0"
    )
    write(tmp_path / "waits.py", source)
    code, shown = cozy_run(
        "-s", "waits.py,maj", *flags, "--seeds", "2", "--jobs", "1", "--timeout", "120", "--out", "out"
    )
    assert code == 0, shown


@pytest.mark.slow
def test_a_hanging_sensation_model_is_not_blamed_on_the_strategy(tmp_path, flags, cozy_run):
    write(tmp_path / "feel.py", "import time\nclass Feel:\n    def feel(self, person, room):\n        time.sleep(3600)")
    code, shown = cozy_run("-s", "coldest", "--sensation", "feel.py", *flags, "--timeout", "2")
    assert (code, "The sensation model gave no answer within 2 s" in shown) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["import os\nos._exit(0)", "import os\ndef mine():\n    os._exit(0)"])
def test_ending_the_process_is_never_a_success(tmp_path, flags, source):
    write(tmp_path / "mine.py", source)
    lone = spawn_command("-s", "mine.py", *flags, "--out", "out", cwd=tmp_path)
    assert (lone.returncode, statuses(tmp_path / "out")) == (1, {"mine": "failed"})
    assert "ended with code 0 before the run was finished" in lone.stderr
    for line in (["-s", "mine.py", *flags, "--debug"], ["check", "mine.py"]):
        done = spawn_command(*line, cwd=tmp_path)
        assert (done.returncode > 0, "os._exit(0) was called" in done.stderr) == (True, True)


@pytest.mark.parametrize(
    ("strategies", "message"),
    [
        ("maj,mine.py@gian=2", "Did you mean 'gain'"),
        pytest.param("broken.py", "'nothing_like_it'", marks=pytest.mark.slow),
        ("maj,absent.py", "no such file"),
    ],
)
def test_a_slip_stops_the_study_before_any_other_run(tmp_path, flags, cozy_run, strategies, message):
    tree(tmp_path, {"mine.py": "def mine(gain=1):\n    return 0", "broken.py": "import nothing_like_it"})
    code, shown = cozy_run("-s", strategies, *flags, "--seeds", "3", "--jobs", "1", "--out", "out")
    assert (code, shown.count(message), (tmp_path / "out").exists()) == (2, 1, False)


def test_a_baseline_whose_text_setting_looks_like_a_number_is_found(tmp_path, flags, cozy_run):
    write(tmp_path / "mine.py", "def mine(tag='a'):\n    return 0")
    code, shown = cozy_run("-s", "maj,mine.py@tag=007", "--baseline", "mine.py@tag=007", *flags, "--debug")
    assert (code, "Differences from mine@tag=007" in shown) == (0, True)
