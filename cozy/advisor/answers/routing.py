"""Which tools a question needs: ridge regression on its words and their parts, fitted to example questions."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from cozy.advisor.answers import cues
from cozy.advisor.answers.question import Question
from cozy.advisor.tools import ARGUMENTS
from cozy.files import shipped
from cozy.tables import read_table

NONE = "none"
LABELS = (*ARGUMENTS, NONE)

# These were chosen by leave-one-out tests on the examples.
_NEEDED = 0.22  # A needless tool adds a true sentence, and a missed one leaves a gap. So the bar is low.
_OFF_TOPIC = 0.6  # What the lack of any word for a subject adds to the case for declining.
# Their advice would be beside the point, as a second answer to a question without one of these marks.
_SUBJECTS = {"thermostat_effect": {"thermostat", "degrees"}, "best_schedule": {"device", "appliances", "own use"}}
_RIDGE, _MARKS_WEIGHT = 0.3, 0.55


def needs_of(question: Question, devices: Sequence[str]) -> list[str]:
    """The most likely first. None for a question to decline."""
    if question.has(cues.COMMAND):
        return []
    features = marked(question, devices)
    return chosen(_fitted()([features])[0], features[1])


def chosen(scores: np.ndarray, marks: Sequence[str]) -> list[str]:
    *by_tool, against = scores
    if against + _OFF_TOPIC * ("no subject" in marks) > max(by_tool):
        return []
    first, *others = sorted(zip(ARGUMENTS, by_tool), key=lambda each: -each[1])
    likely = (name for name, score in others if score >= _NEEDED)
    return [first[0], *(name for name in likely if name not in _SUBJECTS or _SUBJECTS[name] & {*marks})]


def marked(question: Question, devices: Sequence[str]) -> tuple[str, list[str]]:
    """Its words, and its marks: each says that it has one of many words for one thing, such as a device of any name."""
    marks = [name for name, pattern in cues.MARKS.items() if question.has(pattern)]
    figures = {"device": devices, "sum": question.money(), "degrees": question.setpoints_c()[0] or question.step_k()}
    marks += [name for name, found in figures.items() if found]
    marks += ["no subject"] * (not (devices or figures["degrees"] or question.has(cues.SUBJECTS)))
    pairs = [f"{first}+{second}" for index, first in enumerate(marks) for second in marks[:index]]
    return re.sub(r"\d+", "0", question.text), [*marks, *pairs, "any"]


def examples() -> tuple[list[tuple[str, list[str]]], np.ndarray]:
    """The marked questions, and for each a row with a 1 for every label that it has."""
    table = read_table(shipped("models") / "advisor" / "examples.csv", {"tools": (), "question": ()})
    questions = map(Question.of, table.texts("question"))
    labels = [[name in tools.split() for name in LABELS] for tools in table.texts("tools")]
    return [marked(each, each.devices(())) for each in questions], np.array(labels, dtype=float)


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
