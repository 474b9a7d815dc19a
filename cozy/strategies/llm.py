"""The strategy that asks a language model, its prompts, and a quiz to try a model on.

The prompts are coarse, so that a year has few distinct ones, and no name of a person or a zone is sent. If any word of
them changes, published caches no longer replay. The client is imported only once the strategy starts.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cozy.base.errors import InputError, suggest
from cozy.control.contract import RELEASE, Band, Command, Decision, Observation, ZoneObservation
from cozy.control.loader import Strategy

if TYPE_CHECKING:
    from cozy.llm.client import Client

MOST_REASON_LETTERS = 200


VERDICTS = {"very cold": -2.0, "a little cold": -1.0, "comfortable": 0.0, "a little hot": 1.0, "very hot": 2.0}
"""A label says how the group feels, not what to do: a small model asked for the action often turns it the wrong way."""

SCHEMA: Mapping[str, Any] = {
    "type": "object",
    "properties": {"reason": {"type": "string", "maxLength": 160}, "label": {"type": "string", "enum": list(VERDICTS)}},
    "required": ["reason", "label"],
    "additionalProperties": False,
}

INSTRUCTIONS = """Judge how the people in a shared room feel as a group.
Choose one label: very cold, a little cold, comfortable, a little hot, very hot.
A cold label makes the room warmer, a hot label makes it cooler, and comfortable leaves it as it is.
Go by what people feel, not by the weather. In a close case, favour whoever has lost most so far.
Reply in JSON, with a short reason: {"reason": "...", "label": "..."}"""

EXAMPLES = (
    (
        "Night, below 10 °C outside, 20-26 °C inside. Most people feel a little hot. Some feel comfortable.",
        '{"reason": "Most feel a little hot.", "label": "a little hot"}',
    ),
    (
        "Night, 10-25 °C outside, below 20 °C inside. Everyone feels very cold.",
        '{"reason": "All feel very cold.", "label": "very cold"}',
    ),
    (
        "Night, above 25 °C outside, above 26 °C inside. Most people feel comfortable. Some feel a little cold.",
        '{"reason": "Most feel comfortable.", "label": "comfortable"}',
    ),
)


def messages(situation: str) -> list[dict[str, str]]:
    """The chat for one room. The part that never changes comes first, where a server can reuse its work on it."""
    turns = [("system", INSTRUCTIONS)]
    for question, answer in EXAMPLES:
        turns += [("user", question), ("assistant", answer)]
    return [{"role": role, "content": content} for role, content in [*turns, ("user", situation)]]


def describe(observation: Observation, name: str) -> str:
    """A zone that has votes, in words."""
    zone = observation.zones[name]
    time = ("Night", "Morning", "Afternoon", "Evening")[observation.clock_time.hour // 6]
    outside = "" if observation.outdoor_c is None else f"{_range(observation.outdoor_c, 10, 25)} outside, "
    setting = f"{time}, {outside}{_range(zone.air_c, 20, 26)} inside."
    return " ".join([setting, *_feelings(zone.votes, observation.p_loss)])


def _range(temp_c: float, low_c: int, high_c: int) -> str:
    """A temperature as a range. The words "cold" and "hot" are kept for what people feel."""
    span = f"below {low_c}" if temp_c < low_c else f"above {high_c}" if temp_c > high_c else f"{low_c}-{high_c}"
    return f"{span} °C"


def _feelings(votes: Mapping[str, int], losses: Mapping[str, float]) -> list[str]:
    """The comfortable, the cold and the hot, each as one group, largest first."""
    sides = [[person for person, vote in votes.items() if (vote > 0) - (vote < 0) == side] for side in (0, -1, 1)]
    groups = sorted(filter(None, sides), key=len, reverse=True)
    feelings = [_feeling([votes[person] for person in group]) for group in groups]
    if len(groups) == 1:
        return [f"Everyone feels {feelings[0]}."]
    sentences = [f"{_share(len(group), len(votes))} feel {feeling}." for group, feeling in zip(groups, feelings)]
    worst = [round(max(losses.get(person, 0.0) for person in group), 6) for group in groups]
    if max(worst) > 0 and worst.count(max(worst)) == 1:
        sentences.append(f"Whoever has lost most so far feels {feelings[worst.index(max(worst))]}.")
    return sentences


def _share(count: int, total: int) -> str:
    return "Most people" if 2 * count > total else "Half" if 2 * count == total else "Some"


def _feeling(votes: Sequence[int]) -> str:
    mean = sum(votes) / len(votes)
    if mean == 0:
        return "comfortable"
    return f"{'very' if abs(mean) > 1.5 else 'a little'} {'hot' if mean > 0 else 'cold'}"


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
        config = load_config()  # First, since it explains a missing extra and the next import would not.
        from cozy.llm.client import Client

        self._client = Client(config)

    @classmethod
    def manifest_facts(cls, fallback: str = "maj") -> dict[str, Any]:
        """The model and the fallback. The server's address is left out: a replay has none, and it may be private."""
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
    """Whether both move the band the same way, or both hold it. None for a release, whose band is not known."""
    if other is RELEASE:
        return None
    theirs = round(band.centre_c - other.centre_c, 6) if isinstance(other, Band) else other or 0.0
    return (verdict > 0, verdict < 0) == (theirs > 0, theirs < 0)


class QuizQuestion(NamedTuple):
    title: str
    expected: str  # cold, comfortable or hot. How much so is a matter of taste, and is not marked.
    situation: str

    def is_right(self, label: str | None) -> bool:
        return label is not None and label.endswith(self.expected)


_ROOMS = (  # Title, the right answer, hour, air °C, outdoor °C, votes. The first voter has lost most.
    ("all very cold, in winter", "cold", 8, 18, -5, (-3, -2, -2)),
    ("all a little cold", "cold", 14, 22, 15, (-1, -1)),
    ("most cold, one hot", "cold", 10, 21, 5, (-2, -2, -2, 1)),
    ("overcooled on a hot day", "cold", 15, 21, 33, (-1, -1, -1, 0)),
    ("all comfortable", "comfortable", 11, 23, 18, (0, 0, 0)),
    ("all comfortable, in a frost", "comfortable", 9, 22, -10, (0, 0)),
    ("all comfortable, in a heat wave", "comfortable", 16, 27, 36, (0, 0, 0, 0)),
    ("most comfortable, others split", "comfortable", 19, 23, 12, (0, 0, 0, 0, 1, -1)),
    ("all very hot, in summer", "hot", 15, 29, 34, (3, 2, 3)),
    ("all a little hot", "hot", 10, 25, 20, (1, 1)),
    ("most hot, one cold", "hot", 13, 25, 28, (2, 2, 2, -1)),
    ("overheated on a cold day", "hot", 9, 25, -2, (1, 1, 1, 0)),
)


def questions() -> list[QuizQuestion]:
    """A dozen rooms in which it is clear how the group feels, worded as in a run."""
    band, asked = Band(22.0, 24.0), []
    for title, expected, hour, air_c, outdoor_c, votes in _ROOMS:
        by_person = {str(person): vote for person, vote in enumerate(votes)}
        zones = {"room": ZoneObservation(air_c, None, None, band, tuple(by_person), by_person)}
        observation = Observation(datetime(2023, 3, 1, hour), 30, True, band, outdoor_c, zones, {"0": 2.0}, 0, 0, 0)
        asked.append(QuizQuestion(title, expected, describe(observation, "room")))
    return asked
