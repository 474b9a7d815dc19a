"""Calling a group function or a controller in the same way, and checking its answers."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from cozy.base.errors import StrategyError, listing, suggest
from cozy.base.plugins import guarded
from cozy.control.contract import (
    RELEASE,
    Actions,
    Command,
    Decision,
    Observation,
    RawBands,
    ZoneObservation,
    as_actuator_value,
    as_command,
    as_decision,
    as_verdict,
    is_number,
)
from cozy.control.thermostats import SetPointRule

Decide = Callable[[Observation], Actions]

EP_OUTPUT = ("indoor_temp", "temp_out", "ec_cooling_coil", "ec_heating_coil", "ec_fan")

_OFFERS: dict[str, Callable[[Observation, str, ZoneObservation], Any]] = {
    "thermal_sensation": lambda seen, name, zone: zone.votes.copy(),
    "p_loss": lambda seen, name, zone: {person: seen.p_loss.get(person, 0.0) for person in zone.votes},
    "indoor_temp": lambda seen, name, zone: zone.air_c,
    "temp_out": lambda seen, name, zone: seen.outdoor_c,
    "ec_cooling_coil": lambda seen, name, zone: seen.cooling_j,
    "ec_heating_coil": lambda seen, name, zone: seen.heating_j,
    "ec_fan": lambda seen, name, zone: seen.fan_j,
    "ep_output": lambda *room: {key: _OFFERS[key](*room) for key in EP_OUTPUT},
    "zone": lambda seen, name, zone: name,
    "time": lambda seen, name, zone: seen.time,
    "clock_time": lambda seen, name, zone: seen.clock_time,
    "round_minutes": lambda seen, name, zone: seen.round_minutes,
}
_OTHER_SPELLINGS = {"loss": "p_loss", "current_temp": "indoor_temp", "outdoor_temp": "temp_out"}
OFFERED = (*_OFFERS, *_OTHER_SPELLINGS)


class GroupFunction:
    """A plain function that turns one zone's votes into a verdict. It receives the parameters that it names."""

    def __init__(self, label: str, function: Callable[..., Any], settings: Mapping[str, Any]) -> None:
        self._who, self._function = f"Strategy '{label}'", partial(function, **settings)
        parameters = inspect.signature(function).parameters
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        wanted = [name for name in OFFERED if (takes_all or name in parameters) and name not in settings]
        self._names = {name: _OTHER_SPELLINGS.get(name, name) for name in wanted}

    def __call__(self, observation: Observation) -> Actions:
        commands = {}
        for name, zone in observation.zones.items():
            if zone.votes:
                arguments = {key: _OFFERS[meant](observation, name, zone) for key, meant in self._names.items()}
                occasion = f"in zone '{name}' at {observation.time:%Y-%m-%d %H:%M}, with the votes {zone.votes!s:.200}"
                commands[name] = self._ask(arguments, occasion)
        return Actions(commands)

    def verdict(self, votes: Mapping[Any, float], losses: Mapping[Any, float], ep_output: Mapping[str, Any]) -> float:
        """The verdict on one set of votes, outside any run."""
        offer = {
            **ep_output,
            "thermal_sensation": dict(votes),
            "p_loss": {person: losses.get(person, 0.0) for person in votes},
            "ep_output": dict(ep_output),
            "round_minutes": 30,
        }
        arguments = {name: offer.get(meant) for name, meant in self._names.items()}
        return self._ask(arguments, f"with the votes {dict(votes)!s:.200}")

    def _ask(self, arguments: dict[str, Any], occasion: str) -> float:
        answer = guarded(self._who, occasion, partial(self._function, **arguments))
        try:
            return as_verdict(answer)
        except ValueError as error:
            raise StrategyError(f"{self._who} returned {error}.\nThat was {occasion}.") from None


def controller(label: str, make: Callable[..., Any], settings: Mapping[str, Any]) -> Decide:
    """Create a controller, and return its `decide` with the answers checked."""
    who = f"Strategy '{label}'"
    instance = guarded(who, "while it was being created", partial(make, **settings))

    def decide(observation: Observation) -> Actions:
        occasion = f"at {observation.time:%Y-%m-%d %H:%M}"
        answer = guarded(who, occasion, instance.decide, observation)
        try:
            return checked_actions(answer, observation, finite=not isinstance(answer, RawBands))
        except ValueError as error:
            raise StrategyError(f"{who} returned {error}\nThat was {occasion}.") from None

    return decide


def checked_actions(answer: object, observation: Observation, finite: bool = False) -> Actions:
    """Check an answer: `Actions`, or commands by zone. Raises ValueError with the cure."""
    actions = answer if isinstance(answer, Actions) else Actions(answer)  # type: ignore[arg-type]
    if not isinstance(actions.zones, Mapping):
        raise ValueError(f"{actions.zones!r:.80}. Give a dict of commands by zone name, or {{}} for none.")
    if not isinstance(actions.actuators, Mapping):
        raise ValueError(f"the actuators {actions.actuators!r:.80}. Give a dict of numbers by actuator name.")
    if actions.people:
        raise ValueError("actions for people, but the scenario gives people nothing that can be set. Leave them out.")
    zones = {name: _checked_command(name, value, observation, finite) for name, value in actions.zones.items()}
    actuators = {name: _checked_value(name, value, observation, finite) for name, value in actions.actuators.items()}
    return Actions(zones, actuators=actuators)


def _checked_command(zone: str, value: object, observation: Observation, finite: bool) -> Command | Decision:
    if zone not in observation.zones:
        advice = suggest(str(zone), observation.zones)
        raise ValueError(f"a command for {zone!r}, which is not a controlled zone. {advice}")
    try:
        checked = as_decision(value, finite) if isinstance(value, Decision) else as_command(value, finite)
    except ValueError as error:
        raise ValueError(f"for zone '{zone}' {error}.") from None
    command = checked.command if isinstance(checked, Decision) else checked
    if observation.zones[zone].band is None and command not in (None, RELEASE):
        raise ValueError(
            f"a command for zone '{zone}', but the building takes no setpoints. "
            f"Use a controller that answers with cozy.Actions(actuators=...), for: {listing(observation.actuators)}."
        )
    return checked


def _checked_value(name: str, value: object, observation: Observation, finite: bool) -> float | None:
    if name not in observation.actuators:
        known = observation.actuators
        advice = suggest(str(name), known) if known else "Name it under [actuators] in the scenario."
        raise ValueError(f"a value for {name!r}, which is not an actuator. {advice}")
    try:
        return as_actuator_value(value, finite)
    except ValueError as error:
        raise ValueError(f"for actuator '{name}' {error}.") from None


def set_point_rule(label: str, function: Callable[..., Any]) -> SetPointRule:
    """A strategy file's own `generate_set_point`, with its answers checked."""

    def rule(setpoint: float, atc: float) -> float:
        who, call = f"Strategy '{label}'", f"generate_set_point({setpoint:g}, {atc:g})"
        answer = guarded(who, f"in {call}", function, setpoint, atc)
        if not is_number(answer) or not math.isfinite(answer):
            raise StrategyError(f"{who}: {call} returned {answer!r:.80}. Give the band's new centre in °C.")
        return float(answer)

    return rule
