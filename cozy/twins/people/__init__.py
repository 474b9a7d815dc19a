"""People: a staff list or a SmartSPEC folder becomes seeded profiles and movements. docs/people.md describes both."""

from pathlib import Path

from cozy.clock import Clock
from cozy.twins.people.population import Population
from cozy.twins.people.smartspec.days import generate_from_site
from cozy.twins.people.smartspec.site import Site, load_site
from cozy.twins.people.staff import Staff, load_staff, office_workers
from cozy.twins.people.workdays import generate_from_staff

__all__ = ["Population", "Spec", "generate", "load_spec", "office_workers"]

Spec = Staff | Site


def load_spec(path: Path) -> Spec:
    """Read a staff list in TOML, or a folder of SmartSPEC's JSON."""
    return load_site(path) if path.is_dir() else load_staff(path)


def generate(spec: Spec, clock: Clock, seed: int) -> Population:
    """The people and their movements. A day depends on the spec, the seed and its date, never on the period."""
    if isinstance(spec, Staff):
        return generate_from_staff(spec, clock, seed)
    return generate_from_site(spec, clock, seed)
