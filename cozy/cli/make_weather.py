"""`cozy make weather`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cozy.base.errors import InputError
from cozy.base.files import check_output, write_output
from cozy.cli import options


def make_weather(
    table: Annotated[
        Path | None, Argument(help="A TOML table of monthly statistics to synthesise a year from.")
    ] = None,
    city: Annotated[str | None, Option("--city", help="Synthesise a year for a built-in city.")] = None,
    from_epw: Annotated[Path | None, Option("--from-epw", help="Derive a table from a whole year's EPW file.")] = None,
    station: Annotated[
        str | None, Option("--station", help="Download a real typical year, by a station's name or WMO number.")
    ] = None,
    seed: Annotated[int | None, Option("--seed", min=0, help="Which synthetic year to make.  [default: 0]")] = None,
    out: Annotated[
        Path | None, Option("-o", "--out", help="The file to write; named after the input if left out.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    debug: options.Debug = False,
) -> None:
    """Synthesise a year of weather, derive a table to synthesise from, or download a real year."""
    if sum(choice is not None for choice in (table, city, from_epw, station)) != 1:
        raise InputError("Give exactly one of: a TABLE, --city NAME, --from-epw FILE, --station NAME.")
    if seed is not None and table is None and city is None:
        raise InputError("--seed is for synthetic years, made from a TABLE or --city. Leave it out.")
    if from_epw is not None:
        _derive(from_epw, out, force)
    elif station is not None:
        _download(station, out, force)
    else:
        _synthesise(table, city or "", seed or 0, out, force)


def _synthesise(path: Path | None, city_name: str, seed: int, out: Path | None, force: bool) -> None:
    from cozy.conditions.climate import climate_of
    from cozy.conditions.weather import parse_weather, read_weather
    from cozy.generate.cities import city_weather, climate_table, find_city
    from cozy.generate.weather.synthesis import synthetic_epw
    from cozy.generate.weather.table import derive_table, read_climate_table

    if path is None:
        city = find_city(city_name)
        path = climate_table(city) if city.synthetic else None
    table = read_climate_table(path) if path else derive_table(read_weather(city_weather(city.name)))
    out = check_output(out or Path(f"{path.stem if path else city.name}-synthetic.epw"), "-o", (".epw",), force)
    try:
        text = synthetic_epw(table, seed)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    climate = climate_of(parse_weather(text, str(out)))
    _write(
        out,
        text.encode(),
        f"a synthetic year for {climate.place}, seed {seed}, with {climate.heating_degree_days():,.0f} heating and "
        f"{climate.cooling_degree_days():,.0f} cooling degree-days (base 18 °C). Use it with --weather.",
    )


def _derive(path: Path, out: Path | None, force: bool) -> None:
    from cozy.conditions.weather import read_weather
    from cozy.generate.weather.table import derive_table, table_text

    table = derive_table(read_weather(path))
    out = check_output(out or Path(f"{Path(path.name.removesuffix('.gz')).stem}.toml"), "-o", (".toml",), force)
    _write(out, table_text(table).encode(), f"the monthly statistics of {table.name}.")


def _download(name: str, out: Path | None, force: bool) -> None:
    from cozy.generate.weather.stations import download_epw, find_station

    station = find_station(name)
    out = check_output(out or Path(f"{station.filename_stem}.epw"), "-o", (".epw",), force)
    _write(out, download_epw(station), f"the real typical year {station.filename_stem}. Use it with --weather.")


def _write(path: Path, data: bytes, what: str) -> None:
    from cozy.cli.terminal import say

    write_output(path, data)
    say(f"Wrote {path}: {what}")
