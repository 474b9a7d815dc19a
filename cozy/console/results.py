"""A live run as an ordinary result."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from cozy.base.errors import counted
from cozy.console.lane import Lane
from cozy.console.pair import Pair
from cozy.console.views import Order
from cozy.scoring.result import Result, pack
from cozy.scoring.store import Outcome, Store
from cozy.study.comparison import remember_baseline

FORMAT = 2  # Of the audit trail. Format 1 has no clock_time.


def result_of(lane: Lane) -> Result:
    result = lane.simulation.result()
    # The books count only decisions that came with a reason, as each fallback does, and so overstate their share.
    notes = [note for note in result.notes if not note.startswith(f"{result.strategy} fell back in ")]
    if lane.fallbacks:
        notes.append(f"{result.strategy} fell back in {lane.fallbacks:,} of {counted(lane.decisions, 'decision')}.")
    if lane.error:
        notes.append(f"{result.strategy} stopped early. {lane.error}")
    return replace(result, notes=tuple(notes))


def save(pair: Pair, store: Store) -> None:
    """The building's rounds so far, and the shadow's unless that is the very same run."""
    building, shadow, steering = pair.building, pair.shadow, pair.steering
    ours = steering.mark(result_of(building))
    store.add(_outcome(building, ours, bool(steering.rounds), pair.journal.orders()))
    theirs = result_of(shadow)
    is_another_run = shadow.rounds and (theirs.manifest, theirs.kpis) != (ours.manifest, ours.kpis)
    if is_another_run:
        store.add(_outcome(shadow, theirs, False, []))
    store.summarise()
    if is_another_run:
        remember_baseline(store.folder, theirs.strategy)


def _outcome(lane: Lane, result: Result, steered: bool, orders: Sequence[Order]) -> Outcome:
    packed = pack(result)
    entry = packed.entry | {"steered": steered} | ({"decisions": lane.decisions} if lane.fallbacks else {})
    lines = (json.dumps({"format": FORMAT, **asdict(each)}, default=lambda time: time.isoformat()) for each in orders)
    trail = "".join(f"{line}\n" for line in lines).encode()
    return Outcome(entry, {**packed.files, **({".commands.jsonl": trail} if trail else {})})
