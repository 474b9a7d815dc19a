"""Which tools a question needs: ridge regression on its words and their parts, fitted to example questions."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np

from cozy.advisor.answers import cues
from cozy.advisor.answers.details import read
from cozy.advisor.answers.question import Detail, Question
from cozy.advisor.answers.scope import tenses_of
from cozy.advisor.history import HVAC
from cozy.advisor.tools import ARGUMENTS
from cozy.base.files import shipped
from cozy.base.tables import read_table

NONE = "none"
LABELS = (*ARGUMENTS, NONE)

# These were chosen by leave-one-out tests on the examples.
_LIKELY = 0.25
_OFF_TOPIC = 0.6  # What the lack of any word for a subject adds to the case for declining.
_RIDGE, _MARKS_WEIGHT = 0.3, 0.55
_ANY_DAY = datetime(2026, 7, 13, 9)  # The examples are read as on this day. Their marks do not depend on it.


def likely_tools(question: Question) -> list[str]:
    """The most likely first. None for a question to decline."""
    features = marked(question)
    return chosen(_fitted()([features])[0], features[1])


def chosen(scores: np.ndarray, marks: Sequence[str]) -> list[str]:
    *by_tool, against = scores
    if against + _OFF_TOPIC * ("no subject" in marks) > max(by_tool):
        return []
    return [name for name, score in sorted(zip(ARGUMENTS, by_tool), key=lambda each: -each[1]) if score >= _LIKELY]


def marked(question: Question) -> tuple[str, list[str]]:
    """Its words, and its marks: each says that it has one of many words for one thing, such as a device of any name."""
    marks = [name for name, pattern in cues.MARKS.items() if question.has(pattern)]
    kinds = {_mark_of(detail) for detail in question.details} - {"unread", "hint", "aside", "absence"}
    marks += sorted(f"{tense} tense" for tense in tenses_of(question))
    marks += sorted(f"has {kind}" for kind in kinds)
    if not (kinds & {"device", "temperature", "step", "rate", "yearly saving", "kwh"} or question.has(cues.SUBJECTS)):
        marks.append("no subject")
    pairs = [f"{first}+{second}" for index, first in enumerate(marks) for second in marks[:index]]
    return re.sub(r"\d+", "0", question.gist), [*marks, *pairs, "any"]


def _mark_of(detail: Detail) -> str:
    if detail.kind == "days":
        return "a coming day" if detail.value.coming else "a past day"
    if detail.kind == "hours":
        return f"hours {detail.value.sense}"
    return HVAC if detail.kind == "device" and detail.value == HVAC else detail.kind


def examples() -> tuple[list[tuple[str, list[str]]], np.ndarray]:
    """The marked questions, and for each a row with a 1 for every label that it has."""
    table = read_table(shipped("models") / "advisor" / "examples.csv", {"tools": (), "question": ()})
    labels = [[name in tools.split() for name in LABELS] for tools in table.texts("tools")]
    return [marked(read(each, _ANY_DAY)) for each in table.texts("question")], np.array(labels, dtype=float)


def model() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.pipeline import FeatureUnion, make_pipeline

    def words(each: tuple[str, list[str]]) -> str:
        return each[0]

    parts = {
        "letters": TfidfVectorizer(preprocessor=words, analyzer="char_wb", ngram_range=(3, 5), min_df=2),
        "words": TfidfVectorizer(preprocessor=words, token_pattern=r"\w+|[%°$£€]", ngram_range=(1, 2)),
        "marks": TfidfVectorizer(analyzer=lambda each: each[1], use_idf=False),
    }
    features = FeatureUnion(list(parts.items()), transformer_weights={"marks": _MARKS_WEIGHT})
    return make_pipeline(features, KernelRidge(alpha=_RIDGE))


@cache
def _fitted() -> Callable[[list[tuple[str, list[str]]]], np.ndarray]:
    predict: Callable[[list[tuple[str, list[str]]]], np.ndarray] = model().fit(*examples()).predict
    return predict
