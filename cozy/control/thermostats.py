"""Thermostats, lights and actuators: commands go in, and values within the safety limits come out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

from cozy.base.points import Point
from cozy.control.contract import RELEASE, Band, Command, Decision, ZoneObservation
from cozy.control.policy import BandRule, SetPointRule, Thermostat
from cozy.control.safety import enforce_lighting, enforce_range
from cozy.control.timetable import Slot
from cozy.scenario import Scenario


class Setpoints(NamedTuple):
    """One round's, by zone. A band of None releases its zone; lighting of None leaves all lights to their schedules."""

    bands: list[Band | None]
    lighting: list[float] | None


class Thermostats:
    def __init__(
        self, scenario: Scenario, controlled: Sequence[bool], rule: SetPointRule | None, actuators: Sequence[Point] = ()
    ) -> None:
        self._scenario, self._envelope, self._actuators = scenario, scenario.envelope, actuators
        self._empty_lighting = enforce_lighting(scenario.envelope, scenario.control.empty_lighting, 1.0)[0]
        band_rule = BandRule(scenario, rule)
        self.by_zone = [Thermostat(band_rule) if each else None for each in controlled]
        self.lighting = self._undimmed = [1.0] * len(controlled)
        self._other_adjustments: Counter[str] = Counter()
        self._lighting_fired: dict[int, list[str]] = {}
        self._settled: tuple[Slot, Setpoints] | None = None

    @property
    def bands(self) -> list[Band | None]:
        """Those in force."""
        return [(each.applied or each.remembered) if each else None for each in self.by_zone]

    @property
    def adjustments(self) -> Counter[str]:
        return sum((each.adjustments for each in self.by_zone if each), self._other_adjustments.copy())

    def fired(self, zone: int) -> list[str]:
        """The rules that adjusted a zone's latest command."""
        thermostat = self.by_zone[zone]
        return [*(thermostat.fired if thermostat else ()), *self._lighting_fired.get(zone, ())]

    def set(
        self,
        slot: Slot,
        commands: Sequence[Command | None],
        zones: Sequence[ZoneObservation],
        decisions: Sequence[tuple[int, Decision]] = (),
    ) -> Setpoints:
        self._settled = None
        bands = [
            each.apply(slot, command, zone) if each else None
            for each, command, zone in zip(self.by_zone, commands, zones)
        ]
        if not decisions and self._empty_lighting == 1:
            self.lighting = self._undimmed
            return Setpoints(bands, None)
        idle = [not zone.people and command is not RELEASE for zone, command in zip(zones, commands)]
        return Setpoints(bands, self._light(slot, idle, decisions))

    def limit_actuators(self, wanted: Mapping[str, float | None]) -> list[float]:
        """Each actuator's value for one round, which is NaN where the model keeps its own."""
        values = []
        for point in self._actuators:
            value, fired = enforce_range(point.limits, wanted.get(point.name))
            values.append(value)
            if fired:
                self._other_adjustments.update(fired)
        return values

    def rest(self, slot: Slot) -> Setpoints:
        """A round with nobody present and no command."""
        if self._settled and self._settled[0] is slot:
            return self._settled[1]
        before = [each.applied if each else None for each in self.by_zone]
        bands = [each.apply(slot) if each else None for each in self.by_zone]
        settings = Setpoints(bands, self._light(slot, [True] * len(bands), ()))
        self._settled = (slot, settings) if bands == before else None
        return settings

    def use_rule(self, rule: SetPointRule | None) -> None:
        """Move the bands by another rule from now on."""
        band_rule = BandRule(self._scenario, rule)
        for each in filter(None, self.by_zone):
            each.use(band_rule)

    def copy(self) -> Self:
        twin = copy(self)
        twin.by_zone = [each.copy() if each else None for each in self.by_zone]
        twin._other_adjustments = self._other_adjustments.copy()
        return twin

    def _light(self, slot: Slot, idle: Sequence[bool], decisions: Sequence[tuple[int, Decision]]) -> list[float] | None:
        dimmed = self._empty_lighting if slot.active else 1.0
        levels = [dimmed if thermostat and empty else 1.0 for thermostat, empty in zip(self.by_zone, idle)]
        self._lighting_fired = {}
        for zone, decision in decisions:
            if decision.lighting is not None:
                levels[zone], fired = enforce_lighting(self._envelope, decision.lighting, self.lighting[zone])
                self._lighting_fired[zone] = fired
                self._other_adjustments.update(fired)
        self.lighting = levels
        return None if levels == self._undimmed else levels
