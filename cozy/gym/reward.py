"""The reward. Like the observation, it is made of meters and reported votes, never of true sensations."""

from collections.abc import Mapping
from math import hypot, isfinite, sqrt

from cozy.base.errors import InputError
from cozy.control.contract import Observation, is_number
from cozy.scoring.energy import J_PER_KWH


class Reward:
    """Minus the weighted sum of what a round added to HVAC kWh, dissatisfied person-hours and `equality_std`."""

    def __init__(self, energy_weight: float, comfort_weight: float, fairness_weight: float) -> None:
        for name, weight in {"energy": energy_weight, "comfort": comfort_weight, "fairness": fairness_weight}.items():
            if not (is_number(weight) and isfinite(weight) and weight >= 0):
                raise InputError(f"{name}_weight is {weight!r:.80}. Give a number, 0 or more.")
        self.per_j = float(energy_weight) / J_PER_KWH
        self._per_minute, self._per_spread = float(comfort_weight) / 60, float(fairness_weight)

    def __call__(self, before: Observation, after: Observation, hvac_j: float) -> float:
        """The votes that count are those at the round's end, since they answer its bands."""
        dissatisfied = 0
        for zone in after.zones.values():
            if zone.votes:
                for vote in zone.votes.values():
                    dissatisfied += not -2 < vote < 2
        cost = self.per_j * hvac_j + self._per_minute * after.round_minutes * dissatisfied
        if self._per_spread and after.p_loss is not before.p_loss:
            cost += self._per_spread * (_spread(after.p_loss) - _spread(before.p_loss))
        return -cost


def _spread(losses: Mapping[str, float]) -> float:
    """The standard deviation of losses that add to zero."""
    return hypot(*losses.values()) / sqrt(len(losses) or 1)
