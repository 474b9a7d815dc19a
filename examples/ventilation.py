"""Majority voting on the bands, with outdoor air by CO₂ and supply air reset by the rooms' needs.

`cozy -s examples/ventilation.py:Ventilation` runs it. `python examples/ventilation.py` compares it with `maj`.
"""

import numpy as np
import pandas as pd

import cozy


class Ventilation:
    def __init__(self, low_ppm=600.0, high_ppm=1000.0, reset=True):
        self.co2_ppm, self.reset = (low_ppm, high_ppm), reset
        self.supply_c = 16.0

    def decide(self, observation):
        zones = observation.zones
        verdicts = {name: cozy.get_atc("maj", zone.votes, {}, {}) for name, zone in zones.items() if zone.votes}

        # A room's outdoor air rises from none at low_ppm to its design rate at high_ppm.
        actuators = {}
        for name, zone in zones.items():
            range_l_s = observation.actuators[f"outdoor_air.{name}"]
            actuators[f"outdoor_air.{name}"] = np.interp(zone.co2_ppm, self.co2_ppm, range_l_s)

        # Supply air rises by 1 K a round while rooms need only heating, and falls while they need only cooling.
        if self.reset and "supply_air" in observation.actuators:
            heating = any(zone.air_c < zone.band.heating_c + 0.1 for zone in zones.values())
            cooling = any(zone.air_c > zone.band.cooling_c - 0.1 for zone in zones.values())
            self.supply_c = np.clip(self.supply_c + heating - cooling, 12, 18)
            actuators["supply_air"] = self.supply_c
        return cozy.Actions(zones=verdicts, actuators=actuators)


def figures(result):
    """A run's energy and comfort, and the CO₂ in rooms while somebody is in them."""
    scores = ("hvac_kwh", "heating_kwh", "cooling_kwh", "fan_kwh", "dissatisfied_pct")
    co2_ppm = result.zones.query("head_count > 0").co2_ppm
    return {score: result.kpis[score] for score in scores} | {
        "mean_co2_ppm": co2_ppm.mean(),
        "95th_percentile_co2_ppm": co2_ppm.quantile(0.95),
        "highest_co2_ppm": co2_ppm.max(),
        "above_1000_ppm_pct": 100 * (co2_ppm > 1000).mean(),
    }


if __name__ == "__main__":
    office = cozy.load_scenario("office", co2=True)
    runs = {"maj": cozy.run(office, "maj"), "Ventilation": cozy.run(office, Ventilation)}
    print(pd.DataFrame({name: figures(result) for name, result in runs.items()}).round(1))
