"""Which of a table's headings is which wanted column."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from cozy.base.errors import InputError
from cozy.base.tables.zones import without_zone

Spellings = Mapping[str, Sequence[str]]

BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")

# These are part of many headings that mean something else, such as "Team name".
_COMMON_WORDS = {"id", "name", "event"}


class Headings:
    """A reader's columns, with their spellings as `read_table` takes them."""

    def __init__(self, columns: Spellings, best_of: Spellings) -> None:
        self._columns, self._best_of = columns, best_of
        self._meanings = {
            fold(spelling): (name, rank)
            for name, spellings in best_of.items()
            for rank, spelling in enumerate(spellings, start=1)
        }
        self._meanings |= {fold(each): (name, 0) for name, others in columns.items() for each in (name, *others)}

    def column(self, heading: str) -> str | None:
        """The column that a heading names."""
        meaning = self._meaning(heading)
        return meaning[0] if meaning else None

    def places(self, header: Sequence[str], where: str) -> dict[str, int]:
        """The place in the header of each column that it has."""
        rivals: dict[str, list[tuple[tuple[int, bool], int]]] = {}
        for place, heading in enumerate(header):
            if meaning := self._meaning(heading):
                name, rank = meaning
                # Market data has each time twice, and only the one in UTC is never ambiguous.
                rivals.setdefault(name, []).append(((rank, "utc" not in heading.lower()), place))
        for name, found in rivals.items():
            found.sort()
            if len(found) > 1 and found[0][0] == found[1][0]:
                first, second = (header[place] for _, place in found[:2])
                raise InputError(f"{where}: columns '{first}' and '{second}' both mean '{name}'. Rename one.")
        return {name: found[0][1] for name, found in rivals.items()}

    def near_miss(self, heading: str, name: str) -> bool:
        """Whether a heading is a misspelling of a column, or has its name among other words."""
        bare = BRACKETS.sub("", heading)
        spellings = (name, *self._columns.get(name, ()))
        if any(words_of(each) <= words_of(bare) for each in spellings if each not in _COMMON_WORDS):
            return True
        folded = fold(bare)
        alike = [each for each in map(fold, (*spellings, *self._best_of.get(name, ()))) if each[:1] == folded[:1]]
        is_shuffled = any(sorted(each) == sorted(folded) for each in alike)
        return is_shuffled or bool(get_close_matches(folded, alike, cutoff=0.85))

    def _meaning(self, heading: str) -> tuple[str, int] | None:
        """By the whole heading, or else without its brackets, or else without a time zone too."""
        bare = BRACKETS.sub("", heading)
        for text in (heading, bare, without_zone(bare)):
            if fold(text) in self._meanings:
                return self._meanings[fold(text)]
        return None


def spellings(text: str) -> tuple[str, ...]:
    """A list of headings, written with commas between them."""
    return tuple(text.split(", "))


def fold(heading: str) -> str:
    """A heading without its case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def words_of(heading: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return set(re.findall(r"[^\W_]+", spaced.casefold()))
