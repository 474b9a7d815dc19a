"""From a question to a checked answer."""

from typing import Literal

from cozy.advisor.answers import grounding, wording
from cozy.advisor.answers.arguments import Declined
from cozy.advisor.answers.desk import Desk, Evidence
from cozy.advisor.answers.meaning import meaning_of
from cozy.advisor.answers.plan import Step, plan_of, read_for
from cozy.advisor.answers.templates import from_templates
from cozy.advisor.results import Record, Tips
from cozy.advisor.tools import Tools
from cozy.base import limits
from cozy.base.errors import InputError, listing
from cozy.llm.config import is_set_up, load_config

SIMULATED = "This is the simulated demo home, not your own."


class Answer(Record):
    format: Literal[1] = 1
    question: str
    answer: str
    declined: bool
    simulated: bool
    model: str | None  # The language model that wrote it. None for a template.
    plan: list[Step]  # The calls that the question was taken to mean.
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
        context, desk, read = self._context, Desk(), read_for(question, self._context)
        declined, writer, notes = False, None, []
        try:
            steps = plan_of(read, context)
            result = _checked(from_templates(steps, self, desk), desk.evidence)
        except Declined as refusal:
            steps, declined, result = [], True, grounding.Checked(str(refusal), 0, [])

        # Nothing could check a model's reading of words that the rules did not understand.
        if config and not (declined and read.of_kind("unread")):
            from cozy.advisor.answers.agent import ask_model, keeps_to

            said, fault, *_ = ask_model(config, self, desk, question, read)
            made = [(Step(tool=each.tool, arguments=each.arguments), each) for each in desk.evidence if each.result]
            kept = [(step, each) for step, each in made if step in steps or keeps_to(read, step, context)]
            if fault:
                notes.append(f"The language model gave no answer ({fault}), so this one is from a template.")
            elif kept:  # Without such a result it could only have guessed.
                # The day's cheapest hours are among the prices, and may be the very ones that the question rules out.
                grounds = [each for _, each in kept] if read.of_kind("hours") else desk.evidence
                result = _beside(_checked(said, grounds), None if declined else result.text, desk)
                steps, declined, writer = steps or [step for step, _ in kept], False, config.model
        notes += (note for each in desk.evidence if each.result for note in each.result.notes)
        notes += (f"{each.tool} gave nothing: {each.error}" for each in desk.evidence if each.error)
        paragraphs = [result.text]
        if not declined:
            meaning = meaning_of(steps, context.today, context.tariff.currency if context.known_home else "")
            paragraphs = [meaning, SIMULATED, result.text] if context.simulated else [meaning, result.text]
        return Answer(
            question=question,
            answer=_printable("\n\n".join(paragraphs)),
            declined=declined,
            simulated=context.simulated,
            model=writer,
            plan=steps,
            tools=list(dict.fromkeys(each.tool for each in desk.evidence)),
            figures=result.figures,
            unverified=result.unverified,
            notes=list(map(_printable, dict.fromkeys(notes))),
            evidence=desk.evidence,
        )


def _checked(text: str, evidence: list[Evidence]) -> grounding.Checked:
    return grounding.check(text, [each.digest() for each in evidence])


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
