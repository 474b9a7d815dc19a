"""The band rule and the empty-zone policy, which every strategy shares."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from math import isnan, nan
from typing import Self

from cozy.control.contract import RELEASE, Band, Command, ZoneObservation
from cozy.control.safety import enforce, widest
from cozy.control.timetable import Slot
from cozy.scenario import Scenario

SetPointRule = Callable[[float, float], float]

_EMPTY = ZoneObservation(0.0, None, None, Band(nan, nan), people=(), votes={})


def generate_set_point(setpoint: float, atc: float) -> float:
    """The setpoint in °C after 30 minutes of the verdict `atc`: 0.5 K lower for each point too warm."""
    return setpoint - 0.5 * atc


def clipped_settings(scenario: Scenario) -> list[str]:
    """Notes on the bands that the scenario asks for and its own envelope does not allow."""
    control, notes = scenario.control, []
    asked = {
        "centre_c and width_k": Band.around(control.centre_c, control.width_k),
        "setback_c": Band(*control.setback_c),
    }
    for keys, band in asked.items():
        allowed, fired = enforce(scenario.envelope, band, None, 0)
        if fired and control.model_fields_set & set(keys.split()):
            notes.append(
                f"The band of control.{keys}, {band.heating_c:g} to {band.cooling_c:g} °C, is outside the envelope and "
                f"becomes {allowed.heating_c:g} to {allowed.cooling_c:g} °C. Change [envelope] too if you mean it."
            )
    if control.empty_lighting < (floor := scenario.envelope.min_lighting):
        notes.append(f"control.empty_lighting is below the envelope's min_lighting, and becomes {floor:g}.")
    return notes


class BandRule:
    """How one round's command turns a zone's two bands into the next two. All of a run's zones share one."""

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
        """The remembered and the applied band, and the rules that fired through the command's fault."""
        if not slot.active:
            wanted, counts = widest(self._envelope), False
        elif isinstance(command, Band):
            wanted, counts = command, True
            remembered = enforce(self._envelope, command, remembered, 1e9)[0]
        else:
            # A band that is still ramping up from setback is slowed by policy, not by the strategy's fault.
            counts = command is not None and occupied and applied == remembered
            if command is not None and (command or self._set_point_rule or self.reads_air):
                remembered = self._moved(remembered, command, air_c)
            wanted = self._by_policy(remembered, slot, occupied, heard=command is not None or has_votes)

        if not (slot.heats and slot.cools):
            off = widest(self._envelope)
            wanted = Band((wanted if slot.heats else off).heating_c, (wanted if slot.cools else off).cooling_c)
        if wanted == applied:
            return remembered, wanted, ()
        allowed, fired = enforce(self._envelope, wanted, applied, self._hours)
        return remembered, allowed, tuple(fired) if counts else ()

    def _by_policy(self, band: Band, slot: Slot, occupied: bool, heard: bool) -> Band:
        control = self._control
        if heard or control.without_votes == "hold":
            if occupied:
                return band
            if slot.ready:
                return Band(band.heating_c - control.standby_k, band.cooling_c + control.standby_k)
        return Band(*control.setback_c)

    def _moved(self, band: Band, verdict: float, air_c: float) -> Band:
        """The remembered band after a verdict. It stops at the envelope's limits and keeps its width."""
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
