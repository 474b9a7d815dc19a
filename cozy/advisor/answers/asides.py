"""Remarks beside a question, whose negation or word of time cannot change the answer.

A remark is harmless only if it holds no figure, day, hour or device, and says nothing of what may run or be counted.
"""

import re

from cozy.advisor.answers.hours import NEGATION
from cozy.advisor.answers.question import TAKEN, Clause, Question

_DISMISSED = (
    r"(?:(?:i|we)(?:'m|'re| am| are)? )?(?:really )?(?:(?:don't|do not) (?:really )?(?:care|need|tell me|give me)"
    r"|not (?:asking|interested|fussed|bothered|worried|looking|talking)|no need"
    r"|not (?:the|a|an|in) (?:forecast|estimate|prediction|guess|average|cost|money|dollars|kwh|weather|temperature)"
    r"|(?:don't|do not) (?:count|include) (?:any |the )?(?:rebate|incentive|tax|grant|subsid))"
)
_BEARS_ON_ANSWER = (
    r"\b(?:it|them|that|those|then|want|like|allow\w*|let|run\w*|us(?:e|ing)|start\w*|charg\w+|includ\w+|count\w*|mean"
    r"|while|whilst|when|before|after|until|during|unless|solar|panels|grid|export\w*|pa(?:y|id)\w*|than)\b"
)
_PRESENCE = r"\b(?:home|here|there|around|back|up|awake|in|out|nois\w+|sleep\w*)\b"
_OCCASION = r"away|early|late|dinner|breakfast|lunch|supper|(?:bed|dinner|tea|nap) ?time|asleep|naps?|napping"
_ABSENCE = (
    r"(?:(?:while|when) )?(?:(?:(?:we|i|everyone|everybody) ?)?(?:were|was|went|'re|are|'m|am|'s|is|'ll be|will be) "
    r"(?:all |going )?(?:away(?: on (?:holiday|vacation))?|on (?:holiday|vacation)|gone|out of town|at work|out)"
    r"|(?:(?:we|i) ?)?(?:weren't|wasn't|(?:were|was|'re|are|'m) not|won't be"
    r"|(?:nobody|no one)(?:'s| was| is| will be)?) "
    r"(?:even )?(?:at )?(?:home|here|there|around)"
    r"|(?:it|the house) was empty|with (?:nobody|no one) (?:in it|home|there))"
)


def read_asides(question: Question) -> None:
    """Only advice must heed an `aside`, as "I can't afford much". An `absence` is the reason for a day or hours."""
    has_hours = any(not each.value.is_vague for each in question.of_kind("hours"))
    for clause in question.clauses:
        words = question.text[clause.start : clause.end]
        if re.search(r"\d", words) or any(clause.holds(each) for each in question.details):
            continue
        if re.match(_DISMISSED, words) and not re.search(r"\b(?:when|what)\b|\bas long\b", words):
            _take(question, clause, NEGATION)
            question.dismiss(clause)
        elif clause.is_statement and not re.search(_BEARS_ON_ANSWER, words):
            if has_hours:  # It gives the reason for them.
                _take(question, clause, f"{NEGATION}|{_OCCASION}")
            elif not re.search(_PRESENCE, words):
                _take(question, clause, NEGATION)
    if has_hours:
        question.take_all(r"early(?= start| flight| meeting| shift)", "aside")
    for hours in question.of_kind("hours"):  # As in "from 1 to 6pm, while we're at the lake".
        for found in question.find(r"(?:while|before)(?= (?:we|i|the (?:\w+ )?(?:rate|price)s?)\b)"):
            is_next = found.start() > hours.end and not question.rest[hours.end : found.start()].strip(f"{TAKEN}, ")
            if is_next and all(hours.value[:2]) and not hours.value.is_vague:
                question.take(found, "aside")
    if any(map(question.is_asked, question.of_kind("days"))):  # The bill is then only the reason for asking.
        for clause in question.clauses:
            if clause.is_statement and "bill" in question.text[clause.start : clause.end]:
                _take(question, clause, r"(?:last|latest) bill|doubled|tripled", kind=None)
    for found in question.find(_ABSENCE):
        if question.of_kind("days", "hours") and re.search(
            rf"\b(?:{NEGATION}|while|away|holiday|vacation)\b", found[0]
        ):
            question.take(found, "absence")


def _take(question: Question, clause: Clause, pattern: str, kind: str | None = "aside") -> None:
    for found in question.find(pattern):
        if clause.start <= found.start() < clause.end:
            question.take(found, kind)
