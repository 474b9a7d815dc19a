"""The climates that `--city` knows: the engine's real years, and years synthesised from monthly statistics."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from cozy.base.errors import InputError, suggest
from cozy.base.files import bundled_folder, scratch_folder, sha256, shipped, write_whole

DEFAULT_CITY = "Chicago"

# A city's weather is part of the benchmark, so it does not follow a run's seed.
_WEATHER_SEED = 0

# The number in the name of the engine's file, and the station.
_REAL = {
    "Boulder": ("724699", "Broomfield Jefferson County Airport, Colorado"),
    "Champaign": ("725315", "Willard Airport, Illinois"),
    "Chicago": ("725300", "O'Hare Airport, Illinois"),
    "Colorado-Springs": ("724660", "Peterson Field, Colorado"),
    "Denver": ("724695", "Buckley Air Force Base, Colorado"),
    "Fresno": ("723890", "Fresno Air Terminal, California"),
    "Golden": ("724666", "NREL, Colorado"),
    "Las-Vegas": ("723860", "McCarran Airport, Nevada"),
    "Miami": ("722020", "Miami Airport, Florida"),
    "Newark": ("725020", "Newark Airport, New Jersey"),
    "Oklahoma-City": ("723530", "Will Rogers Airport, Oklahoma"),
    "Orlando": ("722050", "Orlando Airport, Florida"),
    "Phoenix": ("722780", "Sky Harbor Airport, Arizona"),
    "San-Francisco": ("724940", "San Francisco Airport, California"),
    "Tampa": ("722110", "Tampa Airport, Florida"),
    "Washington": ("724030", "Dulles Airport, Virginia"),
}
_SYNTHETIC = {
    "Cairo": "Cairo Airport, Egypt",
    "LA": "Los Angeles Airport, California",
    "Mumbai": "Mumbai Airport, India",
    "Paris": "Orly Airport, France",
    "Scranton": "Wilkes-Barre/Scranton Airport, Pennsylvania",
}


@dataclass(frozen=True)
class City:
    name: str
    synthetic: bool
    description: str


def cities() -> dict[str, City]:
    """Every city by name, in alphabetical order."""
    real = [City(name, False, f"{station}: real typical year (TMY3)") for name, (_, station) in _REAL.items()]
    made = [City(name, True, f"{station}: synthetic year") for name, station in _SYNTHETIC.items()]
    return {city.name: city for city in sorted(real + made, key=lambda city: city.name.casefold())}


def find_city(name: str) -> City:
    """A city by its name in any letter case, with spaces or hyphens."""
    for city in cities().values():
        if _fold(city.name) == _fold(name):
            return city
    raise InputError(
        f"'{name}' is not a built-in city. {suggest(name, cities())} For another place, pass --weather FILE.epw."
    )


def climate_table(city: City) -> Path:
    """The monthly statistics that a synthetic city's weather is made from."""
    return shipped("models") / "climates" / f"{city.name}.toml"


def city_weather(name: str) -> Path:
    """A city's EPW file. A synthetic one is made on first use and kept in the user's cache."""
    city = find_city(name)
    if not city.synthetic:
        return next((bundled_folder() / "pyenergyplus" / "data" / "weather").glob(f"*.{_REAL[city.name][0]}_TMY3.epw"))

    table = climate_table(city)
    stem = f"{city.name}-synthetic-{_sources_hash(table)}"
    try:
        return _cached_year(table, user_cache_path("cozy") / "weather", stem)
    except OSError:
        return _cached_year(table, scratch_folder(), stem)


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


def _sources_hash(table: Path) -> str:
    """The hash of the table and of the generator's code. It is in the cached file's name, so that is never stale."""
    generator = Path(__file__).with_name("weather")
    sources = (table, generator, generator.parents[1] / "base" / "draws.py")
    return hashlib.sha256(f"{_WEATHER_SEED} {[sha256(path) for path in sources]}".encode()).hexdigest()[:12]


def _cached_year(table: Path, folder: Path, stem: str) -> Path:
    """The year in `folder`, made if it is missing or damaged. Its name ends in the hash of its content.

    Simultaneous processes need no lock, since each writes the same bytes atomically.
    """
    for path in sorted(folder.glob(f"{stem}-*.epw")):
        if path.name == f"{stem}-{sha256(path)[:12]}.epw":
            return path
    folder.mkdir(parents=True, exist_ok=True)
    from cozy.generate.weather.synthesis import synthetic_epw  # pvlib and SciPy are slow to import.
    from cozy.generate.weather.table import read_climate_table

    data = synthetic_epw(read_climate_table(table), _WEATHER_SEED).encode()
    path = folder / f"{stem}-{hashlib.sha256(data).hexdigest()[:12]}.epw"
    write_whole(path, data)
    return path
