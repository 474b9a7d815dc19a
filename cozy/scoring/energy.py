"""Purchased HVAC energy, and what it costs. What cannot be known is None, never 0."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from cozy.scenario.settings import Energy
from cozy.scoring.record import Record

J_PER_KWH = 3.6e6


def end_use_j(record: Record, end_use: str) -> NDArray[np.float64] | None:
    """One end use in each round."""
    columns = record.columns_of(end_use)
    return None if columns is None else record.energy_j[:, columns].sum(axis=1)


def fuel_j(record: Record) -> dict[str, NDArray[np.float64]]:
    """Each known fuel in each round."""
    fuels = dict.fromkeys(meter.fuel for meter in record.meters if meter.fuel)
    return {fuel: record.energy_j[:, [meter.fuel == fuel for meter in record.meters]].sum(axis=1) for fuel in fuels}


def energy_scores(record: Record, settings: Energy) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for end_use in ("cooling", "heating", "fan"):
        used_j = end_use_j(record, end_use)
        scores[f"{end_use}_kwh"] = None if used_j is None else float(used_j.sum() / J_PER_KWH)
    hvac_kwh = float(record.energy_j.sum() / J_PER_KWH) if record.meters else None
    scores["hvac_kwh"] = hvac_kwh
    scores["hvac_kwh_per_m2"] = (
        hvac_kwh / record.floor_area_m2 if hvac_kwh is not None and record.floor_area_m2 else None
    )
    if not record.fuels_known:
        return scores | dict.fromkeys(("peak_kw", "cost", "carbon_kg"))

    by_fuel = fuel_j(record)
    peak_j = by_fuel.get("electricity", np.zeros(0)).max(initial=0)
    scores["peak_kw"] = float(peak_j / J_PER_KWH / record.clock.round_hours)
    scores["cost"] = _valued(by_fuel, settings.price_per_kwh)
    scores["carbon_kg"] = _valued(by_fuel, settings.carbon_kg_per_kwh)
    return scores


def _valued(by_fuel: Mapping[str, NDArray[np.float64]], per_kwh: Mapping[str, float]) -> float | None:
    used_kwh = {fuel: float(used_j.sum() / J_PER_KWH) for fuel, used_j in by_fuel.items() if used_j.any()}
    if not per_kwh or any(fuel not in per_kwh for fuel in used_kwh):
        return None
    return float(sum(kwh * per_kwh[fuel] for fuel, kwh in used_kwh.items()))
