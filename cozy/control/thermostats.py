"""From commands to setpoints: the opening hours, the band rule and the policy for empty zones.

Every strategy shares these rules. What comes out is within the safety limits. docs/strategies.md describes them.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from math import isnan, nan
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock, Times, minute_of, month_of, weekday_of
from cozy.base.points import Point
from cozy.control.contract import RELEASE, Band, Command, Decision, ZoneObservation
from cozy.control.safety import enforce, enforce_lighting, enforce_range, widest
from cozy.scenario import Scenario
from cozy.scenario.settings import WEEKDAYS, Control, minute_of_day

SetPointRule = Callable[[float, float], float]

_EMPTY = ZoneObservation(0.0, None, None, Band(nan, nan), people=(), votes={})


class Slot(NamedTuple):
    """What the calendar says about one round."""

    active: bool  # Outside active time the plant is off and nobody is counted.
    is_open: bool
    ready: bool  # Open, or recovering for the opening.
    heats: bool
    cools: bool


def timetable(control: Control, clock: Clock) -> list[Slot]:
    """The slot of every round, judged by the wall clock at its start. The building is closed on holidays."""
    wall = clock.to_wall(clock.times)
    month, minute = month_of(wall), minute_of(wall)
    open_days = [WEEKDAYS.index(name) for name in control.opening_days]
    opens, closes = map(minute_of_day, control.opening_hours)
    begins, ends = map(minute_of_day, control.active_hours)
    recovers = opens - control.recovery_hours * 60

    def opens_on(days: Times) -> NDArray[np.bool_]:
        return np.isin(weekday_of(days), open_days) & ~clock.is_holiday(days)

    active = np.isin(month, control.active_months) & (begins <= minute) & (minute < ends)
    before_closing = opens_on(wall) & (minute < closes)
    columns = (
        active,
        active & before_closing & (opens <= minute),
        (before_closing & (recovers <= minute))
        | (opens_on(wall + np.timedelta64(1, "D")) & (recovers + 1440 <= minute)),
        ~np.isin(month, control.cooling_only_months),
        ~np.isin(month, control.heating_only_months),
    )
    return [Slot(*flags) for flags in np.column_stack(columns).tolist()]


def generate_set_point(setpoint: float, atc: float) -> float:
    """Move a setpoint by 30 minutes of a verdict: 0.5 K down for each point too warm. It is Co-zyBench's rule.

    Parameters
    ----------
    setpoint
        The setpoint now, in °C.
    atc
        The group's verdict (its aggregated thermal comfort), from -3 (cold) to 3 (hot).

    Returns
    -------
    float
        The new setpoint, in °C.

    Examples
    --------
    >>> import cozy
    >>> cozy.generate_set_point(23.0, 2)
    22.0
    """
    return setpoint - 0.5 * atc


def clipped_settings(scenario: Scenario) -> list[str]:
    """Notes on the bands that the scenario asks for and its own safety limits do not allow."""
    control, notes = scenario.control, []
    asked = {
        "centre_c and width_k": Band.around(control.centre_c, control.width_k),
        "setback_c": Band(*control.setback_c),
    }
    for keys, band in asked.items():
        allowed, fired = enforce(scenario.envelope, band, None, 0)
        if fired and control.model_fields_set & set(keys.split()):
            notes.append(
                f"The band of control.{keys}, {band.heating_c:g} to {band.cooling_c:g} °C, is outside the safety "
                f"limits and becomes {allowed.heating_c:g} to {allowed.cooling_c:g} °C. "
                "Change [envelope] too if you mean it."
            )
    floor = scenario.envelope.min_lighting
    if control.empty_lighting < floor:
        notes.append(f"control.empty_lighting is below envelope.min_lighting, and becomes {floor:g}.")
    return notes


class BandRule:
    """Works out a zone's next remembered and applied bands from a command. All of a run's zones share one."""

    def __init__(self, scenario: Scenario, set_point_rule: SetPointRule | None = None) -> None:
        self._control, self._envelope = scenario.control, scenario.envelope
        self._hours = scenario.round_minutes / 60
        self._set_point_rule = set_point_rule
        self.first = self._limited(Band.around(self._control.centre_c, self._control.width_k))
        self.reads_air = self._control.rule == "offset"
        # A year has few distinct cases. A user's own rule may keep state, so it is asked each time.
        self.next = lru_cache(maxsize=0 if set_point_rule else 8192)(self._next)

    def within_limits(self, own: Band) -> Band:
        """The nearest allowed band to a building's own, whose missing side is NaN."""
        off = widest(self._envelope)
        return self._limited(Band(*(other if isnan(side) else side for side, other in zip(own, off))))

    def _next(
        self,
        remembered: Band,
        applied: Band | None,
        slot: Slot,
        command: float | Band | None,
        occupied: bool,
        has_votes: bool,
        air_c: float,
    ) -> tuple[Band, Band, Sequence[str]]:
        """The remembered and the applied band, and the safety limits that the command broke."""
        if not slot.active:
            wanted, is_counted = widest(self._envelope), False
        elif isinstance(command, Band):
            wanted, is_counted = command, True
            remembered = enforce(self._envelope, command, remembered, 1e9)[0]
        else:
            # While a band ramps back from setback, the rate limit is not counted against the strategy.
            is_counted = command is not None and occupied and applied == remembered
            if command is not None and (command or self._set_point_rule or self.reads_air):
                remembered = self._moved(remembered, command, air_c)
            wanted = self._by_policy(remembered, slot, occupied, has_feedback=command is not None or has_votes)

        if not (slot.heats and slot.cools):
            off = widest(self._envelope)
            wanted = Band((wanted if slot.heats else off).heating_c, (wanted if slot.cools else off).cooling_c)
        if wanted == applied:
            return remembered, wanted, ()
        allowed, fired = enforce(self._envelope, wanted, applied, self._hours)
        return remembered, allowed, tuple(fired) if is_counted else ()

    def _by_policy(self, band: Band, slot: Slot, occupied: bool, has_feedback: bool) -> Band:
        """The remembered band, or else standby or setback. Feedback means votes or a verdict."""
        control = self._control
        if has_feedback or control.without_votes == "hold":
            if occupied:
                return band
            if slot.ready:
                return Band(band.heating_c - control.standby_k, band.cooling_c + control.standby_k)
        return Band(*control.setback_c)

    def _moved(self, band: Band, verdict: float, air_c: float) -> Band:
        """The remembered band after a verdict. It stops at the safety limits and keeps its width."""
        if self._set_point_rule:
            centre_c = self._set_point_rule(band.centre_c, verdict)
        elif self.reads_air:
            centre_c = air_c - verdict
        else:
            centre_c = generate_set_point(band.centre_c, verdict * self._hours * 2)
        heating, cooling, half = self._envelope.heating_c, self._envelope.cooling_c, band.width_k / 2
        lowest, highest = max(heating[0] + half, cooling[0] - half), min(heating[1] + half, cooling[1] - half)
        return self._limited(Band.around(min(max(centre_c, lowest), highest), band.width_k))

    def _limited(self, band: Band) -> Band:
        return enforce(self._envelope, band, None, 0)[0]


