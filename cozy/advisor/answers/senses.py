"""Whether a question wants the hours that it names, or rules them out.

One word can reverse a clause: "the neighbours complain after 9pm". So hours can bound a schedule only if every other
word in their clause is known to leave its sense alone.
"""

import re
from collections.abc import Iterator

from cozy.advisor.answers.hours import NEGATION, PARTS, Hours
from cozy.advisor.answers.question import TAKEN, Detail, Question

_BUSY = (
    r"(?:not|n't|nobody(?:'s| is)?|no one(?:'s| is)?)(?: be)? (?:at )?(?:home|in|here|back|around)"
    r"|out(?: of the house)?|away|gone|empty"
    r"|work(?:s|ing)?|office|school|asleep|sleep(?:s|ing)?|nap(?:s|ping|time)?|in bed|calls?|meetings?|busy|driving"
    r"|guests|visitors|swim\w*|class(?:es)?|lessons?|at the (?:shop|garage|gym)"
)
_CLAUSE_ENDS = (
    r"[?!;()]|(?<!\d)[.:]|[.:](?!\d)| - |,(?! (?:n?or )|\d)|\b(?:because|since|so|as(?! long| cheap"
    r"| possible)|though|due to)\b"
    r"|(?<!time )(?<!thing )\bbut\b|\b(?:and|or)\b(?! (?:the |in the |at |during the )?[\d·]| (?:before"
    r"|after|between|from|later|earlier|past|during)\b)"
)
_PERMITS = r"(?:is|are|'s|be) (?:also )?(?:fine|ok|okay)\b(?! to)|\bhappy (?:for|to)|\beven\b"
_FINISHED = r"ready|done|finished|charged|full|dry|clean|washed|dried|complete|added|out of the"
_THOSE_HOURS = (
    r"before (?:that|(?:they|it|everyone) (?:arrives?|comes?|starts?|gets? here))|beforehand"
    r"|(?:before |after |by |until )?then|th(?:at|ose) (?:hours|times?|window|period|stretch|slot)"
    r"|(?:(?<=during )|(?<=outside )|(?<=outside of ))that"
    r"|(?:while|when) (?:i'm|we're|i am|we are) (?:out|gone|away|at work)"
)
_IT = rf"(?:it|(?:the |my |our )?{TAKEN}+)"
# A whole clause that says only that a device must not run.
_KEPT_OFF = (
    rf" (?:i |we )?(?:(?:can't|don't want)(?: have| run| to run| to hear)? {_IT}"
    r"(?: on| running| going| charging| rumbling| humming| spinning| making noise)?"
    rf"|(?:needs?|wants?) {_IT} off|{_IT} (?:has to|needs to|must) (?:be|stay) off) ?"
)
# What people may be doing in hours that they rule out, each in its several words.
_STATES = (
    r"sleep|nap|bed|wak",
    r"\bout\b|away|gone|empty|unattended|work|(?:n't|not|nobody|no one)\S* (?:\w+ )?home",
    "call|meeting",
)
# The words that may stand beside hours without changing whether they are wanted.
_NEUTRAL = frozenset(
    re.findall(
        r"\S+",
        """
        a able about absolutely actually add added adding adds advise afterwards aim all allow allowed allows already
        also always am an and annual annually any anything anytime anywhere apartment are around arrange assuming at
        available bad basically be bedding been being benefit best better between bill bills bit both break building
        by can car'll car's charge charge-up charged charger charging cheap cheaper cheapest cheaply choose city clean
        cleanest clothes come comes compare compared complete completed completely condo consumption cost costs could
        council cover covered cycle day days deadline definitely did difference dirty do does doing done door dried
        drive dry during each economical either electric electricity electrics end ending ends energy enough entirely
        equipment even ever every everything exactly extra family figure fill filled filter filtering filtration find
        fine finish finished finishes finishing first fit flexible folded for free from full fully get gets getting
        give given go goes going gonna good got gotta green greenest grid guys had happy has have having he he's help
        her hey hi him hoa holding home hoping hour hours house how how's husband i i'd i'll i'm i've idea ideal
        ideally if in instead into is it it'll it's item its job just keep kick kids kindly know kwh landlord last
        latest laundry's lease least let lets like linen load loaded loading loads long look looking lot lower lowest
        lunch make many may maybe me might miles minimise minimize moment money more most mostly move moved moving
        much must my need needed needs neighbors neighbours new nice nor of ok okay on once one only onto onward
        onwards operate optimal option options or ordinance other our out over own pair panels parked partner pay
        paying per period permit permits permitted pick plan planning plates please pls plug plugged plugging pocket
        point pop portion possible power prefer preferably price prices pricing probably provided put putting question
        quick ran rate rates rather ready really recommend reduce remember reschedule rescheduling right road roughly
        rule rules run running runs same save saved saves saving savings say says schedule scheduled see sensible set
        shall share she she's sheets shift shifted shifting should show simply slot smart smartest solar some sometime
        sometimes somewhere soon sort spend spot start started starting starts stay stays stick still strata stretch
        strictly stuff such suggest sun supposed sure switch take takes tell than thanks that that's the their them
        then there they they're thing things think thinking this those through throw time timer times timing timings
        to today together tomorrow's top topped total touch touching towels town trip try trying turn turned uniforms
        unit up us usage use used using usually versus vs wait wanna want wanted wants was wash washed way we we'd
        we'll we're we've were what what's whatever whats when when's whenever whens where which whole wife will
        window wish with within wondering work works worth would year yearly you your
        """,
    )
)


