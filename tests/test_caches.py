"""A damaged file in one of cozy's caches is made again, and a failed write names its file."""

import errno
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import cozy
from cozy.base.errors import explain
from cozy.base.files import write_file, write_whole
from cozy.generate import resolve
from cozy.generate.cities import city_weather
from cozy.llm.cache import Cache


def cut(data):
    return data[: len(data) // 2]


def with_one_byte_changed(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_damaged_weather_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("cozy.generate.cities.user_cache_path", tmp_path.joinpath)
    path = city_weather("Paris")
    whole = path.read_bytes()
    for damage in (cut, with_one_byte_changed):
        path.write_bytes(damage(whole))
        assert city_weather("Paris").read_bytes() == whole
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_a_damaged_reference_fmu_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setattr(resolve, "shipped", tmp_path.joinpath)
    path = tmp_path / "models" / "office" / "Paris" / "in.fmu"
    path.parent.mkdir(parents=True)
    scenario = cozy.load_scenario(building=path)
    resolve.provide_reference_fmu(scenario)
    for damage in (cut, with_one_byte_changed):
        path.write_bytes(damage(path.read_bytes()))
        resolve.provide_reference_fmu(scenario)
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None


def test_a_kept_reply_with_one_digit_changed_is_replaced(tmp_path):
    cache = Cache(SimpleNamespace(prefix="LLM_", cache_folder=tmp_path, model="m"))
    request, reply = {"question": "Too warm?"}, {"answer": {"verdict": 1}, "fault": ""}
    cache.keep(request, reply)
    (path,) = cache.folder.iterdir()
    path.write_text(path.read_text().replace('"verdict": 1', '"verdict": 3'))
    assert cache.get(request) is None
    assert cache.keep(request, reply) == cache.get(request) == reply
    path.write_text(json.dumps({"format": 1, "request": request, "reply": reply}))  # As published caches have it.
    assert cache.get(request) == reply


@pytest.mark.parametrize("write", [write_file, write_whole])
def test_a_full_disk_names_the_file_that_was_meant(tmp_path, monkeypatch, write):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError) as caught:
        write(tmp_path / "summary.json", b"{}")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "summary.json"))
    assert "summary.json" in explain(caught.value)
