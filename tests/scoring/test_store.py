import errno
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import cozy
from cozy.scoring.store import Outcome, Store, new_result_folder
from tests.support import write


def outcome(text, status="ok"):
    entry = {"strategy": "maj", "feedback": "s1_75", "status": status, "manifest": {"fingerprint": text}}
    return Outcome(entry, {".json": text.encode(), ".zones.parquet": b"z"} if status == "ok" else {})


def listed(folder):
    return {run["file"]: run["status"] for run in json.loads((folder / "summary.json").read_text())["runs"]}


def test_a_finished_run_is_never_overwritten(tmp_path):
    store = Store(tmp_path)
    files = [store.add(each)["file"] for each in (outcome("a"), outcome("b"), outcome("a"), outcome("c", "failed"))]
    assert files == ["majs1_75.json", "majs1_75-2.json", "majs1_75.json", None]
    assert (tmp_path / "majs1_75.json").read_text() == "a"
    assert listed(tmp_path) == {"majs1_75.json": "ok", "majs1_75-2.json": "ok", None: "failed"}


def test_a_success_replaces_the_failure_before_it(tmp_path):
    Store(tmp_path).add(outcome("a", "failed"))
    Store(tmp_path).add(outcome("a"))
    assert listed(tmp_path) == {"majs1_75.json": "ok"}


def test_other_peoples_files_are_left_alone(tmp_path):
    write(tmp_path / "majs1_75.json", "theirs")
    assert Store(tmp_path).add(outcome("a"))["file"] == "majs1_75-2.json"
    (tmp_path / "other").mkdir()
    write(tmp_path / "other" / "summary.json", '{"mine": 1}')
    with pytest.raises(cozy.InputError, match="would be lost"):
        Store(tmp_path / "other")


def test_writers_never_race_for_a_name_or_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: new_result_folder(), range(8)))) == 8
        files = list(pool.map(lambda n: Store(tmp_path / "one").add(outcome(str(n)))["file"], range(16)))
    assert [(tmp_path / "one" / file).read_text() for file in files] == [str(n) for n in range(16)]
    assert len(listed(tmp_path / "one")) == 16


@pytest.mark.parametrize("failing_write", [1, 2, 3])
def test_a_full_disk_leaves_no_partial_file(tmp_path, monkeypatch, failing_write):
    store, real, writes = Store(tmp_path), Path.write_bytes, []

    def write_bytes(path, data):
        writes.append(real(path, data))
        if len(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(cozy.CozyError, match="No space left"):
        store.add(outcome("a"))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_saved_files_hold_what_the_result_does(tmp_path, scenario):
    result = cozy.run(scenario(feedback="s1_50"), "fair")
    daily = result.save(tmp_path / "out")
    assert json.loads(daily.read_text()) == result.daily
    for name in ("zones", "people", "energy"):
        pd.testing.assert_frame_equal(pd.read_parquet(daily.with_suffix(f".{name}.parquet")), getattr(result, name))


def test_the_fingerprint_follows_content_and_settings_not_paths(tmp_path, scenario):
    def fingerprint(strategy="maj", **settings):
        return cozy.run(scenario(**settings), strategy).manifest["fingerprint"]

    text = scenario().building.read_text()
    assert fingerprint() == fingerprint(building=write(tmp_path / "moved.idf", text))
    edited = write(tmp_path / "edited.idf", text.replace("Heat,,20", "Heat,,19"))
    assert len({fingerprint(), fingerprint(building=edited), fingerprint(seed=1), fingerprint("drift")}) == 4
