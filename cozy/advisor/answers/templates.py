"""An answer without a language model: each step's result in sentences, and then what a plan rests on."""

import re
from collections.abc import Iterator, Sequence

from cozy.advisor import results
from cozy.advisor.answers import wording
from cozy.advisor.answers.arguments import Declined
from cozy.advisor.answers.desk import Desk
from cozy.advisor.answers.plan import REACH, Step
from cozy.advisor.history import HVAC_CHANNELS, OTHER
from cozy.advisor.tools import Tools

_SOCKETS = r"light|socket|plug|base|standby"  # By the names of channels.
_GENERAL = ("shift use to off-peak hours", "hot water", "draughts and insulation", "lighting", "laundry")


def from_templates(steps: Sequence[Step], tools: Tools, desk: Desk) -> str:
    writer = _Writer(tools, desk)
    if [step.tool for step in steps] == ["usage_history", "search_tips"] and not steps[0].arguments.get("devices"):
        paragraphs = list(writer.ways_to_reduce(*steps))
    else:
        paragraphs = [text for step in steps for text in writer.answer(step)]
        if len(steps) == 1:
            paragraphs += writer.grounds(steps[0])
    if not any(paragraphs):
        raise Declined(f"None of the articles covers that. {REACH}")
    return "\n\n".join(filter(None, dict.fromkeys(paragraphs)))


class _Writer:
    def __init__(self, tools: Tools, desk: Desk) -> None:
        self._tools, self._desk, self._home = tools, desk, tools._context.known_home
        self._has_panels = bool(self._home and self._home.pv)

    def answer(self, step: Step) -> Iterator[str]:
        given = step.arguments.keys()
        match result := self._desk.call(getattr(self._tools, step.tool), **step.arguments):
            case results.WeatherForecast():
                yield wording.weather(result)
            case results.SolarForecast():
                yield wording.solar(result)
            case results.Prices():
                yield wording.prices(result, with_export=self._has_panels)
            case results.Schedule():
                yield wording.schedule(result)
            case results.ThermostatEffect():
                is_chosen = not any(name.startswith(("setpoint", "change")) for name in given)
                yield wording.thermostat(result, is_chosen, in_fahrenheit=any(name.endswith("_f") for name in given))
            case results.UsageHistory() if {"devices", "without"} & given:
                yield wording.devices_alone(result)
            case results.UsageHistory():
                yield from (wording.usage(result, with_devices=True), wording.pattern(result))
                yield wording.always_on(result) if result.always_on_kw else ""
            case results.SolarHistory():
                yield wording.solar_history(result)
            case results.TariffComparison():
                yield wording.tariffs(result)
            case results.Savings():
                yield wording.savings(result)
            case results.Tips():
                yield from map(wording.tip, result.passages)

    def grounds(self, step: Step) -> Iterator[str]:
        """So that a plan can be checked."""
        if step.tool not in ("best_schedule", "thermostat_effect"):
            return
        tools, attempt, day = self._tools, self._desk.attempt, step.arguments["day"]
        if prices := attempt(tools.prices, day=day):
            yield wording.prices(prices, with_export=self._has_panels)
        if step.tool == "thermostat_effect":
            if weather := attempt(tools.weather_forecast, day=day):
                yield wording.weather(weather)
        elif self._has_panels and (solar := attempt(tools.solar_forecast, day=day)):
            yield wording.solar(solar)

    def ways_to_reduce(self, usage: Step, tips: Step) -> Iterator[str]:
        if not (history := self._desk.attempt(self._tools.usage_history, **usage.arguments)):
            yield "There are no readings for that time, so this is general advice."
            yield from self.answer(tips)
            return
        yield wording.usage(history, with_devices=False)
        for number, way in zip(range(tips.arguments["most"]), self._ways(history)):
            yield f"{number + 1}. " + "\n   ".join(way)

    def _ways(self, history: results.UsageHistory) -> Iterator[list[str]]:
        """The largest users first, each with a figure where a tool can give one, and a tip."""
        movable = self._home.movable if self._home else []
        standby = [wording.always_on(history)] if history.always_on_kw else []
        for use in (each for each in history.devices if each.device != OTHER):
            opening, subject = (
                wording.device_use(use, history.currency),
                f"less energy for the {wording.name(use.device)}",
            )
            if re.search(HVAC_CHANNELS, use.device):
                yield [opening, *self._thermostat()]
            elif re.search(_SOCKETS, use.device) and standby:
                yield [opening, standby.pop(), *self._quoted("standby and always-on load")]
            elif use.device in movable and (saved := self._desk.attempt(self._tools.savings, measure=use.device)):
                yield [
                    opening,
                    f"{wording.savings(saved)} That is the same energy at a lower cost.",
                    *self._quoted(subject),
                ]
            else:
                yield [opening, *self._quoted(subject)]
        if standby:
            yield [*standby, *self._quoted("standby and always-on load")]
        if not any(re.search(HVAC_CHANNELS, each.device) for each in history.devices):
            yield ["Heating and cooling.", *self._thermostat()]
        yield from filter(None, map(self._quoted, _GENERAL))

    def _thermostat(self) -> Iterator[str]:
        if effect := self._desk.attempt(self._tools.thermostat_effect, day="tomorrow"):
            yield from wording.thermostat(effect, is_chosen=True).split("\n")[:3]
        yield from self._quoted("thermostat setpoint")

    def _quoted(self, query: str) -> list[str]:
        return list(map(wording.tip, self._desk.call(self._tools.search_tips, query=query, most=1).passages))
