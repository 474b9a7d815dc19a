"""Carrying a model over to the engine's version, one release at a time, and refusing by name what cannot be carried.

`rules/` has a file for each release that changed the input. What is more than a change of name is a conversion, in
`air_side`, `plant`, `fabric` or `tables`. The facts come from EnergyPlus's schemas and its transition rules.
"""

from cozy.base.errors import InputError
from cozy.building.energyplus.installation import Installation
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.prepare import drop_reports
from cozy.building.energyplus.schemas import dotted
from cozy.building.energyplus.upgrade.steps import steps_between
from cozy.building.energyplus.upgrade.validation import problems_of

_MOST_LISTED = 8


def upgrade(model: Model, engine: Installation) -> list[str]:
    """Bring the model to the engine's version in place. Returns notes on what changed.

    A model of another version loses its reports, for which there are no rules.
    """
    old, new = dotted(model.version), dotted(engine.version)
    if old == new:
        _refuse(model, new, problems_of(model), "Correct them")
        return []

    steps = steps_between(model.version, engine.version)
    is_newer = model.version > engine.version
    install = f"install EnergyPlus {old} and set ENERGYPLUS_DIR to its folder"
    if is_newer and not steps:
        raise InputError(
            f"{model.source}: the model is for EnergyPlus {old}, which is newer than {engine}. To run it, {install}."
        )
    convert = f"convert the model from {old} with EnergyPlus's IDFVersionUpdater"
    cure = f"Change these objects, or {install if is_newer else convert}"

    # A field that its own version lacks could otherwise take on the meaning that a later version gives it.
    _refuse(model, old, problems_of(model, layout_only=True), "Correct them")
    changes: list[str] = []
    for step in steps:
        outcome = step.apply(model)
        _refuse(model, new, outcome.problems, cure)
        changes += outcome.changes
    model.version = engine.version
    drop_reports(model)
    _refuse(model, new, problems_of(model), cure)
    note = f"The model was {'taken back' if is_newer else 'upgraded'} in memory from EnergyPlus {old}"
    return [f"{note}: {'; '.join(dict.fromkeys(changes))}." if changes else f"{note}."]


def _refuse(model: Model, version: str, problems: list[str], cure: str) -> None:
    if not problems:
        return
    lines = problems[:_MOST_LISTED]
    if len(problems) > _MOST_LISTED:
        lines.append(f"and {len(problems) - _MOST_LISTED:,} more")
    listed = "".join(f"\n  {line}" for line in lines)
    raise InputError(f"{model.source}: EnergyPlus {version} cannot take these.{listed}\n{cure}.")
