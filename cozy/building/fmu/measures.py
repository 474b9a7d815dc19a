"""Deciding the unit of each mapped variable of another tool's FMU, and saying what was assumed."""

from pathlib import Path
from typing import Literal

from cozy.base.errors import InputError, listing, suggest
from cozy.building.fmu.declaration import Declaration
from cozy.building.fmu.gauges import PLAUSIBLE_C, Measure
from cozy.building.fmu.mapping import PER_STEP_ENERGY
from cozy.building.fmu.units import UNITS, by_name
from cozy.scenario.settings import Fmu

_QUANTITIES = {"degC": ("temperature",), "%": ("share",), "J": ("energy", "power")}


def decide_measures(path: Path, declaration: Declaration, mapping: Fmu) -> tuple[dict[str, Measure], list[str]]:
    usual = _usual_units(mapping)
    for name in mapping.units:
        if name not in usual:
            raise InputError(
                f"{path}: fmu.units names '{name}', which is not a mapped temperature, humidity or energy. "
                + suggest(name, usual)
            )
    measures = {name: _measure(path, declaration, mapping, name, unit) for name, unit in usual.items()}
    _check_temperatures(path, declaration, measures)

    notes = []
    if assumed := [f"{name} in {each.unit_name}" for name, each in measures.items() if each.unit_assumed]:
        notes.append(f"FMU variables that declare no unit are taken as: {listing(assumed)}. fmu.units gives others.")
    if per_step := [name for name, each in measures.items() if each.energy_is == "assumed_per_step"]:
        notes.append(
            f"FMU outputs taken as the energy of one step: {listing(per_step)}. "
            'For running totals, set fmu.energy_outputs = "cumulative".'
        )
    return measures, notes


def _usual_units(mapping: Fmu) -> dict[str, str]:
    units = dict.fromkeys((mapping.outdoor_temperature, mapping.heating_deck, mapping.cooling_deck), "degC")
    for zone in mapping.zones.values():
        temperatures = (zone.temperature, zone.operative_temperature, zone.heating_setpoint, zone.cooling_setpoint)
        units |= dict.fromkeys(temperatures, "degC") | {zone.humidity: "%"}
    units |= dict.fromkeys((mapping.cooling_energy, mapping.heating_energy, mapping.fan_energy), "J")
    return {name: unit for name, unit in units.items() if name}


def _measure(path: Path, declaration: Declaration, mapping: Fmu, name: str, usual: str) -> Measure:
    given = mapping.units.get(name) or declaration.variables[name].unit
    unit = by_name(given or usual) or declaration.units.get(given)
    if unit is None or unit.quantity not in _QUANTITIES[usual]:
        known = listing(key for key, other in UNITS.items() if other.quantity in _QUANTITIES[usual])
        raise InputError(
            f"{path}: '{name}' is in [{given}], but for its use it must be in one of: {known}. "
            "Map another variable, or give its true unit in fmu.units."
        )
    energy_is = _energy_is(path, mapping, name) if unit.quantity == "energy" else "per_step"
    return Measure(unit, given or usual, not given, energy_is)


def _energy_is(path: Path, mapping: Fmu, name: str) -> Literal["per_step", "cumulative", "assumed_per_step"]:
    if mapping.energy_outputs:
        return mapping.energy_outputs
    if name in PER_STEP_ENERGY:
        return "assumed_per_step"
    raise InputError(
        f"{path}: cozy cannot tell whether '{name}' is a running total or the energy of one step. "
        'Set fmu.energy_outputs to "cumulative" or "per_step"; if it is a power, give its unit in fmu.units.'
    )


def _check_temperatures(path: Path, declaration: Declaration, measures: dict[str, Measure]) -> None:
    """An input in the wrong unit shows in no output, so any sign of another unit ends the assumption of °C."""
    temperatures = {name: each for name, each in measures.items() if each.unit.quantity == "temperature"}
    inputs = [name for name in temperatures if declaration.variables[name].causality == "input"]
    signs = [
        (f"'{name}' is in {each.unit_name}", each.unit_name)
        for name, each in temperatures.items()
        if each.unit != UNITS["degC"]
    ]
    signs += [
        (f"'{name}' starts at {start:g}", "K")
        for name in inputs
        if (start := declaration.variables[name].start or 0) - 273.15 > PLAUSIBLE_C[0]
    ]
    unknown = [name for name, each in temperatures.items() if each.unit_assumed]
    if signs and set(unknown) & set(inputs):
        sign, likely = signs[0]
        raise InputError(
            f"{path}: some of its temperatures declare no unit, and °C is unlikely, as {sign}. "
            "Give their units in the scenario:\n[fmu.units]\n" + "\n".join(f'"{name}" = "{likely}"' for name in unknown)
        )
