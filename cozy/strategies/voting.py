"""Group functions that turn a zone's votes into a verdict."""

from collections.abc import Mapping

from cozy.scoring.comfort import extra_losses


def maj(thermal_sensation: Mapping[str, float]) -> float:
    """Majority rule: the commonest vote.

    Ties go to the vote nearest the mean, then nearest zero. A tie that remains is symmetric, and gives 0.
    """
    votes = list(thermal_sensation.values())
    counts = {vote: votes.count(vote) for vote in set(votes)}
    most = max(counts.values())
    commonest = [vote for vote in counts if counts[vote] == most]
    if len(commonest) == 1:
        return commonest[0]
    total = sum(votes)
    rank = {vote: (abs(vote * len(votes) - total), abs(vote)) for vote in commonest}
    best = min(rank.values())
    winners = [vote for vote in rank if rank[vote] == best]
    return winners[0] if len(winners) == 1 else 0


def drift(
    thermal_sensation: Mapping[str, float], indoor_temp: float, temp_out: float | None, threshold: float = 0.0
) -> float:
    """Follow the votes' sign, and drift toward outdoors while they balance.

    They balance while the mean vote is within ±threshold.
    """
    mean = sum(thermal_sensation.values()) / len(thermal_sensation)
    if abs(mean) > max(threshold, 0):
        return 2 if mean > 0 else -2
    if temp_out is None or indoor_temp is None:
        raise ValueError(
            "drift needs indoor_temp and temp_out. For an FMU, set fmu.outdoor_temperature in the scenario"
        )
    return -1 if temp_out > indoor_temp else 1


def fair(thermal_sensation: Mapping[str, float], p_loss: Mapping[str, float], round_minutes: int = 30) -> float:
    """The verdict that leaves the room's worst-off person least behind.

    Ties go to the least total disagreement, then nearest zero, then the lower.
    """
    votes = list(thermal_sensation.values())
    losses = [p_loss[person] for person in thermal_sensation]

    def rank(verdict: int) -> tuple[float, ...]:
        worst = max(loss + extra for loss, extra in zip(losses, extra_losses(votes, verdict, round_minutes / 30)))
        return round(worst, 9), sum(abs(vote - verdict) for vote in votes), abs(verdict), verdict

    return min(range(-3, 4), key=rank)
