"""What a question in English mentions: subjects, devices and figures."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from cozy.advisor.answers.when import MONTH, NUMBERS, count_of, spelt_out
from cozy.advisor.home import BATTERY, EV

# Each device's usual name in a home's file, and what else people call it.
_DEVICES = {
    EV: r"(?:ev|car|auto|vehicle|tesla|leaf|ioniq|zoe|bolt|phev|hybrid|van|wall ?box)(?: battery| charger)?",
    BATTERY: r"(?<!car )(?<!ev )(?<!'s )batter(?:y|ies)|power ?wall|storage|accumulator",
    "dishwasher": r"dish ?washer|dishes|dishwashing|dishy|plates|crockery|washing[ -]up",
    "washer": r"(?<!dish )washer|washing(?![ -]up| (?:the )?dishes)|laundry|clothes(?! dryer)|(?:a|the|to) wash"
    r"|load of",
    "dryer": r"(?<!hair )dr[iy]er|tumble\w*|laundry|dry(?:ing)? (?:my|the|them|it|clothes)",
    "pool_pump": r"pool|filtration|(?<!heat )(?<!heat-)pump",
    "water_heater": r"water[ -]heat\w+|hot[ -]water|immersion|geyser|heat (?:the |my )?water",
}
_NUMBER = r"(\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?|\d+(?:[.,]\d+)?)"
_DEGREES = r"\s*(?:°|º|degrees?|deg\b)?\s*(fahrenheit|celsius|[fc]\b)?"
_CURRENCY = r"dollars?|bucks|euros?|pounds?|quid|usd|eur|gbp|rupees"
_TIMES = {"k": 1e3, "grand": 1e3, "thousand": 1e3, "lakh": 1e5}
_KEY_WORDS = ("dishwasher", "thermostat", "battery", "tomorrow", "yesterday", "wednesday", "thursday", "saturday")


class Sum(NamedTuple):
    amount: float
    before: str  # The words on each side.
    after: str


@dataclass(frozen=True)
class Question:
    text: str  # In lower case, with plain spaces and quotes.

    @classmethod
    def of(cls, typed: str) -> "Question":
        plain = unicodedata.normalize("NFKC", typed.replace("º", "°")).replace("’", "'").lower()
        return cls(spelt_out(re.sub(r"[a-z]{6,}", _respelt, " ".join(plain.split()))))

    def has(self, pattern: str) -> bool:
        """Whether a word begins with a match."""
        return re.search(rf"(?<!\w)(?:{pattern})", self.text) is not None

    def devices(self, own: Iterable[str]) -> list[str]:
        """By the home's own names where it has the device, and otherwise by the usual ones."""
        spoken = {name: name.replace("_", " ") for name in own}
        found = [
            name for name, words in spoken.items() if name not in _DEVICES and self.has(rf"{re.escape(words)}s?\b")
        ]
        for usual, pattern in _DEVICES.items():
            if self.has(rf"(?:{pattern})s?\b"):
                alike = (name for name, words in spoken.items() if re.search(rf"\b(?:{pattern})\b", words))
                found.append(usual if usual in spoken else next(alike, usual))
        if not found and self.has(r"charg(?:e|ing)\b|plug(?:ging)? in|top(?:ping)? up"):
            found = [EV]
        if self.has("laundry") and (known := [name for name in found if name in spoken]):
            found = known  # It is whichever of the two machines the home has.
        return list(dict.fromkeys(found))

    def amount(self, unit: str) -> float | None:
        found = re.search(rf"{_NUMBER}[ -]?(?:{unit})(?!\w)", self.text)
        return found and _value(found[1])

    def money(self) -> list[Sum]:
        times = "|".join(_TIMES)
        signed = rf"(?:[$€£₹]|\brs\.?)\s?{_NUMBER}\s?(?:({times})\b)?"
        named = rf"{_NUMBER}\s?({times})?\s?(?:{_CURRENCY}|€|£|(?<=grand)|(?<=lakh))"
        bare = r"(?:cost\w*|paid|pay|spen[dt]|quoted?|invest\w*)(?: me| us| of| about| around)* "
        bare += rf"{_NUMBER}(?: ?({times})\b)?"
        sums = {}
        for pattern in (rf"{bare}(?![\d.,]*\s?(?:k?w|%|cent|p\b|\d))", signed, named):
            for found in re.finditer(pattern, self.text):
                amount, at = _value(found[1]) * _TIMES.get(found[2], 1), found.start(1)
                sums[at] = Sum(amount, self.text[:at], self.text[found.end() :])
        return [sums[place] for place in sorted(sums)]

    def count(self) -> int | None:
        """Of the tips or ways that are asked for."""
        found = re.search(
            rf"\b(\d\d?|{'|'.join(NUMBERS)}|couple)(?: \w+){{0,2}} (?:way|tip|thing|idea|step|suggestion|change)",
            self.text,
        )
        return found and count_of(found[1])

    def setpoints_c(self) -> tuple[float | None, float | None]:
        """One to try, and one to compare it with. A figure that no thermostat could have in Celsius is Fahrenheit."""
        two = r"(?<![\d:.,$£€])(\d\d(?:[.,]\d)?)(?![\d:]|,\d|\s?(?:[ap]\.?m|%|kw|h\b|hour|min|st|nd|rd|th))"
        outdoors = rf"{two}{_DEGREES}\s*(?:outside|outdoors|day)|(?:hit|reach\w*|be) {two}"
        text = re.sub(rf"{outdoors}|{two} (?:of )?{MONTH}|{MONTH} {two}|\d{{4}}-\d\d-\d\d", "", self.text)
        values = [value for each in re.findall(two, text) if 15 <= (value := _value(each)) <= 32 or 55 <= value <= 90]
        values_c = [round((value - 32) / 1.8, 1) if value > 32 else value for value in values[:2]]
        first, second = [*values_c, None, None][:2]
        return (
            (second, first)
            if second and re.search(rf"from {two}{_DEGREES} (?:up |down )?to", text)
            else (first, second)
        )

    def step_k(self) -> float | None:
        """The size of a change of setpoint."""
        words = "|".join([*NUMBERS, "a couple of", "half a", "a"])
        if not (
            found := re.search(rf"(?<![\d.,])\b(\d(?:[.,]\d)?|{words})[ -]?(?=°|deg|[cfk]\b){_DEGREES}", self.text)
        ):
            return None
        size = {"a": 1, "half a": 0.5, "a couple of": 2}.get(found[1]) or NUMBERS.get(found[1]) or _value(found[1])
        return round(size / 1.8, 1) if (found[2] or "").startswith("f") else size

    def price_factor(self) -> float | None:
        """By how much the question supposes that prices rise."""
        if found := re.search(rf"{_NUMBER} ?(?:x\b|times|-?fold)", self.text):
            return _value(found[1])
        if (percent := self.amount("%|percent")) and self.has("price|rate"):
            return 1 + percent / 100
        return next((factor for word, factor in {"doubl|twice": 2, "tripl|trebl": 3}.items() if self.has(word)), None)


def _respelt(word: re.Match[str]) -> str:
    """A slip in a device or a day would be answered for another."""
    return [*get_close_matches(word[0], _KEY_WORDS, n=1, cutoff=0.87), word[0]][0]


def _value(text: str) -> float:
    """A comma before exactly three digits parts thousands."""
    return float(re.sub(r"[, ](?=\d{3}(?!\d))", "", text).replace(",", "."))
