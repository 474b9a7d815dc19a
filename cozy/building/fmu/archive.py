"""An FMU's zip file, and what its modelDescription.xml declares, alike for FMI 1, 2 and 3."""

import io
import re
import shutil
import stat
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from cozy.base import limits
from cozy.base.errors import InputError, listing
from cozy.base.files import ZIP_ERRORS, open_zip, read_bytes, read_member, refuse_entities

_NUMBER = re.compile(r"Real|Float\d+|Integer|U?Int\d+|Boolean|Enumeration")


class Archive:
    """An FMU, read into memory. No entry may point outside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._zip = open_zip(read_bytes(path, limits.FMU_BYTES), path, limits.FMU_BYTES)
        except ZIP_ERRORS:
            raise InputError(
                f"{path}: this is not a whole zip file, as an FMU must be. Copy or export it again."
            ) from None
        self._members = {}
        for member in self._zip.infolist():
            name = PureWindowsPath(member.filename)  # It understands both kinds of slash, and drives.
            if name.anchor or ".." in name.parts:
                raise InputError(
                    f"{path}: its entry {member.filename!r} points outside the archive, which is unsafe. "
                    "Get the FMU again from a source that you trust."
                )
            if not member.is_dir():
                self._members[name.as_posix()] = member
        if "modelDescription.xml" not in self._members:
            raise InputError(
                f"{path}: it has no modelDescription.xml at its top, so it is not an FMU. Export it again."
            )

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def resources(self, suffix: str) -> list[str]:
        return [name for name in self._members if name.startswith("resources/") and name.lower().endswith(suffix)]

    def read(self, name: str) -> bytes | None:
        if name not in self._members:
            return None
        limits.FILE_BYTES.check(self._members[name].file_size, f"{self.path}, {name}")
        try:
            return read_member(self._zip, self._members[name])
        except ZIP_ERRORS as error:
            raise self._damaged(name, error) from None

    def _damaged(self, name: str, error: Exception) -> InputError:
        return InputError(f"{self.path}: {name} cannot be unpacked ({error}). Copy or export the FMU again.")

    def unpack(self, folder: Path) -> None:
        for name, member in self._members.items():
            path = folder / name
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with self._zip.open(member) as packed, path.open("wb") as file:
                    shutil.copyfileobj(packed, file)
                if member.external_attr >> 16 & stat.S_IXUSR:  # Some FMUs start programs of their own.
                    path.chmod(0o700)
            except ZIP_ERRORS as error:
                raise self._damaged(name, error) from None
            except OSError as error:
                raise InputError(
                    f"{self.path}: {name} cannot be unpacked into {folder} ({error.strerror}). "
                    "Free some space there, or export the FMU again."
                ) from None


class Variable(NamedTuple):
    name: str
    reference: int
    type: str
    causality: str
    is_number: bool  # A single one: not text, a clock or an array.
    unit: str
    start: float | None
    minimum: float | None
    maximum: float | None


@dataclass(frozen=True)
class Declaration:
    fmi_version: str
    tool: str
    variables: Mapping[str, Variable]
    base_units: Mapping[str, Any]  # By a unit's name, FMPy's record of its exponents of SI units.
    step_s: float | None
    step_is_fixed: bool
    binary: str  # The entry that this platform would load.


def read_declaration(archive: Archive) -> Declaration:
    import fmpy

    xml = archive.read("modelDescription.xml") or b""
    refuse_entities(xml, f"{archive.path}, modelDescription.xml")
    packed = io.BytesIO()  # FMPy reads only files and zip files.
    with zipfile.ZipFile(packed, "w") as only_xml:
        only_xml.writestr("modelDescription.xml", xml)
    try:
        model = fmpy.read_model_description(packed, validate=False)
        # An input under a second name would be reported as held while it is driven under its first.
        declared = (each for each in model.modelVariables if each.alias is None or each.causality != "input")
        variables = {each.name: _variable(each) for each in declared}
        base_units = {each.name: each.baseUnit for each in model.unitDefinitions}
        usual_s = _number(model.defaultExperiment and model.defaultExperiment.stepSize)
        fixed_s = _number(model.coSimulation and model.coSimulation.fixedInternalStepSize)
    except Exception as error:  # FMPy raises whatever it runs into.
        raise InputError(
            f"{archive.path}: its modelDescription.xml cannot be read ({error}). Export it again, as FMI 1, 2 or 3."
        ) from None
    slave = model.coSimulation
    if not slave:
        kind = "scheduled execution" if model.scheduledExecution and not model.modelExchange else "model exchange"
        raise InputError(
            f"{archive.path} is for {kind} only, so it cannot advance time by itself. Export it for co-simulation."
        )
    platform = fmpy.platform_tuple if model.fmiVersion.startswith("3") else fmpy.platform
    return Declaration(
        model.fmiVersion,
        model.generationTool or "",
        variables,
        base_units,
        fixed_s or usual_s,
        bool(fixed_s) or not slave.canHandleVariableCommunicationStepSize,
        f"binaries/{platform}/{slave.modelIdentifier}{fmpy.sharedLibraryExtension}",
    )


def require_binary(archive: Archive, declaration: Declaration) -> None:
    if declaration.binary in archive.names:
        return
    paths = [name.split("/") for name in archive.names]
    platforms = sorted({parts[1] for parts in paths if parts[0] == "binaries" and len(parts) > 2})
    here = declaration.binary.split("/")[1]
    if here in platforms:
        raise InputError(f"{archive.path} lacks {declaration.binary}, which its description names. Export it again.")
    found = f"it is built for {listing(platforms)}" if platforms else "it holds no binary at all"
    has_sources = any(parts[0] == "sources" for parts in paths)
    raise InputError(
        f"{archive.path} cannot run on this platform, {here}: {found}. Export it for {here}"
        + (", or build its C sources with `fmpy compile`." if has_sources else ".")
    )


def _variable(declared: Any) -> Variable:
    def inherited(key: str) -> Any:
        return getattr(declared, key) or getattr(declared.declaredType, key, None)

    is_number = bool(_NUMBER.fullmatch(declared.type)) and not declared.dimensions
    stated = (declared.start, inherited("min"), inherited("max"))
    start, minimum, maximum = (_number(each) if is_number else None for each in stated)
    unit = (inherited("unit") or "").strip()
    return Variable(
        declared.name,
        declared.valueReference,
        declared.type,
        declared.causality,
        is_number,
        unit,
        start,
        minimum,
        maximum,
    )


def _number(text: Any) -> float | None:
    return None if text is None else float({"true": 1, "false": 0}.get(text, text))