class Thermostat:
    """One zone's band: the one that it remembers for its occupants, and the one now in force."""

    def __init__(self, rule: BandRule) -> None:
        self._rule = rule
        self.remembered = rule.first
        self.applied: Band | None = None
        self.adjustments: Counter[str] = Counter()
        self.fired: Sequence[str] = ()  # The rules that adjusted the latest command.

    def apply(self, slot: Slot, command: Command | None = None, zone: ZoneObservation = _EMPTY) -> Band | None:
        """This round's band, or None where the building's own schedule rules."""
        if command is RELEASE:
            self.fired = ()
            return None
        rule = self._rule
        self.remembered, self.applied, self.fired = rule.next(
            self.remembered,
            self.applied,
            slot,
            command,
            zone.people != (),
            len(zone.votes) > 0,
            zone.air_c if rule.reads_air else 0.0,
        )
        if self.fired:
            self.adjustments.update(self.fired)
        return self.applied

    def follow(self, own: Band) -> None:
        """Take note of a released zone's setpoints, so that control resumes from them."""
        self.applied = self._rule.within_limits(own)

    def forget(self) -> None:
        """Remember the scenario's first band again. The band in force stays, so that the rate limit still holds."""
        self.remembered = self._rule.first

    def use(self, rule: BandRule) -> None:
        self._rule = rule

    def copy(self) -> Self:
        twin = copy(self)
        twin.adjustments = self.adjustments.copy()
        return twin


class Setpoints(NamedTuple):
    """One round's, by zone. A band of None releases its zone; lighting of None leaves all lights to their schedules."""

    bands: list[Band | None]
    lighting: list[float] | None


class Thermostats:
    """A run's thermostats, lights and actuators: commands go in, and values within the safety limits come out."""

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
        """The band in force in each zone, or None if the zone is not controlled."""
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
        """The setpoints of a round, from each zone's command and the lighting of any decisions."""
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
        """The setpoints of a round with nobody present and no command. Once they stop changing, they are reused."""
        if self._settled and self._settled[0] == slot:
            return self._settled[1]
        before = [each.applied if each else None for each in self.by_zone]
        bands = [each.apply(slot) if each else None for each in self.by_zone]
        setpoints = Setpoints(bands, self._light(slot, [True] * len(bands), ()))
        self._settled = (slot, setpoints) if bands == before else None
        return setpoints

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
