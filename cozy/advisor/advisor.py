"""From a question to a checked answer."""

from typing import Literal

from cozy import limits
from cozy.advisor.answers import grounding, wording
from cozy.advisor.answers.desk import Desk, Evidence
from cozy.advisor.answers.inquiry import Declined, Inquiry
from cozy.advisor.answers.topics import from_templates
from cozy.advisor.results import Record, Tips
from cozy.advisor.tools import Tools
from cozy.errors import InputError, listing
from cozy.llm.config import is_set_up, load_config

SIMULATED = "This is the simulated demo home, not your own."


class Answer(Record):
    format: Literal[1] = 1
    question: str
    answer: str
    declined: bool
    simulated: bool
    model: str | None  # The language model that wrote it. None for a template.
    tools: list[str]
    figures: int
    unverified: list[str]  # Those figures that no tool gave.
    notes: list[str]
    evidence: list[Evidence]


class Advisor(Tools):
    """The tools, and answers from them, for the home and its readings as they are at `now`."""

    def ask(self, question: str, *, model: bool | None = None) -> Answer:
        """With `model` left out, a language model writes the answer if one is set up."""
        if not 0 < len(question.strip()) <= limits.QUESTION_LETTERS.most:
            raise InputError(
                f"A question must have 1 to {limits.QUESTION_LETTERS.most:,} letters. "
                "Ask one such as: When should I charge my car?"
            )
        config = load_config() if model or (model is None and is_set_up()) else None
        desk, declined, writer, notes = Desk(), False, None, []
        try:
            text = from_templates(Inquiry(self, desk, question))
        except Declined as refusal:
            text, declined = str(refusal), True

        def checked(text: str) -> grounding.Checked:
            return grounding.check(text, [each.digest() for each in desk.evidence])

        result = checked(text)
        if config:
            from cozy.advisor.answers.agent import ask_model

            said, fault, *_ = ask_model(config, self, desk, question)
            if fault:
                notes.append(f"The language model gave no answer ({fault}), so this one is from a template.")
            elif any(each.result for each in desk.evidence):  # Without a result it could only have guessed.
                result, declined, writer = _beside(checked(said), None if declined else text, desk), False, config.model
        notes += (note for each in desk.evidence if each.result for note in each.result.notes)
        notes += (f"{each.tool} gave nothing: {each.error}" for each in desk.evidence if each.error)
        simulated = self._context.simulated
        return Answer(
            question=question,
            answer=_printable(f"{SIMULATED}\n\n" * (simulated and not declined) + result.text),
            declined=declined,
            simulated=simulated,
            model=writer,
            tools=list(dict.fromkeys(each.tool for each in desk.evidence)),
            figures=result.figures,
            unverified=result.unverified,
            notes=list(map(_printable, dict.fromkeys(notes))),
            evidence=desk.evidence,
        )


def _beside(said: grounding.Checked, template: str | None, desk: Desk) -> grounding.Checked:
    """A model's words, with their sources. Where they are doubtful or have no figure, the template's follow."""
    parts = [said.text]
    if said.unverified:
        parts.append(f"Warning: no tool gave {listing(said.unverified)}. Do not rely on what is marked.")
    if template and (said.unverified or not said.figures):
        parts.append(f"From the tools:\n{template}")
    elif passages := [tip for each in desk.evidence if isinstance(each.result, Tips) for tip in each.result.passages]:
        parts.append(f"Passages consulted: {' '.join(dict.fromkeys(map(wording.citation, passages)))}")
    return said._replace(text="\n\n".join(parts))


def _printable(text: str) -> str:
    """A user's article may hold a terminal's escape codes."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