def read_senses(question: Question) -> None:
    details = question.of_kind("hours")
    question.details = [each for each in question.details if each.kind != "hours"]
    was_negated = False
    for start, end in _clauses(question, details):
        in_clause = [each for each in details if start <= each.start < end]
        was_negated = _judge(question, start, end, in_clause, was_negated)
    _take_restated(question)


def _clauses(question: Question, hours: list[Detail]) -> Iterator[tuple[int, int]]:
    start = 0
    for found in re.finditer(rf"{_CLAUSE_ENDS}|$", question.rest):
        if not any(each.start <= found.start() < each.end or _spells_out(question, found, each) for each in hours):
            yield start, found.start()
            start = found.end()


def _spells_out(question: Question, mark: re.Match[str], hours: Detail) -> bool:
    """Whether hours after a comma or bracket give the times of the words before it: "during the nap, 1 to 3pm"."""
    between = question.text[mark.start() : hours.start]
    return bool(
        hours.value.start
        and hours.value.end
        and re.fullmatch(r"(?:[,(]| -) ?(?:(?:say|like|that's|which is|usually) )?", between)
        and re.search(rf"\b(?:{_BUSY}|{'|'.join(PARTS)}|peak(?: hours)?) ?$", question.text[: mark.start()])
    )


def _judge(question: Question, start: int, end: int, details: list[Detail], was_negated: bool) -> bool:
    """Give a clause's hours their sense. Returns whether it is a negative one."""
    rest = question.rest
    if not details:
        return _refer_back(question, start, end)
    busy = [
        found
        for found in question.find(
            rf"(?:\w+(?=n't))?(?:{_BUSY})(?=(?: (?:is|are|on|from|all|at|in|the|every|day|most|{TAKEN}+))*,? ?{TAKEN})"
        )
        if start <= found.start() < details[-1].start
        and not re.search(r"\b(?:for|to|it|figure|work)\s$", rest[: found.start()])
    ]
    if re.search(r"\b(?:what|which|would|does|that|will)\b[^.,?]* works?\b", rest[start:end]):
        busy = []
    if not busy:  # After "while", whatever goes on only names the hours.
        activity = rf"(?<=while )(?:(?!(?:{NEGATION})\b)[a-z']+,? ){{1,6}}(?={TAKEN})"
        busy = [
            found
            for found in re.finditer(activity, rest)
            if start <= found.start() and found.end() == details[-1].start
        ]
    for found in busy:
        question.take(found)
    negations = [found for found in question.find(NEGATION) if start <= found.start() < end]
    is_trailing = bool(negations) and negations[0].start() > details[-1].start
    if is_trailing and not re.match(
        r"(?:is|are|does|do|wo)n't|not (?:ok|an|allowed|poss)|no good|off|forbid|ban|quiet",
        rest[negations[0].start() :],
    ):
        negations = []
    for found in negations[:1]:  # A second one stays unread.
        question.take(found)
    whiles = [found for found in question.find("while|whilst|when|during") if start <= found.start() < end and busy]
    whiles = [
        found
        for found in whiles
        if 0 < busy[0].start() - found.start() < 30 and not question.precedes(found, "should|is|can|do|to")
    ]
    for found in whiles:
        question.take(found)

    # The subject of "the baby naps" may be anyone.
    told = question.rest[start:end]
    if busy:
        told = question.rest[start : whiles[0].start() if whiles else start] + question.rest[busy[0].end() : end]
    words = re.findall(r"[a-z][a-z'-]*", re.sub(r"\b(?:noise|noisy|loud)\b", "", told) if negations else told)
    is_known = _NEUTRAL.issuperset(words) or (len(details) == 1 and _is_outright(question, start, details[0]))
    is_doubtful = not is_known or bool(busy and negations and not whiles)
    if was_negated and not negations and not busy and {"the", "at", "in", "and", "from"}.issuperset(words):
        is_doubtful = True  # It may go on from "avoid the peak,".
    for detail in _without_hints(question, details):
        is_tonight = question.words(detail).startswith("tonight") and not negations  # It names the day.
        hours = detail.value._replace(is_doubtful=is_doubtful and not is_tonight)
        if hours.is_vague and re.search(_PERMITS, question.text[start:end]) and not question.has("only"):
            hours = hours._replace(is_doubtful=True)  # "Overnight is fine" allows those hours, and others too.
        is_deadline = re.match(r"by\b|ready|done|finished|no\b|not\b", question.words(detail))
        if negations and (is_trailing or negations[0].start() < detail.start):
            hours = hours._replace(
                sense="avoid", is_doubtful=is_doubtful or bool(is_deadline) or hours.sense != "within"
            )
        elif busy and not whiles and hours.sense == "within" and busy[0].start() < detail.start and not is_deadline:
            hours = hours._replace(sense="away")
        question.details.append(detail._replace(value=hours))
    return bool(negations)


