"""Reading all that a question states. A number, time, negation or device that is left over is an `unread` detail."""

import re
from collections.abc import Sequence
from datetime import datetime

from cozy.advisor.answers import cues
from cozy.advisor.answers.amounts import read_amounts
from cozy.advisor.answers.days import Days, read_days
from cozy.advisor.answers.hours import NEGATION, read_hours
from cozy.advisor.answers.question import TAKEN, Clause, Detail, Question
from cozy.advisor.answers.senses import read_senses
from cozy.advisor.history import HVAC
from cozy.advisor.home import BATTERY, EV

# Each device's usual name in a home's file, and what else people call it. An earlier one takes its words first.
_DEVICES = {
    "water_heater": r"(?:heat[ -]pump )?water[ -]heat\w+|hot[ -]water|immersion(?: heater)?|geyser",
    "lights": r"(?:light(?:s|ing)|the light)(?: (?:and|&) (?:the )?(?:outlet|socket|plug))?|(?:outlet|socket)s",
    "other": r"hot tub|spa|jacuzzi|sauna|oven|stove|hob|cooker|kettle|microwave|air ?fryer|fridge|refrigerator|freezer"
    r"|(?:pool|space|patio) heater|hair ?dryer|dehumidifier|tv|television|computer|pc|e-?bike|scooter"
    r"|phone|laptop|(?:sump|well|water|borewell) pump|sprinkler|vacuum|mower|iron|fan|aquarium|kiln|boiler",
    EV: r"(?:(?:electric )?(?:ev|car|vehicle|truck|van)|tesla(?! power)|model [3ysx]|leaf|ioniq(?: [56])?"
    r"|zoe|bolt|rivian|phev"
    r"|hybrid|wall ?box)(?:'s)?(?: battery| charger)?",
    BATTERY: r"batter(?:y|ies)|(?:tesla )?power ?wall(?: [23])?|storage",
    HVAC: r"hvac|thermostat|a/?c|air[ -]?con\w*|heat[ -]?pump(?! (?:tumble )?dr[iy]er)|heating|cooling|furnace"
    r"|central air",
    "dishwasher": r"dish[ -]?washer|(?:(?:a )?load of |wash(?:ing)? (?:the )?)?dishes|dishwashing|dishy|washing[ -]up",
    "laundry": r"(?:load of )?laundry|wash(?:ed)? and (?:tumble )?dr(?:y|ied)",
    "dryer": r"(?:heat[ -]?pump )?(?:clothes |tumble[ -])?dr[iy]er|tumble(?:[ -]dry)?"
    r"|dry(?:ing)? (?:my |the |our )?(?:clothes"
    r"|towels|sheets)|(?<=and )drying",
    "washer": r"(?:clothes )?washer|washing(?: machine)?|(?<!hand )(?<!· )wash(?:ed)?(?! up)(?! (?:the |my )?·)",
    "pool_pump": r"pool(?: pump| filter)?|filter pump|filtration|pump",
}
_ALL = (
    r"everything(?: else)?|all of it|the rest of the (?:house|home)"
    r"|(?:all )?(?:(?:the|my|our) )?(?:other )?(?:appliances|devices"
    r"|machines|chores|loads)|(?:the )?other (?:stuff|things)|the rest(?! of (?:the )?(?:day|today|week|month))"
)
_LEFT_OUT = (
    r"(?:except(?: for)?|(?:not|without) (?:counting|including)|but not|but|not|exclud(?:e|ing)|(?:apart|aside) from"
    r"|other than|besides|minus|without|skip(?:ping)?|(?:leav(?:e|ing)|tak(?:e|ing)) out|forget(?: about)?"
    r"|ignor(?:e|ing)"
    r"|never mind|(?:don't|do not) (?:touch|move|include|count|schedule|(?:worry|care) about))(?: the| my| our)?"
)
_LEFT_OUT_AFTER = r"(?:out(?: of (?:it|this|that))?|alone|aside)(?=[,.?!]| please| and| but| for|$)"
_ELSE = (
    r"\b(?:everything else|the rest\b(?! of (?:the )?(?:day|today|week|month))"
    r"|other (?:appliances|devices|loads|stuff|things))"
)
_AND = r"(?: charging)?,?(?: and| &| plus| or| then| and then)?(?: run| charge| do)?(?: the| my| our| a)?[ /]?"
_MONEY = r"(?:the |about )*(?:money|cost|price|bill|what it cost|saving money|cheap\w*)s?"
_GREEN = r"(?:the |about |my )*(?:carbon|co2|emissions|environment|being green|green\w*)"
_INDIFFERENT = (
    r"(?:(?:don't|do not) (?:really )?(?:care|mind|worry)|not (?:\w+ )?(?:fussed|bothered|worried"
    r"|concerned)|never mind|forget|not|regardless of|rather than|instead of)"
)
# Negations that rule nothing out.
_IDIOMS = (
    r"(?:not|\w+n't) (?:\w+ )?sure|(?:don't|do not) (?:know|understand|get it"
    r"|(?:care|mind) (?:when|what time|which day))"
    r"|no (?:idea|clue|rush|hurry)|not in a (?:rush|hurry)|or not|why not|can't believe"
    r"|doesn't (?:make sense|add up|(?:seem|look) right|matter (?:when|what time))"
    r"|(?:don't (?:want|need)|no|not) (?:any |the )?(?:tips|advice|lecture)|not (?:in )?celsius"
    r"|not the whole (?:house|home)"
    r"|can't (?:shift|change|move) (?:when|anything|our|my)(?: we| i)?"
    r"|can't (?:figure out|work out|decide|remember|tell)"
    r"|(?:don't|do not) want (?:us )?to (?:be uncomfortable|sweat|roast|melt|freeze|suffer)"
    r"|without (?:running up|spending|paying)(?! (?:\w+ ){0,2}(?:(?:on-)?peak|expensive|pricey|dear))"
    r"|(?:\w+n't|not|without) wast(?:e|ing)|nothing else(?= (?:\w+ ){0,4}(?:chang|differ))"
    r"|without (?:\w+ ){0,3}(?:uncomfortable|roasting|freezing|sweating|shivering|melting|comfort|the bank|a fortune)"
)
# Words of time that set no limit.
_ANY_TIME = (
    r"those [2-7] days|(?:or|wait)(?: until| for| is)? later|next best|(?:right|straight|sending) away"
    r"|look(?:ing)? after"
    r"|(?:how long|how many years|years) (?:\w+ ){0,3}(?:before|until)|so far|all day(?: long)?|(?:the )?whole day"
    r"|these days|(?:times?|hours?|part) of (?:the )?day|time[ -]of[ -]use"
    r"|(?:best|worst|heaviest|biggest|highest|which|what) days?|not the whole \w+"
    r"|(?:a|per|each|every|typical|average|normal|that|the|sunny|hot) day|day[ -]to[ -]day|daily|24/7|(?:a|per) kwh"
    r"|(?:all|at all) (?:hours|times)|around the clock"
    r"|(?:when|while) (?:\w+(?:'s|'re|'m| is| are| am)?) (?:all )?(?:a?sleep|sleeps|sleeping|in bed)"
)
_STAYS_HOME = (
    r"work\w* (?:from|at) home|wfh|(?:the |a )?day off|off work|(?:be|is|stay\w*|am|i'm|we're|car's"
    r"|parked) (?:at )?home"
    r"|(?:not|won't be|n't) (?:driving|commuting|going (?:in)?to (?:work|the office)|going anywhere)"
)
_OF_THE_HOME = (
    r"(?:house|home|family|household|place|grid|solar|panels?|roof|array|system|bills?|electric\w*"
    r"|power|energy|usage|meter|plan|tariff|kids|neighbou?rs?|wife|husband|baby|sun|prices?|rates?"
    r"|weather|cheap\w*|best)\b"
)
_UNREAD = (
    rf"[$€£]?\d[\w:.,/%°]*(?: (?:hours?|hrs?|minutes|mins?|days?|weeks?|months?|years?|miles|km|degrees|%))?|{NEGATION}"
    r"|hundred|thousand|dozen|\w+teen(?:th)?|eleventh|twelfth|\w+tieth|half|twice|double[sd]?|triple[sd]?|quarter"
    r"|a third|an hour|(?:few"
    r"|several|couple of) \w+"
    r"|before|after|until|while|whilst|unless|by the time|ago|next (?!to\b|door)\w+|later|earlier|early|late|noon"
    r"|midday|midnight"
    r"|(?:bed|dinner|tea|nap) ?time|dinner|breakfast|lunch|supper|sunrise|sunset|dawn|dusk|dark|asleep|naps?|napping"
    r"|hour[ -]by[ -]hour|hourly|by (?:the )?hour|each hour|day[ -]by[ -]day|days|(?:week|weekend"
    r"|fortnight|month|year)s?|between now|than last|summer|winter|spring|autumn|christmas|holidays?"
    r"|vacation|away"
    r"|than (?:usual|normal)|(?:only|just|purely|entirely) (?:\w+ ){0,3}(?:solar|sun\w*)|solar[ -]only"
    r"|at (?:once|the same time)"
    r"|free (?:\w+ )?(?:power|electricity|nights|hours)|leav(?:e|ing) out|leave \w+(?: \w+){1,2} (?:out"
    r"|alone)|besides|minus|exclu\w+|ignor\w+|omit\w*|subtract\w*|aside|since (?:we|i|the|my|our)|gas|petrol|diesel"
    r"|billing (?:cycle|period)|(?:last|latest|previous) bill"
)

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


