"""From a floor plan to an EnergyPlus model. docs/plans.md describes the formats and what is assumed."""

from pathlib import Path

from cozy.base.files import kind_of
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.zones import ALWAYS_CONTROLLED
from cozy.conditions.climate import Climate
from cozy.generate.building.plan import Plan

__all__ = ["Plan", "build_model", "load_plan"]


def load_plan(path: Path) -> Plan:
    """A checked plan, from a TOML file or from NGSI-LD entities in a file or a folder."""
    from cozy.generate.building.document import read_document
    from cozy.generate.building.ngsi import read_ngsi

    return read_document(path) if kind_of(path) == ".toml" else read_ngsi(path)


def build_model(plan: Plan, climate: Climate) -> Model:
    """A whole model, designed for the climate: a zone for each room, under its name and in the plan's order."""
    from cozy.generate.building.assembly import assemble

    model = assemble(plan, climate)
    model.add("ZoneList", ALWAYS_CONTROLLED, zones=[{"zone_name": name} for name in model.all("Zone")])
    return model
