"""Opening an FMU's zip file. It is read in memory, and no entry may point outside it."""

import shutil
import stat
from pathlib import Path, PureWindowsPath

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.files import ZIP_ERRORS, open_zip, read_bytes, read_member


class Archive:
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