def _is_outright(question: Question, start: int, hours: Detail) -> bool:
    """No other word can reverse "ready by 7", a start that is asked about, or a clause that opens with "don't run"."""
    before = question.text[start : hours.start]
    if hours.value.sense == "at":
        return question.is_asked(hours) and bool(re.search(r"\b(?:run|start|charg|put)", before))
    if re.match(r"by\b|before|no later|ready|done|finished", question.words(hours)):
        return bool(re.search(rf"\b(?:{_FINISHED})\b|\bneed", before + question.words(hours)))
    return bool(
        re.match(r" ?(?:please |i |we |it )?(?:don't|do not|never|can't|must not) (?:run|start|charge)\b", before)
    )


def _take_restated(question: Question) -> None:
    """In "We're out 9 to 5, and I don't like it running unattended", the hours already hold the negation."""
    for hours in (each for each in question.of_kind("hours") if each.value.sense == "away"):
        own = question.clause_of(hours.start)
        for found in question.find(
            rf"so (?:it|the {TAKEN}+) (?:can't|mustn't|shouldn't) (?:run|be on|go on)(?=[,.?!])"
        ):
            if 0 < found.start() - own.end <= len(", "):
                question.take(found)
        states = [each for each in _STATES if re.search(each, question.text[own.start : own.end])]
        for found in question.find(rf"{NEGATION}|while|asleep|naps?|napping|away"):
            clause = question.clause_of(found.start())
            is_same = any(re.search(each, question.text[found.start() : clause.end]) for each in states)
            if is_same and not re.search(r"\b(?:mind|care|problem|matter)\b", question.text[clause.start : clause.end]):
                question.take(found)


