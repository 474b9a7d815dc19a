"""Real typical years from climate.onebuilding.org, through idfkit's index of its stations."""

import os
import re
import unicodedata
import zlib
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from idfkit.weather import StationIndex, WeatherDownloader, WeatherStation

from cozy.base.errors import CozyError, InputError
from cozy.base.files import decode
from cozy.conditions.weather import parse_weather

_MOST_LISTED = 10


def find_station(name: str) -> WeatherStation:
    """The dataset with this file name; or the latest one of the only station with this number or these words."""
    # idfkit ships its index. Its check for a newer one would wait for minutes behind a firewall.
    os.environ["IDFKIT_NO_WEATHER_UPDATE_CHECK"] = "1"
    stations = StationIndex.load().stations
    stem = re.sub(r"\.(epw|zip)$", "", name.strip().casefold())
    for station in stations:
        if station.filename_stem.casefold() == stem:
            return station

    wanted = _words(name)
    found = _latest([each for each in stations if wanted and wanted <= _words(f"{each.display_name} {each.wmo}")])
    if not found:
        raise InputError(
            f"No weather station has '{name}' in its name. Try fewer words, its English name, or its WMO number."
        )
    if len(found) > 1:
        lines = [f"  {station.filename_stem}" for station in found[:_MOST_LISTED]]
        if len(found) > _MOST_LISTED:
            lines.append(f"  and {len(found) - _MOST_LISTED:,} more")
        raise InputError(
            "\n".join([f"'{name}' fits {len(found):,} stations. Add words, or give one of these:", *lines])
        )
    return found[0]


def download_epw(station: WeatherStation) -> bytes:
    """The station's file as it is published."""
    # idfkit's own cache would keep a damaged download for ever.
    with TemporaryDirectory(prefix="cozy-station-") as folder:
        try:
            path = WeatherDownloader(Path(folder)).download(station, only={".epw"}).epw
            if path is None:
                raise RuntimeError("the archive holds no EPW file")
        except (RuntimeError, HTTPException, zlib.error) as error:
            raise CozyError(
                f"The weather of {station.display_name} could not be downloaded: {error.__cause__ or error}.\n"
                f"Fetch {station.url} on a machine with a network, unzip it, and run cozy with --weather FILE.epw."
            ) from None
        data = path.read_bytes()
    parse_weather(decode(data, station.url), station.url)
    return data


def _words(text: str) -> set[str]:
    """Without case, accents or apostrophes, as the index spells them."""
    plain = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return set(re.findall(r"[^\W_]+", plain))


def _latest(stations: Sequence[WeatherStation]) -> list[WeatherStation]:
    """One dataset for each station. 'TMYx.2009-2023' sorts after 'TMYx.2007-2021', and that after plain 'TMYx'."""
    ordered = sorted(stations, key=lambda station: station.dataset_variant)
    latest = {(station.country, station.wmo or station.city): station for station in ordered}
    return sorted(latest.values(), key=lambda station: station.filename_stem)
