"""Check two invariants on EnergyPlus models, with their own plant and sizing. Exits with 1 if one is missed.

1. `native` uses the HVAC energy of the bare engine.
2. A controller that repeats the model's own setpoints uses the HVAC energy of `native`.

python tools/check_models.py [--start 04-10] [--days 3] [MODEL ...]

Without models it takes the engine's 32 prototypes.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import cozy
from cozy.base.files import bundled_folder
from cozy.building.energyplus.blueprint import files_beside, modernise, read_model
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.prepare import take_side_files
from cozy.generate.resolve import with_weather
from cozy.scenario import Scenario
from cozy.scoring.result import Result

TOLERANCE = 0.02
YEAR = 2023

_END_USES = ("Cooling", "Heating", "Fans", "Pumps", "HeatRejection", "Humidifier", "HeatRecovery")
_FUELS = ("Electricity", "NaturalGas", "Propane", "FuelOilNo2", "DistrictCooling", "DistrictHeatingWater")
_OFF = cozy.Band(-60, 100)
_NO_LIMITS = {"heating_c": _OFF, "cooling_c": _OFF, "min_gap_k": 0, "max_rate_k_per_h": 1e6}
_BARE = (
    "import sys; from pyenergyplus.api import EnergyPlusAPI; api = EnergyPlusAPI();"
    "sys.exit(api.runtime.run_energyplus(api.state_manager.new_state(), sys.argv[1:]))"
)


class Energies(NamedTuple):
    bare_kwh: float
    native_kwh: float
    repeated_kwh: float

    @property
    def errors(self) -> tuple[float, float]:
        return self.native_kwh / self.bare_kwh - 1, self.repeated_kwh / self.native_kwh - 1


def measure(path: Path, start: str = "04-10", days: int = 3) -> Energies:
    """The model runs in its own city, or else in Chicago with its own design days and ground, as in the engine."""
    weather = with_weather(cozy.load_scenario(building=path)).weather
    model, _ = modernise(read_model(path))
    model.objects.pop("Site:Location", None)
    first = date.fromisoformat(f"{YEAR}-{start}")
    _set_period(model, first, first + timedelta(days=days - 1))
    step_minutes = 60 // int(model.first("Timestep").get("number_of_timesteps_per_hour", 4))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file_name, data in take_side_files(model, files_beside(path)).items():
            (folder / file_name).write_bytes(data)
        meters = "".join(f"Output:Meter,{use}:{fuel},RunPeriod;\n" for use in _END_USES for fuel in _FUELS)
        (folder / "model.idf").write_text(model.to_idf() + meters, encoding="utf-8")
        scenario = cozy.load_scenario(
            building=folder / "model.idf",
            weather=weather,
            plant="model",
            start=str(first),
            days=days,
            round_minutes=step_minutes,
            envelope=_NO_LIMITS,
            co2=False,
        )
        native = cozy.run(scenario, "native")
        return Energies(_bare_kwh(folder, weather), native.kpis["hvac_kwh"], _repeat(scenario, native))


def _set_period(model: Model, first: date, last: date) -> None:
    period = {key: value for key, value in model.first("RunPeriod").items() if key.startswith(("use_", "apply_"))}
    for edge, day in (("begin", first), ("end", last)):
        period |= {f"{edge}_month": day.month, f"{edge}_day_of_month": day.day, f"{edge}_year": day.year}
    model.objects["RunPeriod"] = {"Check": period}
    only_the_period = {"run_simulation_for_sizing_periods": "No", "run_simulation_for_weather_file_run_periods": "Yes"}
    model.objects["SimulationControl"] = {"Check": model.first("SimulationControl") | only_the_period}


def _bare_kwh(folder: Path, weather: Path | None) -> float:
    command = [sys.executable, "-c", _BARE, "-w", str(weather), "model.idf"]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    dictionary, _, data = (folder / "eplusout.eso").read_text().partition("End of Data Dictionary\n")
    meters = re.findall(r"^(\d+),\d+,\w+:\w+ \[J\]", dictionary, flags=re.MULTILINE)
    last_j = {row[0]: float(row[1]) for row in csv.reader(data.splitlines()) if row[0] in meters}  # Sizing comes first.
    return sum(last_j.values()) / 3.6e6


def _repeat(scenario: Scenario, native: Result) -> float:
    own = native.zones.fillna({"heating_c": _OFF.heating_c, "cooling_c": _OFF.cooling_c})
    with cozy.Simulation(scenario) as simulation:
        for _, rows in own.groupby("time"):
            bands = dict(zip(rows.zone, map(cozy.Band, rows.heating_c, rows.cooling_c)))
            simulation.advance({zone: bands[zone] for zone in simulation.observe().zones})
        return float(simulation.result().kpis["hvac_kwh"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--start", default="04-10")
    parser.add_argument("--days", type=int, default=3)
    arguments = parser.parse_args()

    print("| Model | Bare engine, kWh | `native` against it | Own setpoints against `native` |")
    print("| --- | ---: | ---: | ---: |")
    missed = False
    for path in arguments.models or sorted((bundled_folder() / "pyenergyplus" / "data" / "model").glob("*.idf")):
        try:
            energies = measure(path.resolve(), arguments.start, arguments.days)
        except cozy.InputError as error:
            print(f"| {path.name} | Refused: {' '.join(str(error).split())} | | |", flush=True)
            continue
        missed = missed or max(map(abs, energies.errors)) > TOLERANCE
        errors = " | ".join(f"{error:+.2%}" for error in energies.errors)
        print(f"| {path.name} | {energies.bare_kwh:,.1f} | {errors} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
