"""Carrying a model over to the engine's version by field name, and refusing by name what cannot be carried."""

import re
from typing import Any

import idfkit

from cozy.building.energyplus.installation import Installation
from cozy.building.energyplus.model import Fields, Model
from cozy.building.energyplus.upgrade_rules import DROPPED, RENAMED_CHOICES, RENAMED_FIELDS, RULES
from cozy.errors import InputError, counted, suggest


def upgrade(model: Model, engine: Installation) -> list[str]:
    """Bring the model to the engine's version in place. Returns notes on what changed."""
    old, new = model.version, engine.version
    dotted = f"{old[0]}.{old[1]}"
    if old[:2] > new[:2]:
        raise InputError(
            f"{model.source}: the model is for EnergyPlus {dotted}, which is newer than {engine}. "
            f"Install EnergyPlus {dotted} and set ENERGYPLUS_DIR to its folder."
        )
    if old[:2] == new[:2]:
        _refuse(model, "Correct them")
        return []

    changes = []
    for version, rule in RULES:
        if old[:2] < version <= new[:2] and (change := rule(model)):
            changes.append(change)
    model.version = new
    if renamed := sum(_rename(model.schema, kind, fields) for kind, _, fields in model.each()):
        changes.append(f"{counted(renamed, 'field')} renamed")
    _refuse(model, f"Convert the model from {dotted} with EnergyPlus's IDFVersionUpdater, or delete these objects")
    return [
        f"The model was upgraded in memory from EnergyPlus {dotted}" + (f": {'; '.join(changes)}." if changes else ".")
    ]


def _properties(schema: idfkit.EpJSONSchema, kind: str) -> dict[str, Any]:
    properties: dict[str, Any] = (schema.get_inner_schema(kind) or {}).get("properties", {})
    return properties


def _rename(schema: idfkit.EpJSONSchema, kind: str, fields: Fields) -> int:
    """A rename applies only where the new version lacks the old name and has the new one."""
    known, renamed = _properties(schema, kind), 0
    for field in list(fields):
        if field in known:
            choice = RENAMED_CHOICES.get(str(fields[field]).lower()) if "enum" in known[field] else None
            if choice in known[field].get("enum", ()):
                fields[field] = choice
        elif (kind, field) in DROPPED:
            del fields[field]
        else:
            candidates = (found.expand(new) for old, new in RENAMED_FIELDS if (found := re.fullmatch(old, field)))
            if successor := next((name for name in candidates if name in known), None):
                fields[successor] = fields.pop(field)
                renamed += 1
    return renamed


def _refuse(model: Model, cure: str) -> None:
    """A field that the engine does not know would be dropped, and the run would still succeed."""
    problems, schema = [], model.schema
    for kind, name, fields in model.each():
        if (inner := schema.get_inner_schema(kind)) is None:
            guess = suggest(kind, schema.object_types).partition("Choose")[0]
            problems.append(f"{kind} '{name}': there is no such type of object. {guess}")
        else:
            problems += [f"{kind} '{name}': {problem}" for problem in _problems(inner, fields)]
    if problems:
        more = [f"and {len(problems) - 8:,} more"] if len(problems) > 8 else []
        version = f"{model.version[0]}.{model.version[1]}"
        listed = "".join(f"\n  {problem}" for problem in [*problems[:8], *more])
        raise InputError(f"{model.source}: EnergyPlus {version} cannot take these.{listed}\n{cure}.")


def _problems(inner: dict[str, Any], fields: Fields) -> list[str]:
    """Ranges and references are left to the engine, which names them itself."""
    known, problems = inner.get("properties", {}), []
    for field, value in fields.items():
        if field not in known:
            problems.append(f"it has no field '{field}'")
        elif known[field].get("type") == "array":
            if not isinstance(value, list) or not all(isinstance(group, dict) for group in value):
                problems.append(f"'{field}' must be a list of objects")
            else:
                items = {"properties": known[field]["items"]["properties"]}
                problems += dict.fromkeys(problem for group in value for problem in _problems(items, group))
        elif isinstance(value, str) and "enum" in known[field]:
            if value.lower() not in (str(choice).lower() for choice in known[field]["enum"]):
                problems.append(f"'{field}' cannot be '{value}'")
        elif not isinstance(value, str | int | float):
            problems.append(f"'{field}' must be a number or text")
    return problems + [f"'{field}' is missing" for field in inner.get("required", ()) if field not in fields]
