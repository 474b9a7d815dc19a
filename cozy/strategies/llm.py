"""The strategy that asks a language model. The client is imported only once it starts."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cozy.base.errors import InputError, suggest
from cozy.control.contract import RELEASE, Band, Command, Decision, Observation
from cozy.control.loader import Strategy
from cozy.strategies.llm_prompt import SCHEMA, VERDICTS, describe, messages

if TYPE_CHECKING:
    from cozy.llm.client import Client

MOST_REASON_LETTERS = 200


class Choice(NamedTuple):
    label: str | None  # None where the reply was bad, late or missing.
    reason: str  # The model's, or what went wrong.
    latency_s: float | None


class Llm:
    """A language model reads each room's votes in words, and picks a label.

    Where its reply is bad or late, the built-in strategy `fallback` decides.
    """

    def __init__(self, fallback: str = "maj") -> None:
        from cozy.llm.config import load_config

        self._fallback = fallback_strategy(fallback)
        self._fallback_decides = self._fallback.start()
        config = load_config()  # It says so if the extra is missing, which the next import would not.
        from cozy.llm.client import Client

        self._client = Client(config)

    @classmethod
    def manifest_facts(cls, fallback: str = "maj") -> dict[str, Any]:
        """Not the server's address: a replay has none, and it may name a private host."""
        from cozy.llm.config import load_config

        return {"fallback": fallback_strategy(fallback).name, "model": load_config().model}

    def decide(self, observation: Observation) -> dict[str, Decision]:
        others = self._fallback_decides(observation).zones  # Every round, since it may keep state.
        decisions = {}
        for name, zone in observation.zones.items():
            if not zone.votes:
                continue
            other = others.get(name)
            command = other.command if isinstance(other, Decision) else other
            label, reason, latency_s = choose(self._client, describe(observation, name))
            if label is None:
                reason = f"{self._fallback.name} decided: {reason}"
                decisions[name] = Decision(command, reason=reason, fallback=True, latency_s=latency_s)
            else:
                agreed = _agree(VERDICTS[label], command, zone.band)
                decisions[name] = Decision(VERDICTS[label], reason=reason, agreed=agreed, latency_s=latency_s)
        return decisions


def choose(client: "Client", situation: str) -> Choice:
    """Put a room to the model."""
    from cozy.llm.text import shortened

    answer, fault, latency_s = client.ask(messages(situation), SCHEMA)
    if answer is None:
        return Choice(None, shortened(fault, MOST_REASON_LETTERS), latency_s)
    given, reason = answer.get("label"), answer.get("reason")
    if not isinstance(given, str):
        return Choice(None, "the reply has no label", latency_s)
    label = given.lower().replace("_", " ")
    if label not in VERDICTS:
        return Choice(None, f"'{shortened(given, 40)}' is not a label", latency_s)
    return Choice(label, shortened(reason, MOST_REASON_LETTERS) if isinstance(reason, str) else "", latency_s)


def fallback_strategy(name: str) -> Strategy:
    from cozy.strategies import BUILT_IN  # That table lists this module's class.

    others = {key: source for key, source in BUILT_IN.items() if source is not Llm}
    if name.lower() not in others:
        raise InputError(f"Strategy 'llm' cannot fall back on '{name}'. {suggest(name, others)}")
    return Strategy(name.lower(), others[name.lower()])


def _agree(verdict: float, other: Command | None, band: Band) -> bool | None:
    """Whether both move the band the same way, or both hold it. Where a release leads is not known."""
    if other is RELEASE:
        return None
    theirs = round(band.centre_c - other.centre_c, 6) if isinstance(other, Band) else other or 0.0
    return (verdict > 0, verdict < 0) == (theirs > 0, theirs < 0)
