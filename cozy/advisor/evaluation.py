"""Scoring the advisor on questions whose tools are known: precision and recall of tool use, and grounded figures."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from cozy.advisor.advisor import Advisor, Answer
from cozy.advisor.results import Record
from cozy.advisor.tools import ARGUMENTS
from cozy.errors import InputError, suggest
from cozy.files import shipped
from cozy.llm.config import load_config
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.settings import Settings

CRITERIA = ("accuracy", "relevance", "completeness", "usefulness")
JUDGE_PREFIX = "JUDGE_LLM_"

_INSTRUCTIONS = (
    "You grade advice on a home's electricity, given the data behind it. Reply in JSON with a whole number from 1 "
    f"(poor) to 5 (excellent) for each of: {', '.join(CRITERIA)}."
)


def _a_tool(name: str) -> str:
    if name not in ARGUMENTS:
        raise ValueError(f"'{name}' is not a tool. {suggest(name, ARGUMENTS)}")
    return name


ToolNames = frozenset[Annotated[str, AfterValidator(_a_tool)]]


class Case(Settings):
    text: str
    topic: str = "other"
    tools: ToolNames  # Those that it needs. With none, it should be declined.
    helpful: ToolNames = frozenset()  # Others that bear on it. They count for precision alone.


class _File(Settings):
    format: Literal[1] = 1
    description: str = ""
    question: list[Case] = Field(min_length=1, max_length=1000)


class Marked(Record):
    question: str
    topic: str
    needed: list[str]
    helpful: list[str]
    called: list[str]  # Without those that gave no result.
    declined: bool
    figures: int
    unverified: int
    answer: str
    model_labelled: dict[str, int] | None


def shipped_questions() -> Path:
    return shipped("models") / "advisor" / "questions.toml"


def read_cases(path: Path) -> list[Case]:
    return validate(_File, read_toml(path), path).question


def mark(advisor: Advisor, cases: Sequence[Case], *, model: bool | None, judge: "Judge | None") -> Iterator[Marked]:
    """A question that ends in an error has called nothing."""
    for case in cases:
        try:
            answer, error = advisor.ask(case.text, model=model), ""
        except InputError as fault:
            answer, error = None, f"Error: {fault}"
        yield Marked(
            question=case.text,
            topic=case.topic,
            needed=sorted(case.tools),
            helpful=sorted(case.helpful - case.tools),
            called=sorted({each.tool for each in answer.evidence if each.result}) if answer else [],
            declined=bool(answer and answer.declined),
            figures=answer.figures if answer else 0,
            unverified=len(answer.unverified) if answer else 0,
            answer=answer.answer if answer else error,
            model_labelled=judge.grades(answer) if judge and answer and case.tools else None,
        )


def scores(marked: Sequence[Marked]) -> dict[str, float | None]:
    """Tools and figures are pooled over the questions."""

    def share(part: int, whole: int) -> float | None:
        return 100 * part / whole if whole else None

    right, figures = sum(len({*each.needed} & {*each.called}) for each in marked), sum(each.figures for each in marked)
    called = sum(len(each.called) for each in marked)
    beyond, judged = [each for each in marked if not each.needed], [x for each in marked if (x := each.model_labelled)]
    return {
        "questions": len(marked),
        "precision_pct": share(right + sum(len({*each.helpful} & {*each.called}) for each in marked), called),
        "strict_precision_pct": share(right, called),
        "recall_pct": share(right, sum(len(each.needed) for each in marked)),
        "grounded_pct": share(figures - sum(each.unverified for each in marked), figures),
        "rightly_declined_pct": share(sum(each.declined for each in beyond), len(beyond)),
        **{f"model_labelled_{name}": fmean(each[name] for each in judged) for name in CRITERIA if judged},
    }


class Judge:
    def __init__(self) -> None:
        config = load_config(JUDGE_PREFIX)  # It says so if the extra is missing, which the next import would not.
        from cozy.llm.client import Client

        self.model, self._client = config.model, Client(config)

    def grades(self, answer: Answer) -> dict[str, int] | None:
        """None where the model's reply is not four grades."""
        data = json.dumps({each.tool: each.digest() for each in answer.evidence})
        case = f"Question: {answer.question}\nData: {data}\nAdvice: {answer.answer}"
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {name: {"type": "integer", "enum": [1, 2, 3, 4, 5]} for name in CRITERIA},
            "required": list(CRITERIA),
            "additionalProperties": False,
        }
        reply = self._client.ask(
            [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": case}], schema
        )
        given = {name: (reply.answer or {}).get(name) for name in CRITERIA}
        grades = {name: grade for name, grade in given.items() if type(grade) is int and 1 <= grade <= 5}
        return grades if grades == given else None
