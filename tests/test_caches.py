"""A damaged file in one of cozy's caches is made again, and a failed write names its file."""

import errno
import zipfile
from pathlib import Path

import pytest

import cozy
from cozy.errors import explain
from cozy.files import write_file, write_whole
from cozy.twins import reference_fmus
from cozy.twins.cities import city_weather


def cut(data):
    return data[: len(data) // 2]


def with_one_byte_changed(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_damaged_weather_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("cozy.twins.cities.user_cache_path", tmp_path.joinpath)
    path = city_weather("Paris")
    whole = path.read_bytes()
    for damage in (cut, with_one_byte_changed):
        path.write_bytes(damage(whole))
        assert city_weather("Paris").read_bytes() == whole
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_a_damaged_reference_fmu_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setattr(reference_fmus, "shipped", tmp_path.joinpath)
    path = tmp_path / "models" / "office" / "Paris" / "in.fmu"
    path.parent.mkdir(parents=True)
    scenario = cozy.load_scenario(building=path)
    reference_fmus.provide_reference_fmu(scenario)
    for damage in (cut, with_one_byte_changed):
        path.write_bytes(damage(path.read_bytes()))
        reference_fmus.provide_reference_fmu(scenario)
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None


@pytest.mark.parametrize("write", [write_file, write_whole])
def test_a_full_disk_names_the_file_that_was_meant(tmp_path, monkeypatch, write):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError) as caught:
        write(tmp_path / "summary.json", b"{}")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "summary.json"))
    assert "summary.json" in explain(caught.value)
