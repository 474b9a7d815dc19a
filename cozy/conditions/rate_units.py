"""The unit of a price or a carbon intensity, from the words around it: EUR/MWh, ct/kWh, $, gCO2eq/kWh, lb/MWh."""

import re
import unicodedata
from typing import NamedTuple

_KWH_IN = {"kwh": 1.0, "mwh": 1e3, "mwhr": 1e3, "gwh": 1e6}
_KG_IN = {"g": 1e-3, "gram": 1e-3, "kg": 1.0, "kilogram": 1.0, "t": 1e3, "tonne": 1e3, "lb": 0.45359237}
_CODES = (
    "USD EUR GBP CHF CAD AUD NZD SGD HKD JPY CNY KRW TWD INR IDR THB MYR PHP VND SEK NOK DKK ISK PLN CZK HUF RON BGN "
    "TRY UAH RUB ILS AED SAR EGP ZAR KES NGN BRL MXN ARS CLP COP"
)
_CURRENCIES = {code.lower(): code for code in _CODES.split()}
_CURRENCIES |= {"€": "EUR", "euro": "EUR", "euros": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "zł": "PLN"}
# Each of these signs stands for several currencies.
_SIGNS = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "BRL", "MXN", "ARS", "CLP", "COP"),
    "¥": ("JPY", "CNY"),
    "kr": ("SEK", "NOK", "DKK", "ISK"),
}
_CURRENCIES |= {sign: sign for sign in _SIGNS} | {"dollar": "$", "dollars": "$"}
_HUNDREDTHS = {"c", "ct", "cts", "cent", "cents", "¢", "eurocent", "eurocents", "p", "pence", "øre", "öre", "ore", "rp"}
_PRICE_WORDS = {"price", "prices", "cost", "rate", "tariff", "lmp", "lbmp", "preis", "prix", "precio", "prijs", "pris"}
_CARBON_WORDS = {"carbon", "co2", "emission", "emissions", "intensity", "moer"}


class RateUnit(NamedTuple):
    """`factor` turns a value into whole currency units, or kg, per kWh."""

    factor: float
    currency: str = ""


class BadUnit(Exception):
    """A unit cannot be read. The message says why."""


def has_energy_unit(text: str) -> bool:
    return not _KWH_IN.keys().isdisjoint(_words(text))


def names_price(heading: str) -> bool:
    words = set(_words(heading))
    is_money = not words.isdisjoint(_CURRENCIES) or not words.isdisjoint(_HUNDREDTHS)
    return not names_carbon(heading) and (bool(words & _PRICE_WORDS) or (is_money and has_energy_unit(heading)))


def names_carbon(heading: str) -> bool:
    words = set(_words(heading))
    return bool(words & _CARBON_WORDS) or (not words.isdisjoint(_KG_IN) and has_energy_unit(heading))


def is_unit(text: str) -> bool:
    """Whether some text beside a number is nothing but a unit."""
    known = {*_KWH_IN, *_KG_IN, *_CURRENCIES, *_HUNDREDTHS, "co2", "per", "us"}
    return set(_words(text)) <= known and not re.search(r"[^\w\s/$€£¥₹₩¢]", text)


def price_unit(text: str) -> RateUnit:
    words = _words(text)
    kwh = _energy_kwh(words)
    # An unknown word there, as in mills/kWh or kEUR/MWh, could be a multiple.
    above = re.search(r"([^\W_]+)\s*/\s*(\d*)\s*[kmg]wh", text, re.IGNORECASE)
    if above and (above[2] or _words(above[1])[-1] not in {*_CURRENCIES, *_HUNDREDTHS, *_PRICE_WORDS}):
        raise BadUnit("names a unit that cozy does not convert")
    named = {_CURRENCIES[word] for word in words if word in _CURRENCIES}
    currency = max(named, key=len, default="")
    if not all(same_currency(currency, other) for other in named):
        raise BadUnit("names two currencies")
    return RateUnit((1 if _HUNDREDTHS.isdisjoint(words) else 0.01) / kwh, currency)


def carbon_unit(text: str) -> RateUnit:
    words = _words(text)
    kwh = _energy_kwh(words)
    masses = {_KG_IN[word] for word in words if word in _KG_IN}
    if len(masses) != 1:
        raise BadUnit("names two units of mass" if masses else "does not say whether it is in g, kg, t or lb")
    return RateUnit(masses.pop() / kwh)


def same_currency(one: str, other: str) -> bool:
    """Whether two names may be of one currency. A name that cozy does not know may be any."""
    first, second = (_CURRENCIES.get(name.casefold()) for name in (one, other))
    if not first or not second:
        return True
    return first == second or first in _SIGNS.get(second, ()) or second in _SIGNS.get(first, ())


def _energy_kwh(words: list[str]) -> float:
    amounts = {_KWH_IN[word] for word in words if word in _KWH_IN}
    if len(amounts) != 1:
        raise BadUnit("names two units of energy" if amounts else "does not say whether it is per kWh or per MWh")
    return amounts.pop()


def _words(text: str) -> list[str]:
    """In lower case, with the parts of gCO₂eq, PricePerKWh and c€ apart."""
    text = unicodedata.normalize("NFKC", text)
    text = re.sub(r"(?i)co2[ -]?(eq|e(?![a-z]))?", " co2 ", text)
    text = re.sub(r"(?i)([kmg]whr?)", lambda found: f" {found[1].lower()} ", text)
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).casefold()
    words = re.findall(r"[^\W_]+|[$€£¥₹₩¢]", text)
    return [word.removesuffix("s") if word.removesuffix("s") in _KG_IN else word for word in words]
