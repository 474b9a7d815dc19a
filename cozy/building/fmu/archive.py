"""Opening an FMU's zip file. It is read in memory, and no entry may point outside it."""

import io
import stat
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from cozy.errors import InputError
from cozy.files import read_bytes

_MOST_BYTES = 2**30


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(read_bytes(path)))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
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
        if sum(member.file_size for member in self._members.values()) > _MOST_BYTES:
            raise InputError(f"{path}: it unpacks to over {_MOST_BYTES >> 20:,} MB. Export it without its large files.")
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
        try:
            return self._zip.read(self._members[name]) if name in self._members else None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InputError(
                f"{self.path}: {name} cannot be unpacked ({error}). Copy or export the FMU again."
            ) from None

    def unpack(self, folder: Path) -> None:
        for name, member in self._members.items():
            path, data = folder / name, self.read(name) or b""
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                if member.external_attr >> 16 & stat.S_IXUSR:  # Some FMUs start programs of their own.
                    path.chmod(0o700)
            except OSError as error:
                raise InputError(
                    f"{self.path}: {name} cannot be unpacked into {folder} ({error.strerror}). "
                    "Free some space there, or export the FMU again."
                ) from None