def read(typed: str, now: datetime, own_devices: Sequence[str] = ()) -> Question:
    question, today = Question(typed), now.date()
    _read_goal(question)
    _read_devices(question, own_devices)
    read_days(question, today)
    if question.has("tonight") and not any(each.value.coming == (today,) for each in question.of_kind("days", "now")):
        start = question.text.index("tonight")
        question.details.append(Detail("days", Days((today,)), start, start + len("tonight")))
    read_amounts(question)
    question.take_all(
        r"(?:over |in |for )?(?:a|one|per|each|every|the) (?:whole |full )?year|(?:over )?12[ -]months?"
        r"|yearly|annual\w*|per annum",
        "per",
        "year",
    )
    question.take_all(r"(?:a|per|each|every) month|monthly", "per", "month")
    if question.of_kind("rate"):  # These words say that the price is flat.
        question.take_all(
            r"(?:no|without) (?:any |an? )?(?:(?:monthly |standing |fixed |·+ )?(?:fees?|charges?)|peak\w*"
            r"|time[ -]of[ -]use)(?: pricing| rates?| hours)?"
        )
    question.take_all(_IDIOMS)
    read_hours(question, now)
    read_senses(question)
    question.take_all(_STAYS_HOME, "stays home", True)
    question.take_all(_ANY_TIME)
    if any(each.value.sense != "at" for each in question.of_kind("hours")):  # The reason for those hours.
        question.take_all(r"(?:\w+n't|not|without|avoid)(?: want to)? (?:wak|disturb|annoy|bother|upset)\w*")
        question.take_all(r"so (?:that )?(?:we|i) (?:don't|won't|can't) (?:have to )?(?:hear|listen)")
        last = question.of_kind("hours")[-1].value
        if bool(last.end) != (last.sense == "within"):  # It gives the earliest start.
            question.take_all("after (?:that|then)")
    _read_asides(question)
    question.take_all(_UNREAD, "unread")
    question.take_all("(?:on|of|for) light", "unread")  # In some languages, "light" is the word for electricity.
    question.take_all(  # As in "What did I spend on groceries?"
        rf"spen[dt] (?:on|at) (?!(?:(?:the|my|our|whole|\w+ing) ){{0,2}}(?:{_OF_THE_HOME}|{TAKEN})"
        r"|(?:average|it|that|them|an?|each|what)\b)[a-z]+",
        "unread",
    )
    return question


