from datetime import datetime

import pandas as pd
import pytest

import cozy
from cozy.strategies import BUILT_IN, find_strategy
from cozy.study.matrix import combine, load_strategies
from tests.support import command, write


@pytest.fixture
def load(tmp_path):
    return lambda source, suffix="": find_strategy(f"{write(tmp_path / 'mine.py', source)}{suffix}")


@pytest.fixture
def check(tmp_path):
    """Runs `cozy check` on a strategy's source."""
    return lambda source: command("check", write(tmp_path / "mine.py", source), cwd=tmp_path)


def refusal(wanted):
    with pytest.raises(cozy.InputError) as caught:
        cozy.run(cozy.load_scenario(), wanted)
    return str(caught.value)


def test_a_function_gets_just_the_parameters_that_it_names(scenario):
    seen = []

    def everything(**offer):
        seen.append(offer)
        return 0

    result = cozy.run(scenario(), everything)
    offer = seen[0]
    assert (offer["zone"], offer["time"]) == ("East", datetime(2023, 1, 2, 9))
    assert list(offer["thermal_sensation"]) == list(offer["p_loss"]) == list(offer["loss"]) == ["1", "2", "3"]
    assert offer["indoor_temp"] == offer["current_temp"] == result.zones.air_c[2 * 18]
    assert offer["temp_out"] == offer["outdoor_temp"] == result.energy.outdoor_c[18]
    assert offer["ec_heating_coil"] == result.energy.heating_j[17] > 0
    assert offer["ep_output"] == {
        key: offer[key] for key in ("indoor_temp", "temp_out", "ec_cooling_coil", "ec_heating_coil", "ec_fan")
    }
    assert len(seen) == 2 * 16


def test_settings_follow_an_at_sign_and_join_the_label(load):
    strategy = load(
        "def mine(p_loss, gain=1.0, mode='a', on=False):\n    return 0\n", ":mine@gain=-0.5@mode=../7@on=True"
    )
    assert strategy.settings == {"gain": -0.5, "mode": "../7", "on": True}
    assert strategy.label == "mine@gain=-0.5@mode=.._7@on=True"
    assert find_strategy("CONST@width=4@centre=22").label == "const@width=4@centre=22"


def test_a_label_names_no_folder_and_keeps_files_of_one_name_apart(load):
    paths = ("/home/ann/a/w.npz", "/home/ann/b/w.npz", r"C:\Users\ann\w.npz")
    labels = {load("def mine(w=''):\n    return 0\n", f"@w={path}").label for path in paths}
    assert len(labels) == 3
    assert all(label.startswith("mine@w=w.npz-") and "ann" not in label for label in labels)


def test_an_at_sign_in_a_folder_is_no_setting(tmp_path):
    (tmp_path / "me@work").mkdir()
    path = write(tmp_path / "me@work" / "mine.py", "def mine(gain=1):\n    return 0\n")
    assert find_strategy(f"{path}:mine@gain=2").settings == {"gain": 2}


def test_drop_in_files_are_found_by_name(tmp_path, monkeypatch):
    (tmp_path / "strategies").mkdir()
    write(tmp_path / "strategies" / "warm_side.py", "def helper():\n    pass\n\ndef warm_side():\n    return -1\n")
    monkeypatch.chdir(tmp_path)
    assert cozy.get_atc("warm_side", {1: 2}, {}, {}) == -1


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        ("mja", ["'mja'", "'maj'"]),
        ("const@widht=4", ["'widht'", "'width'"]),
        ("const@width=wide", ["@width=wide", "@width=NUMBER"]),
        ("drift@threshold=nan", ["@threshold=NUMBER"]),
        ("maj@x=1", ["'maj'", "'x'"]),
        ("absent.py:f", ["absent.py"]),
    ],
)
def test_bad_names_are_refused(wanted, names):
    message = refusal(wanted)
    assert [name for name in names if name not in message] == []


