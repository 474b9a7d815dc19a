"""An EnergyPlus model as plain data, by field name as in epJSON: reading it, and writing it as IDF."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import idfkit
from idfkit.writers import EpJSONWriter

from cozy.building.energyplus.installation import Version
from cozy.errors import InputError
from cozy.scenario.documents import parse_json

Fields = dict[str, Any]


@dataclass
class Model:
    """A private copy of a model: objects by type and name, in the file's order."""

    source: str
    version: Version
    objects: dict[str, dict[str, Fields]]

    @property
    def schema(self) -> idfkit.EpJSONSchema:
        return idfkit.get_schema(self.version)

    def all(self, kind: str) -> dict[str, Fields]:
        return self.objects.get(kind, {})

    def first(self, kind: str) -> Fields:
        return next(iter(self.all(kind).values()), {})

    def find(self, kind: str, name: object) -> Fields | None:
        """EnergyPlus ignores letter case in names."""
        wanted = upper(name)
        return next((fields for other, fields in self.all(kind).items() if upper(other) == wanted), None)

    def add(self, kind: str, name: str, /, **fields: Any) -> None:
        self.objects.setdefault(kind, {})[name] = fields

    def each(self) -> Iterator[tuple[str, str, Fields]]:
        for kind, objects in list(self.objects.items()):
            for name, fields in list(objects.items()):
                yield kind, name, fields

    def to_idf(self) -> str:
        """IDF keeps the order of objects, which decides that of EMS programs. From epJSON the engine sorts by name."""
        lines = [f"Version,{self.version[0]}.{self.version[1]};"]
        for kind, name, fields in self.each():
            layout = self.layout(kind)
            values = [name if field == "name" else fields.get(field, "") for field in layout["fields"]]
            for group in fields.get(layout.get("extension"), ()):  # type: ignore[arg-type]
                values += [group.get(field, "") for field in layout["extensibles"]]
            while len(values) > 1 and values[-1] == "":
                values.pop()
            texts = [str(value) for value in values]
            if re.search("[,;!]", "".join(texts)):
                raise InputError(f"{self.source}: {kind} '{name}' has a comma, semicolon or ! in a name. Take it out.")
            lines.append(",\n  ".join([kind, *texts]) + ";")
        return "\n".join(lines) + "\n"

    def layout(self, kind: str) -> dict[str, Any]:
        """The order of a type's fields in IDF."""
        layout: dict[str, Any] = (self.schema.get_object_schema(kind) or {})["legacy_idd"]
        return layout


def upper(name: object) -> str:
    """A name as the engine spells it: only ASCII letters change case."""
    return str(name).encode().upper().decode()


def parse_idf(text: str, source: str) -> Model:
    text = re.sub(r"!.*", "", text)
    _check_punctuation(text, source)
    found = re.search(r"(?:^|;)\s*version\s*,\s*([^;]*);", text, flags=re.IGNORECASE)
    version = _version(found[1] if found else None, source)
    with tempfile.TemporaryDirectory(prefix="cozy-") as folder:  # idfkit reads only files.
        path = Path(folder, "model.idf")
        path.write_text(text, encoding="utf-8")
        parser = idfkit.IDFParser(path, encoding="utf-8")
        try:
            document = parser.parse(version)
            problems = parser.diagnostics
        except idfkit.IDFParseError as error:
            problems = error.diagnostics
    if problems:
        first = problems[0]
        subject = f"{first.obj_type} '{first.obj_name}': " if first.obj_name else ""
        raise InputError(
            f"{source}, line {first.line}: {subject}{first.message.splitlines()[0].rstrip('.')}.\n"
            "Look there for a missing or extra comma or semicolon, "
            f"and check that the file is of version {_dotted(version)}."
        )
    objects = EpJSONWriter(document).to_dict()
    del objects["Version"]
    for kind, named in objects.items():
        if len(named) < len(document[kind]):  # type: ignore[literal-required]
            raise InputError(f"{source}: two {kind} objects have the same name, or none. Name each differently.")
    return Model(source, version, objects)


def parse_epjson(text: str, source: str) -> Model:
    objects: dict[str, dict[str, Fields]] = parse_json(text, source, "Mend or export it again.")
    if not _is_table(objects) or not all(map(_is_table, objects.values())):
        raise InputError(f"{source}: this is not epJSON, which holds fields by object type and name. Export it again.")
    stated = next((fields.get("version_identifier") for fields in objects.pop("Version", {}).values()), None)
    for named in objects.values():
        for fields in named.values():
            for bookkeeping in ("idf_order", "idf_max_fields", "idf_max_extensible_fields"):
                fields.pop(bookkeeping, None)
    return Model(
        source, _version(stated, source), {kind: dict(sorted(named.items())) for kind, named in objects.items()}
    )


def _is_table(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(inner, dict) for inner in value.values())


def _version(stated: object, source: str) -> Version:
    if not (found := re.match(r"(\d{1,3})\.(\d{1,3})", str(stated).strip())):
        raise InputError(f"{source}: the model has no Version. Add one that says which EnergyPlus it was written for.")
    for known in idfkit.ENERGYPLUS_VERSIONS:
        if known[:2] == (int(found[1]), int(found[2])):
            return known
    raise InputError(
        f"{source}: the model is for EnergyPlus {found[0]}, which cozy cannot read. "
        "Convert it to version 22.2 or later with EnergyPlus's IDFVersionUpdater."
    )


def _dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def _check_punctuation(text: str, source: str) -> None:
    """idfkit passes over text that does not look like an object, so a cut or garbled file would lose parts silently."""
    position, chunks = 0, text.split(";")
    for index, chunk in enumerate(chunks):
        cut_short = index == len(chunks) - 1
        if chunk.strip() and (cut_short or not re.match(r"\s*[A-Za-z][\w:-]*\s*,", chunk)):
            line = text.count("\n", 0, position + len(chunk) - len(chunk.lstrip())) + 1
            opening = chunk.strip().split("\n")[0][:40]
            problem = "has no closing semicolon, so the file is cut short" if cut_short else "does not start an object"
            raise InputError(
                f"{source}, line {line}: '{opening}' {problem}. Give a whole IDF file, with macros expanded."
            )
        position += len(chunk) + 1
