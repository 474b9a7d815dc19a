"""The schema of each EnergyPlus version: idfkit's from 8.9 on, and for 8.0 to 8.8 one derived from the next."""

import re
import tomllib
from copy import deepcopy
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import idfkit

from cozy.building.energyplus.installation import Version

VERSIONS: tuple[Version, ...] = (*((8, minor, 0) for minor in range(9)), *idfkit.ENERGYPLUS_VERSIONS)


def dotted(version: tuple[int, ...]) -> str:
    return f"{version[0]}.{version[1]}"


@cache
def schema_of(version: Version) -> idfkit.EpJSONSchema:
    """A derived schema has its own order of fields, which is all that reading an IDF needs, and the rest of 8.9's."""
    is_derived = version < idfkit.ENERGYPLUS_VERSIONS[0]
    base = schema_of((8, version[1] + 1, 0)) if is_derived else idfkit.get_schema(version)
    layouts = tomllib.loads(Path(__file__).with_name("layouts.toml").read_text(encoding="utf-8")).get(dotted(version))
    if layouts is None:
        return base
    types: dict[str, Any] = {kind: base.get_object_schema(kind) for kind in base.object_types}
    for kind, layout in layouts.items():
        if "fields" in layout:
            types[kind] = _new_type(layout["fields"], layout.get("group", []))
        else:
            types[kind] = deepcopy(types[layout.get("like", kind)])
            _rearrange(types[kind], layout)
    return idfkit.EpJSONSchema(version, {"properties": types})


def _new_type(fields: list[str], group: list[str]) -> dict[str, Any]:
    """A type that no later version has in this form. The fields of `group` repeat after the others."""
    properties: dict[str, Any] = {field: {"type": "string"} for field in fields if field != "name"}
    layout: dict[str, Any] = {"fields": fields}
    schema: dict[str, Any] = {"patternProperties": {".*": {"properties": properties}}, "legacy_idd": layout}
    if group:
        properties["groups"] = {"type": "array", "items": {"properties": {each: {"type": "string"} for each in group}}}
        layout |= {"extension": "groups", "extensibles": group}
        schema["extensible_size"] = len(group)
    if "name" in fields:
        schema["name"] = {"type": "string", "is_required": True}
    return schema


def _rearrange(schema: dict[str, Any], layout: dict[str, Any]) -> None:
    order = schema["legacy_idd"]
    (inner,) = schema["patternProperties"].values()
    lacking = [field for field in order["fields"] if re.fullmatch(layout.get("lacks", ""), field)]
    for field in lacking:
        order["fields"].remove(field)
        del (schema if field == "name" else inner["properties"])[field]
    inner["required"] = [field for field in inner.get("required", ()) if field not in lacking]
    for number, field in layout.get("has", {}).items():
        order["fields"].insert(int(number) - 1, field)
        inner["properties"][field] = {"type": "string"}
    if "numbered_up_to" in layout:
        stems = [field.removesuffix("1") for field in order["fields"] if field.endswith("_1")]
        for number, stem in product(range(1, layout["numbered_up_to"] + 1), stems):
            if f"{stem}{number}" not in inner["properties"]:
                order["fields"].append(f"{stem}{number}")
                inner["properties"][f"{stem}{number}"] = inner["properties"][f"{stem}1"]
    if "group_ends_with" in layout:
        last = layout["group_ends_with"]
        order["extensibles"].append(last)
        inner["properties"][order["extension"]]["items"]["properties"][last] = {"type": "string"}
        schema["extensible_size"] += 1
    if "group_size" in layout:
        schema["extensible_size"] = layout["group_size"]
