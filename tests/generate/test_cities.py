import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cozy import InputError
from cozy.conditions.weather import read_weather
from cozy.generate import cities as module
from cozy.generate.cities import DEFAULT_CITY, cities, city_weather, climate_table, find_city
from tests.support import CHICAGO, write


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


def test_each_of_the_engines_stations_is_one_city():
    files = {city.name: city_weather(city.name) for city in cities().values() if not city.synthetic}
    assert sorted(files.values()) == sorted(CHICAGO.parent.glob("*.epw"))
    assert all(name.replace("-", ".") in path.name for name, path in files.items() if name != "Champaign")
    assert files[DEFAULT_CITY] == CHICAGO
    assert not read_weather(CHICAGO).synthetic


@pytest.mark.parametrize("name", ["Mumbai", "Scranton"])
def test_a_synthetic_city_says_so(name, cache):
    weather = read_weather(city_weather(name))
    assert cities()[name].synthetic and weather.synthetic
    assert (weather.place, len(weather.rows)) == (name, 365)


@pytest.mark.parametrize("spelling", ["Las-Vegas", "las vegas", " LAS_VEGAS "])
def test_case_and_separators_do_not_matter(spelling):
    assert find_city(spelling).name == "Las-Vegas"


def test_an_unknown_city_gets_the_nearest_name():
    with pytest.raises(InputError, match=r"'Pariss' is not .* Did you mean 'Paris'.*--weather"):
        find_city("Pariss")


def test_a_changed_table_is_not_served_from_the_cache(cache, tmp_path, monkeypatch):
    table = Path(shutil.copy(climate_table(find_city("Paris")), tmp_path))
    monkeypatch.setattr(module, "climate_table", lambda city: table)
    before = city_weather("Paris")
    write(table, table.read_text(encoding="utf-8").replace('name = "Paris"', 'name = "Orly"'))
    assert (read_weather(before).place, read_weather(city_weather("Paris")).place) == ("Paris", "Orly")


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    write(cache, "A file is in the folder's way.")
    path = city_weather("Cairo")
    assert read_weather(path).place == "Cairo"
    assert city_weather("cairo") == path


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux")
def test_simultaneous_processes_share_one_file_and_later_ones_import_nothing_heavy(tmp_path):
    program = (
        "import sys; from cozy.generate.cities import city_weather; from cozy.base.files import sha256;"
        "print(sha256(city_weather('LA')), any(name in sys.modules for name in ('numpy', 'pydantic', 'idfkit')))"
    )

    def start():
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.Popen([sys.executable, "-c", program], env=environment, stdout=subprocess.PIPE, text=True)

    first, second = [process.communicate()[0].split() for process in (start(), start())]
    assert first[0] == second[0]
    assert start().communicate()[0].split() == [first[0], "False"]
    assert len(list((tmp_path / "cozy" / "weather").iterdir())) == 1
