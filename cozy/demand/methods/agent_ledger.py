"""What `agent` remembers of each event: its proposal, and the validation, consent, execution and outcome."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import NaiveDatetime

from cozy.base.errors import InputError
from cozy.base.files import read_text, write_output
from cozy.demand.contract import Objection, Outcome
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


class Consent(Settings):
    accepted: bool
    objections: tuple[Objection, ...]


class Execution(Settings):
    ran: Literal["plan", "ordinary day"]
    highest_indoor_c: float


class Result(Settings):
    delivered_kwh: float
    rebound_kwh: float
    saving: float
    satisfaction: dict[str, float]


class Entry(Settings):
    event: str
    start: NaiveDatetime
    proposal: Proposal
    validation: Validation
    consent: Consent | None  # None for an invalid plan, which nobody was asked about.
    execution: Execution
    outcome: Result


class _File(Settings):
    format: Literal[1]
    ledger: list[Entry]


def entry_of(proposal: Proposal, outcome: Outcome) -> Entry:
    accepted, was_asked = outcome.status == "accepted", outcome.status in ("accepted", "refused")
    return Entry(
        event=outcome.event.id,
        start=outcome.event.start,
        proposal=proposal,
        validation=Validation(problems=outcome.problems),
        consent=Consent(accepted=accepted, objections=outcome.objections) if was_asked else None,
        execution=Execution(ran="plan" if accepted else "ordinary day", highest_indoor_c=outcome.trace.end_c.max()),
        outcome=Result(
            delivered_kwh=outcome.delivered_kwh,
            rebound_kwh=outcome.rebound_kwh,
            saving=outcome.saving,
            satisfaction=dict(outcome.satisfaction),
        ),
    )


def read_ledger(path: Path) -> list[Entry]:
    if not path.exists():
        return []
    data = json_object(read_text(path))
    if data is None:
        raise InputError(f"{path}: this is not a ledger that agent wrote. Delete it, or give another @memory folder.")
    return validate(_File, data, path).ledger


def write_ledger(path: Path, entries: Sequence[Entry]) -> None:
    """Of two entries for one time, the later in `entries` stays."""
    by_time = {entry.start: entry for entry in entries}
    file = _File(format=1, ledger=[by_time[start] for start in sorted(by_time)])
    write_output(path, json.dumps(file.model_dump(mode="json"), indent=1).encode(), "Give another @memory folder.")
