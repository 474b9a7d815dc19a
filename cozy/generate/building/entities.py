"""Reading NGSI-LD entities, and the shapes that they carry."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cozy.base.errors import InputError, listing
from cozy.base.files import kind_of, read_text
from cozy.scenario.documents import parse_json

_SUFFIXES = (".ngsild", ".jsonld", ".json")
_METRES = {"m": 1.0, "mtr": 1.0, "cm": 0.01, "cmt": 0.01, "mm": 0.001, "mmt": 0.001, "ft": 0.3048, "fot": 0.3048}
_STRING_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


@dataclass(frozen=True)
class Shape:
    """Points in metres, with or without z. Each face indexes its corners in order. Without faces, an outline."""

    points: NDArray[np.float64]
    faces: tuple[NDArray[np.intp], ...]

    @property
    def is_flat(self) -> bool:
        return bool(self.points.shape[1] == 2)


@dataclass(frozen=True)
class Entity:
    file: Path
    id: str
    type: str
    attributes: dict[str, Any]  # By lower-case name.

    def __str__(self) -> str:
        return f"{self.file}: {self.type} '{self.name}'"

    @property
    def name(self) -> str:
        return str(self.value("name") or "").strip() or self.id.rpartition(":")[2]

    def value(self, attribute: str) -> Any:
        """A property's value or a relationship's object, in the normalised form or the key-value one."""
        stated = self.attributes.get(attribute.lower())
        return stated.get("value", stated.get("object", stated)) if isinstance(stated, dict) else stated

    def related(self, attribute: str) -> list[str]:
        stated = self.value(attribute) or []
        return [str(each) for each in (stated if isinstance(stated, list) else [stated])]

    def shape(self) -> Shape:
        position = self.value("relativePosition")
        if not isinstance(position, dict) or "coordinates" not in position:
            raise InputError(f"{self} has no relativePosition with coordinates. Export it with its geometry.")
        unit = str(position.get("measurementUnit", "m"))
        if unit.lower() not in _METRES:
            raise InputError(f"{self} is measured in '{unit}'. Set its measurementUnit to m, cm, mm or ft.")
        try:
            points = np.array(position["coordinates"], dtype=float) * _METRES[unit.lower()]
            points = points[0] if points.ndim == 3 and len(points) == 1 else points  # GeoJSON wraps a ring in a list.
            faces = tuple(np.array(face, dtype=np.intp) for face in position.get("faces") or ())
            sound = points.ndim == 2 and len(points) > 1 and points.shape[1] in (2, 3) and np.isfinite(points).all()
            if sound and all(_is_face(face, points) for face in faces):
                return Shape(points, faces)
        except (ValueError, TypeError, IndexError, OverflowError):
            pass
        raise InputError(
            f"{self} has a relativePosition that cannot be read. "
            "Give coordinates as [x, y] or [x, y, z], and any faces as three or more indices of them each, from 0."
        )


def _is_face(corners: NDArray[np.intp], points: NDArray[np.float64]) -> bool:
    return bool(corners.ndim == 1 and len(corners) >= 3 and corners.min() >= 0 and corners.max() < len(points))


def read_entities(path: Path) -> list[Entity]:
    """The entities in a file, or in a folder's files. One that is stated twice alike counts once."""
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if kind_of(file) in _SUFFIXES and not file.name.startswith("."))
        if not files:
            raise InputError(
                f"{path} has no NGSI-LD files ({listing(_SUFFIXES)}). Give a folder that has, or a .toml plan."
            )
    entities: dict[str, Entity] = {}
    for file in files:
        for item in _objects(_parse(file)):
            attributes = {key.lower(): value for key, value in item.items()}
            kind = re.split("[/#:]", str(item["type"]))[-1].title()
            entity = Entity(file, str(item["id"]), kind, attributes)
            if (first := entities.setdefault(entity.id, entity)).attributes != attributes:
                raise InputError(f"{entity} has the id of a different entity in {first.file}. Keep one of them.")
    return list(entities.values())


def _parse(file: Path) -> Any:
    """Published files have commas before closing brackets, and lists without their brackets."""
    text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", f"[{read_text(file).rstrip()}]")
    return parse_json(text, file, "Give NGSI-LD entities, or a plan whose name ends in .toml.")


def _objects(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, list):
        for item in data:
            yield from _objects(item)
    elif isinstance(data, dict):
        item = {key.removeprefix("@"): value for key, value in data.items()}
        yield from [item] if "id" in item and "type" in item else _objects(item.get("graph"))
