from datetime import datetime

import pandas as pd
import pytest

import cozy
from cozy.control.trial import try_strategy
from cozy.strategies import BUILT_IN, find_strategy
from cozy.study.matrix import combine, load_strategies
from tests.support import command, write


@pytest.fixture
def load(tmp_path):
    return lambda source, suffix="": find_strategy(f"{write(tmp_path / 'mine.py', source)}{suffix}")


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
    ("wanted", "message"),
    [
        ("mja", "Unknown strategy 'mja'. Did you mean 'maj'"),
        ("const@widht=4", "no setting 'widht'. Did you mean 'width'"),
        ("const@width=wide", "Write @width=NUMBER"),
        ("drift@threshold=nan", "Write @threshold=NUMBER"),
        ("maj@x=1", "It has none"),
        ("absent.py:f", "absent.py: no such file"),
    ],
)
def test_bad_names_are_refused(wanted, message):
    with pytest.raises(cozy.InputError, match=message):
        find_strategy(wanted)


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        ("def mine(:\n", "", r"(?s)cannot be imported.*line 1.*SyntaxError"),
        ("import nothing_like_it\n", "", "ModuleNotFoundError"),
        ("def mine(thermal_sensations): pass", "", "Did you mean 'thermal_sensation'"),
        ("def mine(true_sensation): pass", "", "does not offer"),
        ("def a(): pass\ndef b(): pass", "", "write mine.py:NAME"),
        ("def cold(): pass", ":clod", "Did you mean 'cold'"),
        ("class Mine: pass", "", "without a method decide"),
        ("class Mine:\n  def __init__(self, k): pass\n  def decide(self, o): pass", "", "needs 'k'"),
        ("def mine(): pass\ndef generate_set_point(x): pass", "", r"must take \(setpoint, atc\)"),
    ],
)
def test_bad_files_are_refused(load, source, suffix, message):
    with pytest.raises(cozy.InputError, match=message):
        load(source, suffix)


@pytest.mark.parametrize("name", [*(name for name in BUILT_IN if name != "llm"), "coldest", "patient"])
def test_shipped_strategies_pass_their_trial(name):
    assert try_strategy(find_strategy(name)).warnings == []


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("None", "None. Give a dict"),
        ("{'ofice': 1}", "Did you mean 'office'"),
        ("{'office': (float('nan'), 24)}", "not a band"),
        ("{'office': True}", "not a verdict"),
    ],
)
def test_a_trial_finds_a_controllers_bad_answers(load, answer, message):
    with pytest.raises(cozy.StrategyError, match=message):
        try_strategy(load(f"class Mine:\n    def decide(self, observation):\n        return {answer}\n"))


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("def mine(thermal_sensation):\n    return -min(thermal_sensation.values())", "sign looks reversed"),
        ("import os\ndef mine():\n    return os.urandom(1)[0] / 100", "will not repeat"),
        ("class Mine:\n    def decide(self, o):\n        return {'office': (70, 75)}", "envelope would adjust"),
    ],
)
def test_a_trial_warns_of_likely_slips(load, source, warning):
    assert any(warning in each for each in try_strategy(load(source)).warnings)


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
    with pytest.raises(cozy.InputError, match="Rename the file"):
        find_strategy("maj")


def test_a_per_strategy_table_must_name_a_strategy():
    with pytest.raises(cozy.InputError, match=r"per_strategy.mja.*Did you mean 'maj'"):
        combine({"": cozy.load_scenario(per_strategy={"mja": {}})}, load_strategies(["maj"]))
