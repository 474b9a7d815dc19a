"""Run each of the engine's prototype buildings for two days with only a city, and step its setpoints.

python tools/check_prototypes.py [CITY] [START OF A NAME]
"""

import sys

import numpy as np

import cozy
from cozy.base.files import bundled_folder
from cozy.building.response import COOL, WARM, step_response
from cozy.generate.resolve import load_blueprint
from cozy.scenario.period import resolve_clock


def main(city: str = "Chicago", prefix: str = "") -> None:
    print(
        f"| Model | Person-rounds | Median zone's rise for {WARM.centre_c - COOL.centre_c:g} K |\n| --- | --- | --- |"
    )
    for path in sorted((bundled_folder() / "pyenergyplus" / "data" / "model").glob(f"{prefix}*.idf")):
        scenario = cozy.load_scenario(building=path, city=city, start="04-11", days=2)
        person_rounds = cozy.run(scenario, "maj").kpis["person_rounds"]
        clock = resolve_clock(scenario, None)
        _, blueprint, _ = load_blueprint(scenario, clock)
        rises_k = zip(blueprint.description.zones, step_response(blueprint, clock).rise_k)
        median_k = np.median([rise_k for zone, rise_k in rises_k if zone.controlled])
        print(f"| {path.stem} | {person_rounds:,} | {median_k:.1f} K |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
