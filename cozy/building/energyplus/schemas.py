"""The schema of each EnergyPlus version: idfkit's from 9.0 on, and for 8.x ones derived from idfkit's for 8.9."""

import re
import tomllib
from copy import deepcopy
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import idfkit

from cozy.building.energyplus.installation import Version

_OLDEST_IN_IDFKIT = idfkit.ENERGYPLUS_VERSIONS[0]
VERSIONS: tuple[Version, ...] = (*((8, minor, 0) for minor in range(9)), *idfkit.ENERGYPLUS_VERSIONS)


def dotted(version: tuple[int, ...]) -> str:
    return f"{version[0]}.{version[1]}"


def schema_of(version: Version) -> idfkit.EpJSONSchema:
    return idfkit.get_schema(version) if version > _OLDEST_IN_IDFKIT else _derived_schema(version)


@cache
def _derived_schema(version: Version) -> idfkit.EpJSONSchema:
    """The next version's schema with this version's order of fields, which is all that reading an IDF needs."""
    newer = idfkit.get_schema(version) if version == _OLDEST_IN_IDFKIT else schema_of((8, version[1] + 1, 0))
    layouts = tomllib.loads(Path(__file__).with_name("layouts-8.toml").read_text(encoding="utf-8"))[dotted(version)]
    types: dict[str, Any] = {kind: newer.get_object_schema(kind) for kind in newer.object_types}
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
    if last := layout.get("group_ends_with"):
        order["extensibles"].append(last)
        inner["properties"][order["extension"]]["items"]["properties"][last] = {"type": "string"}
        schema["extensible_size"] += 1
