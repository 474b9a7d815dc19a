"""Reading users' files as bytes and text, hashing them, and writing files whole."""

import gzip
import hashlib
import os
import uuid
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from cozy.errors import InputError


def shipped(folder: str) -> Path:
    """A data folder that comes with cozy: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).parent
    in_wheel = package / "_data" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give a readable file.") from None


def decode(data: bytes, source: object) -> str:
    """Text as editors and spreadsheets save it, with LF line ends."""
    match = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{source}: this is not a text file. Save it as text, in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def sha256(path: Path) -> str:
    """The hash of a file, or of the names and contents of the files in a folder."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    lines = (f"{file.name} {sha256(file)}\n" for file in sorted(path.iterdir()) if file.is_file())
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that a reader sees all of it or none."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
