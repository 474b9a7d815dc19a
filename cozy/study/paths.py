"""Keeping the author's folders out of pages, figures and tables, which are passed around."""

import re

_LETTERS = r"""[^\s/\\'"`<>]"""
# A folder's name may have spaces, as in "OneDrive - A University". A word with a full stop or the like ends the path.
_FOLDER = rf"""(?:[^\s/\\'"`<>.,:;]+ ){{0,4}}{_LETTERS}+"""
_ROOT = r"(?:(?:file://|~|\.\.?)?/|[A-Za-z]:[/\\]+|\\\\)"
_FOLDERS = re.compile(rf"""(?<![^\s'"`(\[=:]){_ROOT}(?:{_FOLDER}[/\\]+)+(?={_LETTERS})""")


def without_folders(text: str) -> str:
    """Text with each full path cut to its last name: `/home/ann/office.idf, line 3` gives `office.idf, line 3`."""
    return _FOLDERS.sub("", text)