def _refer_back(question: Question, start: int, end: int) -> bool:
    """A clause such as "so it can't run then" gives its sense to the hours before it."""
    earlier = [each for each in question.of_kind("hours") if each.end <= start]
    if not earlier:
        return False
    back = [found for found in question.find(_THOSE_HOURS) if start <= found.start() < end]
    if not back:
        return _keep_off(question, start, end, earlier[-1])
    rules_out = rf"{NEGATION}|(?<!like )(?<!be )outside"
    rules_out += r"|(?<!kick )(?<!set )(?:off|quiet)(?= then| during| for th| in th)"
    negations = [found for found in question.find(rules_out) if start <= found.start() < back[0].start()]
    hours = earlier[-1].value
    is_open = hours.end is None and hours.sense in ("at", "away")
    if is_open and (back[0][0] == "after then" if negations else re.match("before|by", back[0][0])):
        hours = Hours(hours.start, None, "away")
    elif not hours.start and hours.sense == "away" and re.match("before|by", back[0][0]) and not negations:
        if not re.search(rf"\b(?:{_FINISHED})\b", question.text[start:end]):
            return False
        hours = Hours(None, hours.end)  # "They arrive at 5, so it must be done before then."
    elif hours.start and hours.end and not re.match("before|after|by|until", back[0][0]):
        hours = hours._replace(sense="avoid" if negations else "within", is_doubtful=False)
    else:
        return False
    for found in (back[0], *negations[:1]):
        question.take(found)
    is_doubtful = not _NEUTRAL.issuperset(re.findall(r"[a-z][a-z'-]*", question.rest[start:end]))
    question.details[question.details.index(earlier[-1])] = earlier[-1]._replace(
        value=hours._replace(is_doubtful=is_doubtful)
    )
    return bool(negations)


def _keep_off(question: Question, start: int, end: int, hours: Detail) -> bool:
    """In "I have guests from 7 to 9pm and don't want the dryer on", the second clause rules out the hours."""
    told = re.split(r"[.?!] ", question.text[:start])[-1]
    begins = start - len(told)
    is_next = hours.start >= begins and re.fullmatch(
        rf"[{TAKEN} ,]*(?:on )?{TAKEN}*,? ?(?:and|so)", question.rest[hours.end : start]
    )
    has_device = any(begins <= each.start < start for each in question.of_kind("device"))
    if has_device or not (is_next and all(hours.value[:2]) and re.fullmatch(_KEPT_OFF, question.rest[start:end])):
        return False
    question.blank(start, end - start)
    question.details[question.details.index(hours)] = hours._replace(
        value=hours.value._replace(sense="avoid", is_doubtful=False)
    )
    return True


def _without_hints(question: Question, details: list[Detail]) -> list[Detail]:
    """In "after 10 tonight" and "the 4 to 9 peak", the words beside the figures only say which are meant."""
    exact = [each for each in details if not each.value.is_vague and not each.value.band]

    def is_hint(part: Detail) -> bool:
        if not (part.value.start and part.value.end) or part in exact:
            return False
        if part.value.band:
            return any(
                each.value.start and each.value.end and min(abs(each.start - part.end), abs(part.start - each.end)) < 6
                for each in exact
            )
        return any(_is_beside(each, part) and not _are_listed(question, each, part) for each in exact)

    return [
        each._replace(value=each.value._replace(sense="within"), kind="hint") if is_hint(each) else each
        for each in details
    ]


def _are_listed(question: Question, first: Detail, second: Detail) -> bool:
    between = question.text[min(first.end, second.end) : max(first.start, second.start)]
    return re.fullmatch(r",? (?:and|n?or)(?: at| in| during)?(?: the)? ", between) is not None


def _is_beside(clock: Detail, part: Detail) -> bool:
    first, last = part.value.start, part.value.end
    times = [time for time in clock.value[:2] if time]
    if first == "06:00":
        first = "00:00"
    return any(first <= time <= last if first < last else time >= "17:00" or time <= "09:00" for time in times)
