"""Group functions and controllers behind one face, with their faults turned into clear errors."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from cozy.control.contract import Command, Decision, Observation, as_command, as_decision, as_verdict, is_number
from cozy.control.policy import SetPointRule
from cozy.errors import StrategyError, suggest
from cozy.plugins import user_traceback

Commands = Mapping[str, Command | Decision]
Decide = Callable[[Observation], Commands]

EP_OUTPUT = ("indoor_temp", "temp_out", "ec_cooling_coil", "ec_heating_coil", "ec_fan")
OFFERED = (
    *("thermal_sensation", "p_loss", *EP_OUTPUT, "ep_output", "zone", "time", "round_minutes"),
    *("loss", "current_temp", "outdoor_temp"),
)


class GroupFunction:
    """A plain function that turns one zone's votes into a verdict. It receives the parameters that it names."""

    def __init__(self, label: str, function: Callable[..., Any], settings: Mapping[str, Any]) -> None:
        self._label, self._function, self._settings = label, function, settings
        parameters = inspect.signature(function).parameters
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self._names = [name for name in OFFERED if takes_all or name in parameters]

    def __call__(self, observation: Observation) -> dict[str, Command]:
        commands: dict[str, Command] = {}
        for name, zone in observation.zones.items():
            if zone.votes:
                sensors = (
                    zone.air_c,
                    observation.outdoor_c,
                    observation.cooling_j,
                    observation.heating_j,
                    observation.fan_j,
                )
                commands[name] = self.verdict(
                    zone.votes,
                    observation.p_loss,
                    dict(zip(EP_OUTPUT, sensors)),
                    zone=name,
                    time=observation.time,
                    round_minutes=observation.round_minutes,
                )
        return commands

    def verdict(
        self, votes: Mapping[Any, float], losses: Mapping[Any, float], ep_output: Mapping[str, Any], **context: Any
    ) -> float:
        loss = {person: losses.get(person, 0.0) for person in votes}
        offer = {
            "thermal_sensation": dict(votes),
            "p_loss": loss,
            "loss": loss,
            "ep_output": dict(ep_output),
            "current_temp": ep_output.get("indoor_temp"),
            "outdoor_temp": ep_output.get("temp_out"),
            **ep_output,
            **context,
        }
        try:
            answer = self._function(**{name: offer.get(name) for name in self._names}, **self._settings)
        except (Exception, SystemExit) as error:
            raise _raised(self._label, _occasion(votes, context), error) from error
        try:
            return as_verdict(answer)
        except ValueError as error:
            raise StrategyError(f"Strategy '{self._label}' returned {error}.\n{_occasion(votes, context)}.") from None


def controller(label: str, kind: type, settings: Mapping[str, Any]) -> Decide:
    """A new instance of a controller class, with its answers checked."""
    try:
        instance = kind(**settings)
    except (Exception, SystemExit) as error:
        raise _raised(label, "While it was being created", error) from error

    def decide(observation: Observation) -> Commands:
        try:
            answer = instance.decide(observation)
        except (Exception, SystemExit) as error:
            raise _raised(label, f"At {observation.time:%Y-%m-%d %H:%M}", error) from error
        try:
            return checked_commands(answer, observation, finite=True)
        except ValueError as error:
            raise StrategyError(f"Strategy '{label}' returned {error}\nAt {observation.time:%Y-%m-%d %H:%M}.") from None

    return decide


def checked_commands(answer: object, observation: Observation, finite: bool = False) -> Commands:
    """Check commands by zone. Raises ValueError with the cure."""
    if not isinstance(answer, Mapping):
        raise ValueError(f"{answer!r:.80}. Give a dict of commands by zone name, or {{}} for none.")
    commands: dict[str, Command | Decision] = {}
    for zone, value in answer.items():
        if zone not in observation.zones:
            raise ValueError(
                f"a command for {zone!r}, which is not a controlled zone. {suggest(str(zone), observation.zones)}"
            )
        try:
            commands[zone] = as_decision(value, finite) if isinstance(value, Decision) else as_command(value, finite)
        except ValueError as error:
            raise ValueError(f"for zone '{zone}' {error}.") from None
    return commands


def set_point_rule(label: str, function: Callable[..., Any]) -> SetPointRule:
    """A strategy file's own `generate_set_point`, with its answers checked."""

    def rule(setpoint: float, atc: float) -> float:
        try:
            answer = function(setpoint, atc)
        except (Exception, SystemExit) as error:
            raise _raised(label, f"In generate_set_point({setpoint:g}, {atc:g})", error) from error
        if not is_number(answer) or not math.isfinite(answer):
            raise StrategyError(
                f"Strategy '{label}': generate_set_point({setpoint:g}, {atc:g}) returned {answer!r:.80}. "
                "Give the band's new centre in °C."
            )
        return float(answer)

    return rule


def _occasion(votes: Mapping[Any, float], context: Mapping[str, Any]) -> str:
    place = f"In zone '{context['zone']}' at {context['time']:%Y-%m-%d %H:%M}, with" if "zone" in context else "With"
    return f"{place} the votes {dict(votes)!r:.200}"


def _raised(label: str, occasion: str, error: BaseException) -> StrategyError:
    return StrategyError(f"Strategy '{label}' raised {type(error).__name__}. {occasion}:\n{user_traceback(error)}")
