"""A run as a piece of work: what to do, and doing it so that a failure harms no other run."""

import tempfile
from dataclasses import asdict, dataclass, replace
from errno import EDQUOT, ENOSPC
from pathlib import Path
from time import perf_counter

from cozy.control.loader import split_settings
from cozy.errors import InputError, explain, listing
from cozy.footprint.watch import CHANGED
from cozy.plugins import split_reference
from cozy.provenance import footprints, sensation_file, with_footprints
from cozy.scenario import Scenario
from cozy.scoring.manifest import recipe
from cozy.scoring.store import Outcome, identity
from cozy.study.inputs import hashes_of, named_files, site_of
from cozy.study.kinds import USUAL, find_kind
from cozy.study.run import OnProgress


@dataclass(frozen=True)
class RunSpec:
    """All that a worker needs for one run. It can be pickled."""

    scenario: Scenario
    strategy: str
    label: str
    subfolder: str = ""
    import_error: str = ""  # Where the strategy's file does not import, so that the run has failed already.
    kind: str = USUAL

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.label, self.scenario.feedback, self.subfolder)))


def execute(spec: RunSpec, tell: OnProgress, debug: bool = False) -> Outcome:
    """Do a run and pack its files. A failure becomes an outcome too, so that other runs go on."""
    started = perf_counter()
    try:
        before = hashes_of(named_files(spec.scenario.model_copy(update=site_of(spec.scenario))))
        outcome = _resumable(find_kind(spec.kind).run(spec.scenario, spec.strategy, tell), spec, before, tell)
    except Exception as error:
        if debug:
            raise
        return failure(spec, error)
    outcome.entry["timing"]["total_s"] = perf_counter() - started
    return outcome


def failure(spec: RunSpec, error: Exception) -> Outcome:
    status, cause = "refused" if isinstance(error, InputError) else "failed", explain(error)
    if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT):
        cause = (
            f"The engine's files do not fit in {tempfile.gettempdir()} ({error.strerror}). "
            "Make room, or set TMPDIR to another disk."
        )
    kind = {} if spec.kind == USUAL else {"kind": spec.kind}
    return Outcome(identity(spec.label, spec.scenario) | kind | {"status": status, "error": cause})


def strategy_reference(spec: RunSpec) -> tuple[Path | None, str | None]:
    """The strategy's file as the user named it, and any name in it. A built-in one has no file."""
    reference = split_settings(spec.strategy)[0]
    return split_reference(reference) or (find_kind(spec.kind).drop_in_files().get(reference), None)


def _resumable(outcome: Outcome, spec: RunSpec, before: dict[str, str], tell: OnProgress) -> Outcome:
    """Add what users' code opened during the run. A run that cannot tell what it read is not to be reused."""
    entry, file = outcome.entry, strategy_reference(spec)[0]
    used = footprints(file and file.resolve(), sensation_file(spec.scenario))
    entry["manifest"] = manifest = with_footprints(entry["manifest"], used)
    unsure = [role for role, digest in before.items() if manifest["inputs"].get(role, digest) != digest]
    unsure += [name for each in used.values() for name, digest in each.files.items() if digest == CHANGED]
    if unsure:
        entry["notes"].append(note := f"{spec.label}: {listing(unsure, 5)} changed while a run was reading it.")
        tell(1.0, (note,))
    if unsure or not manifest["strategy"].get("reusable", True):
        return outcome
    return replace(outcome, reuse={"recipe": recipe(manifest), "used": {role: asdict(used[role]) for role in used}})
