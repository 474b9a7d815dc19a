"""Checking a model against the schema of its version.

A field that the engine does not know would be dropped, and the run would still succeed. A word in place of a number
would be reported at a line of cozy's private copy. Ranges and references are left to the engine, which names them.
"""

import re
from typing import Any

from cozy.base.errors import suggest
from cozy.building.energyplus.model import Fields, Model

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_AUTOMATIC = ("autosize", "autocalculate")


def problems_of(model: Model, layout_only: bool = False) -> list[str]:
    """One line for each fault, naming its object.

    With `layout_only`, values are not judged and nothing is required: old engines took more than their schemas say.
    """
    problems, schema = [], model.schema
    for kind, name, fields in model.each():
        inner = schema.get_inner_schema(kind)
        if inner is None:
            guess = suggest(kind, schema.object_types).partition("Choose")[0]
            problems.append(f"{kind} '{name}': there is no such type of object. {guess}")
            continue
        found = _field_problems(inner.get("properties", {}), fields, layout_only)
        if not layout_only:
            found += [f"'{field}' is missing" for field in inner.get("required", ()) if field not in fields]
        problems += [f"{kind} '{name}': {problem}" for problem in dict.fromkeys(found)]
    return problems


def _field_problems(known: dict[str, Any], fields: Fields, layout_only: bool) -> list[str]:
    problems = []
    for field, value in fields.items():
        if field not in known:
            problems.append(f"it has no field '{field}'")
        elif known[field].get("type") == "array":
            if isinstance(value, list) and all(isinstance(group, dict) for group in value):
                for group in value:
                    problems += _field_problems(known[field]["items"]["properties"], group, layout_only)
            else:
                problems.append(f"'{field}' must be a list of objects")
        elif not isinstance(value, str | int | float):
            problems.append(f"'{field}' must be a number or text")
        elif isinstance(value, str) and not layout_only and not _takes_text(known[field], value):
            problems.append(f"'{field}' cannot be '{value}'")
    return problems


def _takes_text(field: dict[str, Any], text: str) -> bool:
    if field.get("type") in ("number", "integer"):
        return not text or bool(_NUMBER.fullmatch(text))
    if "enum" in field:
        return text.lower() in (str(choice).lower() for choice in field["enum"])
    if any("enum" in branch for branch in field.get("anyOf", ())):  # The engine takes either word for the other.
        return not text or text.lower() in _AUTOMATIC or bool(_NUMBER.fullmatch(text))
    return True
