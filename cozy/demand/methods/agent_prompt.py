"""Asking a language model to choose among `agent`'s plans."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING

from cozy.demand.contract import Request
from cozy.demand.methods.agent_ledger import Entry
from cozy.demand.methods.agent_portfolio import Candidate
from cozy.demand.methods.agent_profile import Beliefs, Profile, Tolerance
from cozy.llm.text import shortened

if TYPE_CHECKING:
    from cozy.llm.client import Client

_RECALLED = 3
_INSTRUCTIONS = (
    "You choose one plan for a home that is asked to use less power. The household may refuse it, and then nothing is "
    'gained. Reply in JSON: {"plan": its letter, "reason": one short sentence}.'
)


def ask_for_choice(
    client: "Client", request: Request, profile: Profile, ledger: Sequence[Entry], candidates: Sequence[Candidate]
) -> tuple[Candidate | None, str]:
    """The model's choice and its reason; or None and what went wrong."""
    lettered = dict(zip(ascii_uppercase, candidates))
    lines = [
        f"The event is from {request.event.start:%H:%M} to {request.event.end:%H:%M}.",
        *(_member(each.name, each.says, profile.members[each.name]) for each in request.members),
        *_memories(ledger),
        *(f"Plan {letter}: {_plan(candidate)}" for letter, candidate in lettered.items()),
    ]
    schema = {
        "type": "object",
        "properties": {"plan": {"type": "string", "enum": list(lettered)}, "reason": {"type": "string"}},
        "required": ["plan", "reason"],
        "additionalProperties": False,
    }
    messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": "\n".join(lines)}]
    answer, fault, _ = client.ask(messages, schema)
    if answer is None:
        return None, fault
    letter, reason = str(answer.get("plan")), answer.get("reason")
    if not (chosen := lettered.get(letter.upper().removeprefix("PLAN "))):
        return None, f"'{shortened(letter, 40)}' is not one of the plans"
    return chosen, shortened(reason, 200) if isinstance(reason, str) else ""


def _member(name: str, says: str, beliefs: Beliefs) -> str:
    def bears(tolerance: Tolerance) -> str:
        return " to ".join(dict.fromkeys(f"{each_k:.2g}" for each_k in tolerance[:2]))

    routines = [
        f"{'minds' if routine.chance == 1 else 'probably minds'} the {device} moving ({routine.source})"
        for device, routine in beliefs.routines.items()
        if routine.chance >= 0.5
    ]
    traits = ", ".join([f"bears {bears(beliefs.warmer)} °C warmer ({beliefs.warmer.source})", *routines])
    return f"{name} {traits}." + (f' Says: "{says}"' if says else "")


def _memories(ledger: Sequence[Entry]) -> Iterator[str]:
    for entry in ledger[-_RECALLED:]:
        if consent := entry.consent:
            minded = "".join(f"; {member} minded {about.replace('_', ' ')}" for member, about in consent.objections)
            answer = "accepted" if consent.accepted else "refused"
            yield f"On {entry.start:%m-%d} they {answer} a '{entry.proposal.candidate}' plan{minded}."


def _plan(candidate: Candidate) -> str:
    moves = ", ".join(f"{device} {hours:.1f} h" for device, hours in candidate.moved_h.items() if hours >= 0.05)
    return (
        f"'{candidate.name}' cuts {candidate.event_kwh:z.1f} kWh from the event, saves {candidate.saving:z.2f}, "
        f"is up to {max(candidate.warmer_k.values()):.1f} °C warmer, moves {moves or 'nothing'}. "
        f"Chance of consent about {candidate.chance:.0%}."
    )