def _read_goal(question: Question) -> None:
    if question.has(r"(pool|water)('s| is| has| looks)( \w+){0,3} green\b"):
        question.take_all("green")
    question.take_all(rf"{_INDIFFERENT} {_GREEN}|{_GREEN} (?:doesn't|does not|don't) matter", "goal", "cost")
    if question.of_kind("goal") or not question.has(cues.CARBON):
        return
    question.take_all(
        rf"{_INDIFFERENT} {_MONEY}|{_MONEY} (?:doesn't matter|is no object|isn't (?:an|the) \w+)|even if it costs more"
    )
    is_both = re.search(r"cheap|(?:minimi[sz]e|lowest|least) cost", question.rest)
    question.take_all(rf"(?:{cues.CARBON})\w*", "unread" if is_both else "goal", "carbon")


def _read_devices(question: Question, own: Sequence[str]) -> None:
    """By the home's own names where it has the device, and otherwise by the usual ones."""
    spoken = {name: name.replace("_", " ") for name in own}

    def own_name(usual: str) -> str:
        alike = (name for name, words in spoken.items() if re.search(rf"\b(?:{_DEVICES[usual]})\b", words))
        return usual if usual in spoken else next(alike, usual)

    for name, words in spoken.items():
        if name not in _DEVICES:
            question.take_all(rf"{re.escape(words)}s?", "device", name)
    for usual, pattern in _DEVICES.items():
        for found in question.find(rf"(?:{pattern})(?:'?s)?"):
            names = [found[0].replace(" ", "_") if usual == "other" else own_name(usual)]
            if usual == "laundry":  # It is whichever of the two machines the home has.
                names = [name for name in map(own_name, ("washer", "dryer")) if name in spoken] or ["washer"]
            for name in names:
                question.take(found, "device", name)
    if not question.of_kind("device") and not question.has("discharg|standing charge|charge[ds] (me|us|for)"):
        question.take_all(
            r"(?:(?<=to )|(?<=i )|(?<=we )|(?<=t ))(?:charge|top up|juice up)|charging|plug(?:ging)? in", "device", EV
        )
    if any(each.value == EV for each in question.of_kind("device")) and question.has(
        r"\d+ ?%|(a|its) [\d.]+ ?kwh battery"
    ):
        question.details = [each for each in question.details if not _is_cars_battery(question, each)]
    question.take_all(_ALL, "all devices")
    _read_left_out(question)
    # A thing that is named where a device would be, but is none that is known.
    thing = rf"(?:the|my|our) (?!(?:[a-z]+ )?{_OF_THE_HOME})[a-z]+(?: [a-z]+)?"
    question.take_all(
        rf"(?:(?<=does )|(?<=did )|(?<=has )|(?<=is )){thing} (?:us(?:e|ed|ing)|cost(?:ing)?|draw\w*|consum\w+)",
        "unread",
    )
    for found in question.find(rf"(?:and|plus) {thing}(?=[?.,]| {TAKEN}| on\b|$)"):
        if any(0 <= found.start() - each.end <= 2 for each in question.of_kind("device")):
            question.take(found, "unread")


