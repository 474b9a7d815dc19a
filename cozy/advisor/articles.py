"""Articles in Markdown or plain text, cut into passages that can be quoted."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.files import files_in, read_text

_LONGEST = 900  # Characters in a passage.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # A terminal would obey them when a passage is quoted.


class Passage(NamedTuple):
    source: str  # The file's name.
    title: str
    heading: str
    text: str


def read_passages(folders: Sequence[Path]) -> list[Passage]:
    """The passages of the .md and .txt files in and below the folders, each once."""
    passages: list[Passage] = []
    size = 0
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Name a folder of .md or .txt files.")
        for path in files_in(folder):
            if path.suffix.lower() in (".md", ".txt"):
                limits.TIP_BYTES.check(size := size + path.stat().st_size, folder)
                passages += _passages(path)
    return list(dict.fromkeys(passages))


def _passages(path: Path) -> Iterator[Passage]:
    """Each paragraph, under the heading above it."""
    article, title, heading = _CONTROLS.sub("", read_text(path, limits.TIP_BYTES)), "", ""
    for block in re.split(r"\n\s*\n|^(#{1,6} .*)$", article, flags=re.MULTILINE):
        text = " ".join((block or "").split())
        if found := re.match(r"(#{1,6}) (.{1,200})", text):
            heading = found[2]
            title = title or (heading if found[1] == "#" else "")
            continue
        for part in [text] if 0 < len(text) <= _LONGEST else textwrap.wrap(text, _LONGEST):
            yield Passage(path.name, title or path.stem, heading or path.stem, part)
