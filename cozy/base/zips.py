"""Zip files, as FMUs and workbooks are, read without unpacking more than they are allowed."""

import io
import zlib
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from cozy.base import limits
from cozy.base.errors import InputError

DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)  # What `zipfile` raises.


def open_zip(data: bytes, source: object, limit: limits.Limit) -> ZipFile:
    limits.ZIP_ENTRIES.check(data.count(b"PK\x01\x02"), source)  # Each begins so in the index, which is read whole.
    archive = ZipFile(io.BytesIO(data))
    limit.check(sum(member.file_size for member in archive.infolist()), f"{source}, unpacked")
    for member in archive.infolist():
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # `zipfile` unpacks the others without a bound.
            raise InputError(f"{source}: {member.filename} is packed by an unusual method. Zip it with deflate.")
    return archive


def read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    """`ZipFile.read` would unpack up to a gigabyte before it saw that the stated size is false."""
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def refuse_entities(xml: bytes, source: object) -> None:
    """They can swell without end, or pull in other files. Without its zero bytes, UTF-16 reads as ASCII."""
    if b"<!ENTITY" in xml.replace(b"\0", b""):
        raise InputError(f"{source}: this XML declares entities, which cozy does not read. Export it without them.")
