"""The functions through which `react` looks at a home and sets it. They change a draft, never the house."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field, create_model

from cozy.base.errors import InputError, listing, suggest
from cozy.demand.contract import Request
from cozy.home.devices import EV, WATER
from cozy.home.plans import Plan, operate, plan_from_starts, problems
from cozy.llm.tools import Tool
from cozy.scenario.settings import ClockTime, Settings

_Time = Annotated[ClockTime, Field(json_schema_extra={"pattern": "^([01][0-9]|2[0-3]):[03]0$"})]


class _Thermostat(Settings):
    start: _Time
    end: _Time
    heating_c: float
    cooling_c: float


class Draft:
    """It starts as the ordinary day. A setting that breaks it is kept and reported, since the next may mend it."""

    def __init__(self, request: Request) -> None:
        self._request, self._home = request, request.home
        self._starts: dict[str, int] = {}
        self.plan: Plan = request.ordinary

    def tools(self) -> list[Tool]:
        device = Annotated[str, Field(json_schema_extra={"enum": list(self._home.movable)})]
        timer = create_model("Timer", __base__=Settings, device=(device, ...), start=(_Time, ...))
        return [
            *[Tool("schedule_device", "Set when a device starts.", timer, self._schedule)] * bool(self._home.movable),
            Tool("set_thermostat", "Set the setpoints for some hours.", _Thermostat, self._set_thermostat),
            Tool("list_devices", "Hours, deadlines and setpoints.", Settings, lambda _: self.devices()),
            Tool("get_prices", "Prices per kWh.", Settings, lambda _: self._spans(self._request.price_per_kwh)),
            Tool("get_weather", "The forecast.", Settings, lambda _: self._weather()),
            Tool("get_household", "What the residents wish.", Settings, lambda _: "\n".join(self._members())),
        ]

    def devices(self) -> str:
        return "\n".join(self._devices())

    def lacking(self) -> str:
        """What is wrong with the plan, and which devices run in the event though nothing has been decided for them."""
        if wrong := problems(self._home, self._request.state, self.plan):
            return f"The plan cannot run: {'; '.join(wrong)}. Correct it."
        power_kw, window = self._power_kw(), self._request.window
        left = [name for name in self._home.movable if name not in self._starts]
        if running := [name for name in left if any(power_kw[name][index] for index in window)]:
            return f"Still running in the event: {listing(running)}. Call schedule_device for each."
        return ""

    def _schedule(self, given: Any) -> str:
        if given.device not in self._home.movable:
            raise InputError(f"there is no device '{given.device}'. {suggest(given.device, self._home.movable)}")
        self._starts[given.device] = self._round(given.start)
        timed = plan_from_starts(self._home, self._request.state, self._starts)
        self.plan = replace(timed, heating_c=self.plan.heating_c, cooling_c=self.plan.cooling_c)
        return f"The {given.device} runs {self._running(given.device)}. {self._next()}"

    def _set_thermostat(self, given: _Thermostat) -> str:
        home, rounds = self._home, range(self._round(given.start), self._round(given.end) or self._home.rounds)
        if not rounds:
            raise InputError(f"the end must come after the start, in a day that begins at {home.day_starts}.")

        def changed(setpoints_c: Sequence[float], to_c: float) -> tuple[float, ...]:
            return tuple(to_c if index in rounds else each for index, each in enumerate(setpoints_c))

        heating_c = changed(self.plan.heating_c, given.heating_c)
        self.plan = replace(self.plan, heating_c=heating_c, cooling_c=changed(self.plan.cooling_c, given.cooling_c))
        return f"Set. {self._next()}"

    def _next(self) -> str:
        return self.lacking() or "The plan is valid. If you are done, explain it in one sentence."

    def _round(self, clock_time: str) -> int:
        if clock_time[-2:] not in ("00", "30"):
            raise InputError(f"{clock_time} is not on the hour or half hour.")
        return self._home.round_of(clock_time)

    def _devices(self) -> Iterator[str]:
        home = self._home
        for chore in home.chores:
            after = f", after the {chore.after}" if chore.after else ""
            rule = f"must run within {home.span(chore.window)}{after}"
            yield f"{chore.name}: {chore.power_kw:g} kW, runs {self._running(chore.name)}; {rule}."
        if tank := home.tank:
            rule = f"must be hot by {home.clock_time(tank.ready_by)}"
            yield f"{WATER}: {tank.power_kw:g} kW, runs {self._running(WATER)}; {rule}."
        if car := home.car:
            rule = f"must charge within {home.span(car.plugged_in)}"
            yield f"{EV}: {car.power_kw:g} kW, runs {self._running(EV)}; {rule}."
        yield f"Together they may draw {home.limit_kw:g} kW."
        yield f"Heating °C: {self._spans(self.plan.heating_c)}. Cooling °C: {self._spans(self.plan.cooling_c)}."

    def _weather(self) -> str:
        outdoor_c, window = self._request.outdoor_c, self._request.window
        event_c = fmean(outdoor_c[index] for index in window)
        return f"Outdoors {min(outdoor_c):.0f} to {max(outdoor_c):.0f} °C, and {event_c:.0f} °C in the event."

    def _members(self) -> Iterator[str]:
        for member in self._request.members:
            facts = [f'says "{member.says}"'] if member.says else []
            if member.comfort_c:
                facts.append("likes cooling at {:g} to {:g} °C".format(*member.comfort_c))
            if member.routines:
                facts.append(f"does not want moved: {listing(member.routines)}")
            if member.at_home:
                is_home = any(member.at_home[index] for index in self._request.window)
                facts.append(f"is {'at home' if is_home else 'out'} in the event")
            yield f"{member.name}: {'; '.join(facts) or 'has told nothing'}."
        for outcome in self._request.past[-3:]:
            minded = "".join(f"; {member} minded {about}" for member, about in outcome.objections)
            yield f"The plan of {outcome.event.start:%m-%d}: {outcome.status.replace('_', ' ')}{minded}."

    def _power_kw(self) -> dict[str, Sequence[float]]:
        return dict(operate(self._home, self._request.state, self.plan).power_kw)

    def _running(self, device: str) -> str:
        return self._home.times_above(self._power_kw()[device], 0)

    def _spans(self, values: Sequence[float]) -> str:
        return ", ".join(f"{span} {value:.3g}" for value, span in self._home.stretches(values))
