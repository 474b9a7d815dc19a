"""Each synthetic city beside its real year: degree-days, and the reference office's HVAC energy under `const`.

python tools/compare_weather.py FOLDER

FOLDER holds the real years as Paris.epw or Paris.epw.gz, and so on. It simulates two years for each city, prints a
Markdown table, and exits with 1 if energy is off by more than 10%, or degree-days by more than both 10% and 50 K·d.
"""

import argparse
import sys
from pathlib import Path

import cozy
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import read_weather
from cozy.generate.cities import cities, city_weather

SHARE, DEGREE_DAYS = 0.1, 50


def real_year(folder: Path, city: str) -> Path:
    for path in (folder / f"{city}.epw", folder / f"{city}.epw.gz"):
        if path.is_file():
            return path
    sys.exit(f"{folder} has no {city}.epw or {city}.epw.gz.")


def degree_days(path: Path) -> tuple[float, float]:
    climate = climate_of(read_weather(path))
    return climate.heating_degree_days(), climate.cooling_degree_days()


def hvac_kwh(scenario: str, **weather: object) -> float:
    return cozy.run(cozy.load_scenario(scenario, **weather), "const").kpis["hvac_kwh"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenario", default="office")
    flags = parser.parse_args()
    years = {city.name: real_year(flags.folder, city.name) for city in cities().values() if city.synthetic}

    print(
        "| City | Heating K·d, real | Synthetic | Cooling K·d, real | Synthetic | HVAC kWh, real | Synthetic | Off by |"
    )
    print("|---|" + "---:|" * 7)
    missed = []
    for city, real in years.items():
        pairs = list(zip(degree_days(real), degree_days(city_weather(city))))
        real_kwh, made_kwh = hvac_kwh(flags.scenario, weather=real), hvac_kwh(flags.scenario, city=city)
        error = made_kwh / real_kwh - 1
        cells = [f"{value:,.0f}" for pair in (*pairs, (real_kwh, made_kwh)) for value in pair]
        print(f"| {city} | {' | '.join(cells)} | {error:+.1%} |", flush=True)
        if abs(error) > SHARE or any(abs(made - true) > max(SHARE * true, DEGREE_DAYS) for true, made in pairs):
            missed.append(city)
    if missed:
        sys.exit(f"Outside the limits: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
