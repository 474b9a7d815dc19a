"""What `agent` remembers of each event (its ledger), and what it infers about the household (its profile).

The profile rests on disclosures and the ledger alone. Every figure here is the agent's own assumption.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import NaiveDatetime

from cozy.base.errors import InputError
from cozy.base.files import read_text, write_output
from cozy.demand.contract import Disclosure, Objection, Outcome, Request
from cozy.home.devices import EV, WATER
from cozy.llm.text import json_object
from cozy.scenario.documents import validate
from cozy.scenario.settings import Settings


class Proposal(Settings):
    candidate: str
    chosen_by: Literal["rule", "model"]
    expected_kwh: float  # Out of the event.
    intrusion: float
    moved_h: dict[str, float]  # By device.
    warmer_k: dict[str, float]  # By member: the most that cooling left its usual setpoint while they might be at home.
    cooler_k: dict[str, float]


class Validation(Settings):
    problems: tuple[str, ...]


class ConsentRecord(Settings):
    accepted: bool
    objections: tuple[Objection, ...]


class Execution(Settings):
    ran: Literal["plan", "ordinary day"]
    highest_indoor_c: float


class OutcomeRecord(Settings):
    delivered_kwh: float
    rebound_kwh: float
    saving: float
    satisfaction: dict[str, float]


class LedgerEntry(Settings):
    event: str
    start: NaiveDatetime
    proposal: Proposal
    validation: Validation
    consent: ConsentRecord | None  # None for an invalid plan, which nobody was asked about.
    execution: Execution
    outcome: OutcomeRecord


class _File(Settings):
    format: Literal[1]
    ledger: list[LedgerEntry]


def entry_of(proposal: Proposal, outcome: Outcome) -> LedgerEntry:
    accepted, was_asked = outcome.status == "accepted", outcome.status in ("accepted", "refused")
    return LedgerEntry(
        event=outcome.event.id,
        start=outcome.event.start,
        proposal=proposal,
        validation=Validation(problems=outcome.problems),
        consent=ConsentRecord(accepted=accepted, objections=outcome.objections) if was_asked else None,
        execution=Execution(ran="plan" if accepted else "ordinary day", highest_indoor_c=outcome.trace.end_c.max()),
        outcome=OutcomeRecord(
            delivered_kwh=outcome.delivered_kwh,
            rebound_kwh=outcome.rebound_kwh,
            saving=outcome.saving,
            satisfaction=dict(outcome.satisfaction),
        ),
    )


def read_ledger(path: Path) -> list[LedgerEntry]:
    if not path.exists():
        return []
    data = json_object(read_text(path))
    if data is None:
        raise InputError(f"{path}: this is not a ledger that agent wrote. Delete it, or give another @memory folder.")
    return validate(_File, data, path).ledger


def write_ledger(path: Path, entries: Sequence[LedgerEntry]) -> None:
    """Of two entries for one time, the later in `entries` stays."""
    by_time = {entry.start: entry for entry in entries}
    file = _File(format=1, ledger=[by_time[start] for start in sorted(by_time)])
    write_output(path, json.dumps(file.model_dump(mode="json"), indent=1).encode(), "Give another @memory folder.")


_UNSTATED_K, _MENTIONED_K = 2.0, 1.0  # The most that a silent member may bear, and one who speaks of temperature.
_OBJECTED_BY_K, _UNNOTICED_K = 0.25, 0.5
_UNSTATED_CHANCE, _MENTIONED_CHANCE, _OBJECTED_CHANCE = 0.15, 0.7, 0.95
_NOTICED_H, _SILENCE_ODDS = 1.0, 0.5  # No objection to a move this long halves the odds of a routine.
_TEMPERATURE = "warm|hot\\b(?! water)|heat\\b|cool|cold|chill|stuffy"
_WORDS = {
    "washer": "laundry|washing(?! up)",
    "dryer": "laundry|drying",
    "dishwasher": "dishes|washing up",
    WATER: "hot water|bath|shower",
    EV: "car\\b|charg",
}

_BEST_CHANCE = 0.85  # The chance of consent to a plan that intrudes on nobody.
_WARINESS = np.geomspace(0.02, 0.8, 9)  # Possible decay rates of that chance with intrusion; a uniform prior.


class Tolerance(NamedTuple):
    """How far from the usual cooling setpoint a member is content: anywhere from `least_k` to `most_k`."""

    least_k: float
    most_k: float
    source: str

    @property
    def cautious_k(self) -> float:
        """The lower quartile."""
        return self.least_k + (self.most_k - self.least_k) / 4


class Routine(NamedTuple):
    """The chance that a member minds a device being moved."""

    chance: float
    source: str


class HouseholdBeliefs(NamedTuple):
    warmer: Tolerance
    cooler: Tolerance
    routines: Mapping[str, Routine]


class Profile(NamedTuple):
    members: Mapping[str, HouseholdBeliefs]
    wariness: Sequence[float]  # The probability of each of _WARINESS, given the household's answers so far.

    def minding(self, device: str) -> float:
        """The expected number of members who mind if a device is moved."""
        return sum(member.routines[device].chance for member in self.members.values())

    def chance(self, intrusion: float) -> float:
        """The estimated chance that the household accepts a plan."""
        return float(np.dot(self.wariness, _accepts(intrusion)))

    def as_json(self) -> dict[str, Any]:
        return {
            name: {
                "warmer": member.warmer._asdict(),
                "cooler": member.cooler._asdict(),
                "routines": {device: routine._asdict() for device, routine in member.routines.items()},
            }
            for name, member in self.members.items()
        }


def profile_of(request: Request, ledger: Sequence[LedgerEntry]) -> Profile:
    members = {member.name: _first_beliefs(request, member) for member in request.members}
    wariness = np.full(len(_WARINESS), 1 / len(_WARINESS))
    for entry in ledger:
        if entry.consent:
            accepts = _accepts(entry.proposal.intrusion)
            wariness = wariness * (accepts if entry.consent.accepted else 1 - accepts) + 1e-12
            wariness /= wariness.sum()
            for name in members.keys() & entry.proposal.warmer_k.keys() & entry.proposal.cooler_k.keys():
                minded = {about for member, about in entry.consent.objections if member == name}
                members[name] = _revised(members[name], name, entry, minded)
    return Profile(members, wariness.tolist())


def _accepts(intrusion: float) -> Any:
    return _BEST_CHANCE * np.exp(-_WARINESS * intrusion)


def _first_beliefs(request: Request, member: Disclosure) -> HouseholdBeliefs:
    """Whatever a member brings up in their own words is taken to be a concern."""

    def mentions(pattern: str) -> bool:
        return re.search(rf"\b({pattern})", member.says, re.IGNORECASE) is not None

    def routine(device: str) -> Routine:
        if member.routines is not None:
            return Routine(float(device in member.routines), "disclosed")
        if mentions("|".join(filter(None, [device.replace("_", " ") + r"\b", _WORDS.get(device)]))):
            return Routine(_MENTIONED_CHANCE, "their words")
        return Routine(_UNSTATED_CHANCE, "assumed")

    usual_c = request.home.cooling_c
    if member.comfort_c:
        warmer_k, cooler_k = max(member.comfort_c[1] - usual_c, 0.0), max(usual_c - member.comfort_c[0], 0.0)
        warmer, cooler = Tolerance(warmer_k, warmer_k, "disclosed"), Tolerance(cooler_k, cooler_k, "disclosed")
    elif mentions(_TEMPERATURE):
        warmer = cooler = Tolerance(0.0, _MENTIONED_K, "their words")
    else:
        warmer = cooler = Tolerance(0.0, _UNSTATED_K, "assumed")
    return HouseholdBeliefs(warmer, cooler, {device: routine(device) for device in request.home.movable})


def _revised(beliefs: HouseholdBeliefs, name: str, entry: LedgerEntry, minded: set[str]) -> HouseholdBeliefs:
    """An objection outweighs a disclosure. Members name only what they mind most, so only full silence reassures."""
    objected, silent = f"objected to event {entry.event}", f"did not object to event {entry.event}"

    def tolerance(before: Tolerance, about: str, met_k: float) -> Tolerance:
        if about in minded and met_k > 0:
            most_k = max(min(before.most_k, met_k - _OBJECTED_BY_K), 0.0)
            return Tolerance(min(before.least_k, most_k), most_k, objected)
        least_k = min(met_k - _UNNOTICED_K, before.most_k)
        return Tolerance(least_k, before.most_k, silent) if not minded and least_k > before.least_k else before

    def routine(before: Routine, device: str) -> Routine:
        if device in minded:
            return before if before.chance > _OBJECTED_CHANCE else Routine(_OBJECTED_CHANCE, objected)
        if minded or before.chance in (0, 1) or entry.proposal.moved_h.get(device, 0) < _NOTICED_H:
            return before
        odds = _SILENCE_ODDS * before.chance / (1 - before.chance)
        return Routine(odds / (1 + odds), silent)

    return HouseholdBeliefs(
        tolerance(beliefs.warmer, "too_warm", entry.proposal.warmer_k[name]),
        tolerance(beliefs.cooler, "too_cold", entry.proposal.cooler_k[name]),
        {device: routine(before, device) for device, before in beliefs.routines.items()},
    )