def _is_cars_battery(question: Question, detail: Detail) -> bool:
    return question.words(detail) == "battery" and not question.follows(detail, "home|house")


def _read_left_out(question: Question) -> None:
    """A list of devices is wanted or left out as a whole."""
    lists = device_lists(question)
    for devices in lists:
        first, last = devices[0], devices[-1]
        lead = re.search(rf"\b{_LEFT_OUT} $", question.rest[: first.start])
        if (
            lead
            and lead[0].split()[0] == "but"
            and "not" not in lead[0]
            and not question.has("(everything|anything|all)( \\w+)? but")
        ):
            lead = None
        words = [lead] if lead else []
        verb = re.search(r"\b(?:leav|tak|keep|set|put)\w*(?: the| my| our)? $", question.rest[: first.start])
        tail = re.compile(rf"(?: charging)? {_LEFT_OUT_AFTER}").match(question.rest, last.end)
        if verb and tail:
            words = [verb, tail]
        is_bound = question.precedes(
            last, r"(?:running |on |charging )?(?:after|before|between|during|at|until|in the (?!last|past))"
        )
        # In "Work pays for the car, so what did everything else cost?", the device only says what "else" is.
        is_else = len(lists) == 1 and not question.is_asked(first) and re.search(_ELSE, question.asked)
        if (words and not is_bound) or is_else:
            names = {each.value for each in devices}
            question.details = [
                each._replace(kind="without device") if each.kind == "device" and each.value in names else each
                for each in question.details
            ]
            for found in words:
                question.take(found)


def device_lists(question: Question) -> list[list[Detail]]:
    """The devices, grouped as they are named together."""
    lists: list[list[Detail]] = []
    for detail in question.of_kind("device"):
        if lists and re.fullmatch(_AND, question.text[lists[-1][-1].end : detail.start]):
            lists[-1].append(detail)
        else:
            lists.append([detail])
    return lists


def _read_asides(question: Question) -> None:
    """Take the negations and words of time in remarks that cannot change the answer.

    Such a remark holds no figure, day, hour or device, and says nothing of what may run or be counted. Only tips must
    heed an `aside`, as "I can't afford much". An `absence` is the reason for a day or hours.
    """
    has_hours = any(not each.value.is_vague for each in question.of_kind("hours"))
    for clause in question.clauses:
        words = question.text[clause.start : clause.end]
        if re.search(r"\d", words) or any(clause.holds(each) for each in question.details):
            continue
        if re.match(_DISMISSED, words) and not re.search(r"\b(?:when|what)\b|\bas long\b", words):
            _take_in(question, clause, NEGATION)
            question.dismiss(clause)
        elif clause.is_statement and not re.search(_BEARS_ON_ANSWER, words):
            if has_hours:  # It gives the reason for them.
                _take_in(question, clause, f"{NEGATION}|{_OCCASION}")
            elif not re.search(_PRESENCE, words):
                _take_in(question, clause, NEGATION)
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
                _take_in(question, clause, r"(?:last|latest) bill|doubled|tripled", kind=None)
    for found in question.find(_ABSENCE):
        if question.of_kind("days", "hours") and re.search(
            rf"\b(?:{NEGATION}|while|away|holiday|vacation)\b", found[0]
        ):
            question.take(found, "absence")


def _take_in(question: Question, clause: Clause, pattern: str, kind: str | None = "aside") -> None:
    for found in question.find(pattern):
        if clause.start <= found.start() < clause.end:
            question.take(found, kind)
