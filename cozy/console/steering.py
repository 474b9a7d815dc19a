"""Whether people have changed a run. One that was steered takes another name, and so never passes for a plain run."""

import hashlib
from collections import Counter
from dataclasses import replace

from cozy.base.errors import counted
from cozy.console.lane import Turn
from cozy.scoring.manifest import sealed
from cozy.scoring.result import Result


class Steering:
    """A command counts only once a round has run under it."""

    def __init__(self) -> None:
        self.rounds: Counter[str] = Counter()
        self.new_strategy: str | None = None
        self._digest = hashlib.sha256()

    def add(self, turn: Turn) -> None:
        held = {zone: hold.command for zone, hold in turn.holds.items()}
        acting = {"overrides": held, "real votes": turn.real_votes, "a new strategy": self.new_strategy}
        if kinds := [kind for kind, what in acting.items() if what]:
            self.rounds.update(kinds)
            self._digest.update(repr((turn.observation.time, acting)).encode())

    def mark(self, result: Result) -> Result:
        if not self.rounds:
            return result
        label = f"{result.strategy}+steered"
        facts = result.manifest["strategy"] | {"label": label, "steering": self._digest.hexdigest()}
        told = ", ".join(f"{kind} in {counted(count, 'round')}" for kind, count in self.rounds.items())
        note = f"{label} was steered from the console ({told}), so these are not the strategy's own scores."
        manifest = sealed({**result.manifest, "strategy": facts})
        return replace(result, strategy=label, manifest=manifest, notes=(*result.notes, note))
