"""What `llm` says to the model.

The words are coarse, so that a year has few distinct prompts, and all are ours: no name of a person or a zone is sent.
Changing any of them means that published caches no longer replay.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from cozy.control.contract import Observation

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
    """The part that never changes comes first, where a server can reuse its work on it."""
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
    """Not "cold" or "hot": those words are kept for what people feel."""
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