@pytest.mark.parametrize(
    ("source", "suffix", "names"),
    [
        ("def mine(:\n", "", ["line 1", "SyntaxError"]),
        ("import nothing_like_it\n", "", ["line 1", "ModuleNotFoundError"]),
        ("import cozy\ncozy.load_scenario(dayz=1)\n", "", ["line 2", "'dayz'"]),
        ("def mine(thermal_sensations): pass", "", ["'thermal_sensation'"]),
        ("def mine(true_sensation): pass", "", ["'true_sensation'"]),
        ("def a(): pass\ndef b(): pass", "", ["mine.py:NAME", "a, b"]),
        ("def cold(): pass", ":clod", ["'clod'", "'cold'"]),
        ("class Mine: pass", "", ["decide(self, observation)"]),
        ("class Mine:\n  def __init__(self, k): pass\n  def decide(self, o): pass", "", ["'k'"]),
        ("def mine(): pass\ndef generate_set_point(x): pass", "", ["(setpoint, atc)"]),
    ],
)
def test_bad_files_are_refused(tmp_path, source, suffix, names):
    message = refusal(f"{write(tmp_path / 'mine.py', source)}{suffix}")
    assert [name for name in ("mine.py", *names) if name not in message] == []


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (KeyError("k"), cozy.StrategyError),
        (SystemExit(0), cozy.StrategyError),
        (cozy.InputError("x"), cozy.InputError),
        (cozy.EngineError("x"), cozy.EngineError),
    ],
)
def test_a_strategys_exception_is_the_cause_of_one_of_cozys(error, kind):
    def mine():
        raise error

    with pytest.raises(kind, match="'mine'") as caught:
        cozy.get_atc(mine, {"ann": 1}, {}, {})
    assert caught.value.__cause__ is error


@pytest.mark.parametrize("name", [*(name for name in BUILT_IN if name != "llm"), "coldest", "patient"])
def test_shipped_strategies_pass_their_check(name, tmp_path):
    done = command("check", name, cwd=tmp_path)
    assert done.returncode == 0
    assert "Warning" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("None", "None"),
        ("{'ofice': 1}", "'office'"),
        ("{'office': (float('nan'), 24)}", "(nan, 24)"),
        ("{'office': True}", "True"),
    ],
)
def test_a_check_finds_a_controllers_bad_answers(check, answer, shown):
    done = check(f"class Mine:\n    def decide(self, observation):\n        return {answer}\n")
    assert done.returncode == 1
    assert "'mine' returned" in done.stderr
    assert shown in done.stderr


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("def mine(thermal_sensation):\n    return -min(thermal_sensation.values())", "reversed"),
        ("import os\ndef mine():\n    return os.urandom(1)[0] / 100", "repeat"),
        ("class Mine:\n    def decide(self, o):\n        return {'office': (70, 75)}", "heating_limit"),
    ],
)
def test_a_check_warns_of_likely_slips(check, source, word):
    done = check(source)
    assert done.returncode == 0
    assert word in (done.stdout + done.stderr).partition("Warning")[2]


@pytest.mark.slow
def test_each_file_gets_its_own_neighbours_in_one_process_and_in_workers(tmp_path, flags):
    files = []
    for name, verdict in (("one", -1), ("two", 2)):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "params.py", f"VERDICT = {verdict}\n")
        files.append(
            str(write(tmp_path / name / f"{name}.py", f"import params\ndef {name}():\n    return params.VERDICT\n"))
        )
    assert [cozy.get_atc(file, {1: 0}, {}, {}) for file in files * 2] == [-1, 2, -1, 2]
    assert command("-s", ",".join(files), *flags, "--out", "out", cwd=tmp_path).returncode == 0
    verdicts = [
        pd.read_parquet(tmp_path / "out" / f"{name}s1_100.zones.parquet").verdict.max() for name in ("one", "two")
    ]
    assert verdicts == [-1, 2]


def test_a_drop_in_file_with_a_built_ins_name_is_not_passed_over(tmp_path, monkeypatch):
    (tmp_path / "strategies").mkdir()
    write(tmp_path / "strategies" / "maj.py", "def maj():\n    return 3\n")
    monkeypatch.chdir(tmp_path)
    assert str(tmp_path / "strategies" / "maj.py") in refusal("maj")


def test_a_per_strategy_table_must_name_a_strategy():
    with pytest.raises(cozy.InputError, match=r"per_strategy.mja.*Did you mean 'maj'"):
        combine({"": cozy.load_scenario(per_strategy={"mja": {}})}, load_strategies(["maj"]))
