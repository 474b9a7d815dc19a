"""An example controller, which keeps state. Run it with `-s patient` or `-s patient@memory=0.9`."""

from typing import Any


class Patient:
    """Follow a running mean of each zone's votes, so that one odd vote moves little."""

    def __init__(self, memory: float = 0.7) -> None:
        self.memory = memory
        self.mood: dict[str, float] = {}

    def decide(self, observation: Any) -> dict[str, float]:
        verdicts = {}
        for name, zone in observation.zones.items():
            if zone.votes:
                mean = sum(zone.votes.values()) / len(zone.votes)
                self.mood[name] = self.memory * self.mood.get(name, 0.0) + (1 - self.memory) * mean
                verdicts[name] = self.mood[name]
        return verdicts
