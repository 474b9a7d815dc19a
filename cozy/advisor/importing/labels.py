"""What a column's heading, or a row's label, says about its numbers."""

import re
import unicodedata
from typing import NamedTuple

from cozy.advisor.store import EXPORT, METER, SOLAR

KWH_IN = {"kWh": 1.0, "Wh": 1e-3, "MWh": 1e3}
KW_IN = {"kW": 1.0, "W": 1e-3}
UNITS = {unit.lower(): unit for unit in KWH_IN | KW_IN}

# Meanings beside the store's channels. None can be a device's name.
PLAIN = "(plain)"  # Just 'kWh' or 'value'.
USE = "(use)"  # 'Consumption': what was bought or, in a solar monitor's file, all that the home used.
NET = "(net)"
OTHER = "(other)"  # Not electrical energy, or none that the store has a channel for.

KINDS = ("ev", "hvac")  # The advisor looks for these devices, so all of a kind are summed, whatever their names.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLER = _words(
    "active actual amount ae average avg billing bill data electric electrical electricity elec energia energie energy "
    "estimated hr in interval kwh mean meter metered of power quantity read reading readings strom sum the total "
    "valeur value values volume wert zahler daily hourly monthly calculated measured obis residential"
)
_BANDS = _words("dag day ht mid nacht night nt off offpeak on peak rate shoulder t1 t2 tariff")
_REGISTER = _words("counter cumulative index lifetime meterstand register zaehlerstand zahlerstand")
_USE = _words(
    "consommation consumed consumo consumption demand home house household load site stromverbrauch usage use used "
    "verbrauch verbruik whole"
)
_BOUGHT = _words("afname bezug bought delivered import imported imports levering main mains netzbezug purchased smart")
_SENT = _words(
    "einspeisung excedente excedentes export exported exports feed feedin injectie injection netzeinspeisung received "
    "return returned sold surplus teruglevering vertida"
)
_SOLAR = _words(
    "ertrag erzeugung generacion generada generated generation inverter opwek panels photovoltaic produced production "
    "produktion pv solar yield"
)
_GRID = _words("customer from grid to utility")
_OTHER = _words(
    "account apparent autoconsumida autoconsumo carbon ccf co2 cost costs credit cups current discharge discharged "
    "eigenverbrauch emissions eur factor flag forecast gal gallons gas gbp humidity id irradiance kosten kva kvah kvar "
    "kvarh m2 m3 max maximum min minimum minute mpan mprn no note notes number percent preis price quality reactive "
    "irradiation radiation self serial status tax temp temperature therm therms usd voltage weather weekday year zone"
)
_WATER = _words("cold drinking water")
_RESPELT = {  # In order.
    r"(?<=[a-z]{2})(?=[A-Z])|(?i:(?<=[a-z])(?=kwh))": " ",
    r"(?i)(?<![a-z])kilo[\W_]*(?=w)": "k",
    r"(?i)(?<![a-z])([km]?)[\W_]?w(atts?)?[\W_]?h(ours?|rs?)?(?![a-z])": r" \1wh",
    r"(?i)(?<![a-z])(k?)[\W_]?w(atts?)?(?![a-z])": r" \1w",
    r"(?<![\d.])1\.(8|29)\.0\b|\bA\+": " import ",  # The OBIS codes and signs that European meters show.
    r"(?<![\d.])2\.(8|29)\.0\b|\bA-(?!\w)": " export ",
}


class Label(NamedTuple):
    meaning: str  # A channel, or one of the four above.
    unit: str | None
    is_register: bool  # A running total.
    is_interval: bool  # It says that it is not.
    is_band: bool  # Only a part, as in 'Off-peak import'.


def read_label(text: str) -> Label:
    words = _split(text)
    unit = next((UNITS[word] for word in reversed(words) if word in UNITS), None)
    is_register = bool(_REGISTER & {*words}) or {"meter", "reading"} <= {*words}
    is_interval = "interval" in words
    is_ratio = re.search(r"(/|\bper\W*)\s*[km]?wh?\b|[%$€£¢°]", text.replace("_", " "), re.IGNORECASE)
    if "/" in text and _BOUGHT & {*words} and _SENT & {*words}:
        words = ["net"]
    telling = [word for word in words if word not in _FILLER | _REGISTER and word not in UNITS]
    meaning = OTHER if is_ratio or (unit in KW_IN and "peak" in words) else _meaning(telling)
    return Label(meaning, unit, is_register and not is_interval, is_interval, bool(_BANDS & {*words}))


def channel_name(text: str) -> str:
    """'Pool Pump #2' as pool_pump_2."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def _split(text: str) -> list[str]:
    for spelling, word in _RESPELT.items():
        text = re.sub(spelling, word, text)
    # Accents go only where that gives a word of ours, so that a device keeps its name.
    words = channel_name(text).split("_")
    bare = ["".join(filter(str.isascii, unicodedata.normalize("NFKD", word))) for word in words]
    return [plain if plain in _FILLER | _REGISTER | _SOLAR else word for word, plain in zip(words, bare) if word]


def _meaning(words: list[str]) -> str:
    said = {word for word in words if not word.isdigit()} - _BANDS
    if (
        said & _OTHER
        or (said - _USE and said - _USE <= _WATER)
        or (said & _SOLAR and said & (_USE | _BOUGHT | {"net"}))
    ):
        return OTHER
    if "net" in said and said <= {"net", "metering"} | _USE | _GRID | _BOUGHT:
        return NET
    if said & _SENT or ({"to", "grid"} <= said <= _GRID | _SOLAR | _BOUGHT):
        return EXPORT if said <= _SENT | _GRID | _SOLAR | _BOUGHT else OTHER
    if said & _SOLAR and (said <= _SOLAR or said & {"generation", "production", "produced", "generated", "pv"}):
        return SOLAR
    if said & (_BOUGHT | {"grid"}) and said <= _BOUGHT | _GRID | _USE:
        return METER
    if said <= _USE:
        return USE if said else PLAIN
    return "_".join(word for word in words if word not in _USE)
