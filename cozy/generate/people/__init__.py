"""People: a staff list or a SmartSPEC folder becomes seeded profiles and movements. docs/people.md describes both."""

from pathlib import Path

from cozy.base import limits
from cozy.base.clock import Clock
from cozy.base.errors import counted
from cozy.generate.people.population import Population
from cozy.generate.people.smartspec_days import generate_from_site
from cozy.generate.people.smartspec_files import SmartSpecSite, load_site
from cozy.generate.people.staff import Staff, load_staff, office_workers
from cozy.generate.people.workdays import generate_from_staff

__all__ = ["Population", "Spec", "generate", "head_count", "load_spec", "office_workers"]

Spec = Staff | SmartSpecSite


def load_spec(path: Path) -> Spec:
    """Read a staff list in TOML, or a folder of SmartSPEC's JSON."""
    return load_site(path) if path.is_dir() else load_staff(path)


def head_count(spec: Spec) -> int:
    return len(spec.workers) if isinstance(spec, Staff) else len(spec.people) + spec.more_people


def generate(spec: Spec, clock: Clock, seed: int) -> Population:
    """The people and their movements. A day depends on the spec, the seed and its date, never on the period."""
    limits.ROUND_RECORDS.check(head_count(spec) * clock.rounds, f"{spec.source}, for {counted(clock.days, 'day')}")
    if isinstance(spec, Staff):
        return generate_from_staff(spec, clock, seed)
    return generate_from_site(spec, clock, seed)
