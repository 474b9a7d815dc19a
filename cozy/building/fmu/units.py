"""The units of FMU variables, as steps to cozy's own: °C, percent, J and W."""

from typing import Any, Literal, NamedTuple


class Unit(NamedTuple):
    """A value in this unit is `value * factor + offset` in cozy's."""

    quantity: Literal["temperature", "share", "energy", "power"]
    factor: float = 1.0
    offset: float = 0.0

    def to_cozy(self, value: float) -> float:
        return value * self.factor + self.offset

    def from_cozy(self, value: float) -> float:
        return (value - self.offset) / self.factor


_ZERO_K = -273.15
UNITS = {
    "degC": Unit("temperature"),
    "K": Unit("temperature", 1.0, _ZERO_K),
    "degF": Unit("temperature", 5 / 9, -32 * 5 / 9),
    "%": Unit("share"),
    "1": Unit("share", 100.0),
    "J": Unit("energy"),
    "kJ": Unit("energy", 1e3),
    "MJ": Unit("energy", 1e6),
    "Wh": Unit("energy", 3600.0),
    "kWh": Unit("energy", 3.6e6),
    "W": Unit("power"),
    "kW": Unit("power", 1e3),
}
_SPELLINGS = {
    **dict.fromkeys(("°C", "C", "Cel", "Celsius", "celsius"), "degC"),
    **dict.fromkeys(("°F", "F", "Fahrenheit", "fahrenheit"), "degF"),
    **dict.fromkeys(("Kelvin", "kelvin"), "K"),
    "percent": "%",
    "fraction": "1",
    "W.h": "Wh",
    "kW.h": "kWh",
}


def by_name(name: str) -> Unit | None:
    return UNITS.get(_SPELLINGS.get(name, name))


def from_base_unit(base: Any) -> Unit | None:
    """The unit that an FMU defines by exponents of SI units, if it is of a quantity that cozy exchanges."""
    if base is None or any((base.A, base.mol, base.cd, base.rad)) or not base.factor:
        return None
    match base.kg, base.m, base.s, base.K:
        case 0, 0, 0, 1:
            return Unit("temperature", base.factor, base.offset + _ZERO_K)
        case 1, 2, -2, 0:
            return Unit("energy", base.factor)
        case 1, 2, -3, 0:
            return Unit("power", base.factor)
    return None
