"""Replies on disk: a folder for each model, and in it a file for each request, named by the request's hash."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cozy.base.errors import InputError
from cozy.base.files import naming
from cozy.llm.config import ModelConfig
from cozy.llm.text import json_object

FORMAT = 1


class Cache:
    def __init__(self, config: ModelConfig) -> None:
        self._variable = f"{config.prefix}CACHE_DIR"
        self.folder = config.cache_folder / re.sub(r"[^A-Za-z0-9_.-]|^\.|\.$", "_", config.model)[-80:]

    @property
    def is_empty(self) -> bool:
        return next(self.folder.glob("*.json"), None) is None

    def get(self, request: Mapping[str, Any]) -> dict[str, Any] | None:
        """The reply that is kept for this request. A damaged file counts as none."""
        path = self._path(request)
        try:
            entry = json_object(path.read_bytes()) or {}
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._unusable(error) from None
        match entry:
            case {"format": int(version)} if version != FORMAT:
                raise InputError(
                    f"{path} has format {version}, and this cozy reads format {FORMAT}. "
                    f"Upgrade cozy, or set {self._variable} to another folder."
                )
            case {"request": asked, "reply": {"answer": dict() | None, "fault": str()} as reply} if asked == request:
                if entry.get("checksum") in (None, _hash(reply)):  # The format does not require one.
                    return dict(reply)
        return None

    def keep(self, request: Mapping[str, Any], reply: Mapping[str, Any]) -> dict[str, Any]:
        """Store a reply, and return the one to use: another job's if that came first, so that both runs replay."""
        path = self._path(request)
        entry = {"format": FORMAT, "request": request, "reply": reply, "checksum": _hash(reply)}
        data = json.dumps(entry, indent=1).encode() + b"\n"
        draft = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with naming(path):
                draft.write_bytes(data)
            try:
                os.link(draft, path)  # Unlike a rename, it never replaces.
            except OSError:  # The file is there, or this file system has no links.
                first = self.get(request)
                if first:
                    return first
                draft.replace(path)
        except OSError as error:
            raise self._unusable(error) from None
        finally:
            with suppress(OSError):
                draft.unlink()
        return dict(reply)

    def _path(self, request: Mapping[str, Any]) -> Path:
        return self.folder / f"{_hash(request)}.json"

    def _unusable(self, error: OSError) -> InputError:
        return InputError(
            f"{error.filename or self.folder}: the model's replies cannot be kept there ({error.strerror}). "
            f"Set {self._variable} to a folder that you can read and write."
        )


def _hash(document: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32]
