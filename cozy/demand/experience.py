"""How an accepted plan turned out for each member, beside the ordinary day that they gave up."""

import numpy as np

from cozy.demand.consent import terms_of
from cozy.demand.consequences import share_of_bill
from cozy.demand.offer import Offer
from cozy.home.devices import ROUND_HOURS, Series
from cozy.home.house import Day
from cozy.home.household import Member

# An assumption, for a tolerance of 1 K. Single votes are noisy, so they count for less than the twins' slope implies.
_K_PER_SCALE_POINT = 0.5


def bill_of(day: Day, price_per_kwh: Series) -> float:
    return ROUND_HOURS * float(day.trace.meter_kw @ price_per_kwh)


def lived_terms(offer: Offer, day: Day, ordinary: Day, price_per_kwh: Series) -> dict[str, dict[str, float]]:
    """By member, the terms of consent again, with what was measured and felt in place of what was expected."""
    saving = bill_of(ordinary, price_per_kwh) - bill_of(day, price_per_kwh)
    share = share_of_bill(saving, ordinary.operation.total_kw, price_per_kwh)
    terms = {}
    for member in offer.household.members:
        (warm_kh, cold_kh), (usual_warm_kh, usual_cold_kh) = (_suffered_kh(member, each) for each in (day, ordinary))
        lived = offer.consequences[member.name]._replace(
            too_warm_kh=warm_kh - usual_warm_kh, too_cold_kh=cold_kh - usual_cold_kh, saving=saving, saving_share=share
        )
        terms[member.name] = terms_of(member, lived)
    return terms


def _suffered_kh(member: Member, day: Day) -> tuple[float, float]:
    """Too warm, and too cold: the air beyond the member's wishes at home, and what their twin felt while awake."""
    low_c, high_c = member.comfort_c
    air_c = np.where(np.isnan(day.sensations[member.name]), np.nan, day.trace.start_c)
    felt_k = _K_PER_SCALE_POINT * member.tolerance_k * np.nan_to_num(day.waking_sensations[member.name])
    warm_k = np.maximum(air_c - high_c, 0) + np.maximum(felt_k, 0)
    cold_k = np.maximum(low_c - air_c, 0) + np.maximum(-felt_k, 0)
    return ROUND_HOURS * float(np.nansum(warm_k)), ROUND_HOURS * float(np.nansum(cold_k))
