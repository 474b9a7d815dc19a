"""The master's books: what it writes down each round, and the result that it makes of them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import isnan, nan
from time import perf_counter
from typing import NamedTuple

import numpy as np

from cozy.building.protocol import Building, Inputs, Reading
from cozy.control.contract import Command, Decision
from cozy.control.loader import Strategy
from cozy.occupants.crowd import Feelings
from cozy.provenance import manifest_of
from cozy.scenario import Scenario
from cozy.scoring.comfort import extra_losses, unmet_hours
from cozy.scoring.energy import unvalued_fuels
from cozy.scoring.manifest import cut_short
from cozy.scoring.record import Logged, Record
from cozy.scoring.result import Result
from cozy.world import World

_OBSERVED_END_USES = ("cooling", "heating", "fan")
_ENTRIES_AT_ONCE = 256
_WORRYING_UNMET_SHARE = 0.25
_ASSUMED_OUTDOOR_C = 15.0


class Entry(NamedTuple):
    """One round. The last three are empty where nobody was present and nothing was commanded."""

    before: Reading
    inputs: Inputs
    after: Reading
    commands: Sequence[Command | None] = ()  # By zone, like the votes.
    votes: Sequence[Mapping[str, int]] = ()
    feelings: Feelings | None = None


class Books:
    """The record of true sensations, which no strategy sees, and the losses over reported votes, which they do."""

    def __init__(
        self, asked: Scenario, strategy: Strategy | None, world: World, building: Building, started: float
    ) -> None:
        scenario = world.scenario
        self._scenario, self._world, self._building, self._started = scenario, world, building, started
        self._label = strategy.label if strategy else "manual"
        description, crowd = world.blueprint.description, world.crowd
        zones = [zone.name for zone in description.zones]
        self._record = Record(
            world.clock, crowd.ids, zones, building.meters, crowd.zone_of, building.floor_area_m2, world.rates
        )
        self._entries: list[Entry] = []
        self._posted = 0
        weather = description.weather
        self._outdoor_mean_c: dict[int, float] = (
            dict(enumerate(weather.running_mean_c(world.clock).tolist())) if weather else {}
        )
        self.reported_loss = dict.fromkeys(crowd.ids, 0.0)

        self.notes = (*world.notes, *building.notes, *_energy_notes(scenario, building))
        if not weather and isnan(building.reading.outdoor_c):
            self.notes += (f"The FMU reports no outdoor temperature, so people dress for {_ASSUMED_OUTDOOR_C:g} °C.",)
        self._columns = [self._record.columns_of(end_use) for end_use in _OBSERVED_END_USES]
        self._manifest = manifest_of(asked, world, strategy)

    def last_energy_j(self, reading: Reading) -> list[float | None]:
        """Cooling, heating and fan energy in the round that just ended."""
        return [
            None if columns is None else sum((reading.energy_j[each] for each in columns), 0.0)
            for columns in self._columns
        ]

    def outdoor_mean_c(self, index: int) -> float:
        """Over the seven days before a round's: from the weather, or else from what the building has reported."""
        day, per_day = index // self._record.clock.rounds_per_day, self._record.clock.rounds_per_day
        if day not in self._outdoor_mean_c:
            self._post()
            seen = self._record.outdoor_c[max(day - 7, 0) * per_day : day * per_day]
            mean_c = float(seen.mean()) if len(seen) else self._building.reading.outdoor_c
            self._outdoor_mean_c[day] = _ASSUMED_OUTDOOR_C if isnan(mean_c) else mean_c
        return self._outdoor_mean_c[day]

    def write(self, entry: Entry) -> None:
        """Book a finished round."""
        for command, cast in zip(entry.commands, entry.votes):
            if len(cast) > 1:  # Someone alone has no extra loss.
                verdict = command if isinstance(command, float) else 0.0
                for person, extra in zip(cast, extra_losses(list(cast.values()), verdict, self._record.clock.weight)):
                    self.reported_loss[person] += extra
        self._entries.append(entry)
        if len(self._entries) >= _ENTRIES_AT_ONCE:
            self._post()

    def log(self, index: int, zone: int, decision: Decision, fired: Sequence[str]) -> None:
        """Keep a decision, and the rules of the envelope that adjusted it."""
        command = decision.command
        heating_c, cooling_c = command if isinstance(command, tuple) else (nan, nan)
        self._record.decisions.append(Logged(index, zone, heating_c, cooling_c, *decision[1:], ", ".join(fired)))

    def _post(self) -> None:
        """Move the waiting entries into the record's arrays, which is much cheaper for many rounds at once."""
        record, entries, first = self._record, self._entries, self._posted
        rows = slice(first, first + len(entries))
        self._entries, self._posted = [], rows.stop
        if not entries:
            return
        before = Reading(*zip(*(entry.before for entry in entries)))  # type: ignore[arg-type]
        after = Reading(*zip(*(entry.after for entry in entries)))  # type: ignore[arg-type]
        record.air_c[rows], record.operative_c[rows] = before.air_c, before.operative_c
        record.humidity_pct[rows], record.outdoor_c[rows] = before.humidity_pct, before.outdoor_c
        record.mean_air_c[rows], record.energy_j[rows] = after.mean_air_c, after.energy_j
        record.head_count[rows] = [entry.inputs.head_counts for entry in entries]

        bands = np.array([side for entry in entries for band in entry.inputs.bands for side in band or (nan, nan)])
        heating_c, cooling_c = bands.reshape(len(entries), -1, 2).transpose(2, 0, 1)
        record.released[rows] = released = np.isnan(heating_c)
        record.heating_c[rows] = np.where(released, after.heating_c, heating_c)
        record.cooling_c[rows] = np.where(released, after.cooling_c, cooling_c)

        for index, entry in enumerate(entries, start=first):
            if feelings := entry.feelings:
                record.sensation[index][feelings.who] = feelings.sensation
                record.vote[index][feelings.who] = feelings.vote
            for zone, command in enumerate(entry.commands):
                if isinstance(command, float):
                    record.verdict[index, zone] = command
                elif command is not None:
                    record.gave_bands = True
            if self._scenario.energy.counted == "active":
                slot = self._world.slots[index]
                in_season = {"heating": slot.heats, "cooling": slot.cools}
                record.energy_j[index] *= [slot.active and in_season.get(each.end_use, True) for each in record.meters]

    def result(self, adjustments: Iterable[Counter[str]]) -> Result:
        self._post()
        record = self._record.first(self._posted)
        record.adjustments = sum(adjustments, Counter())
        description, notes = self._world.blueprint.description, self.notes
        controlled = [zone.controlled for zone in description.zones]
        if description.release_note and record.released[:, controlled].any():
            notes = (*notes, f"{self._label}: {description.release_note}")
        notes += tuple(f"EnergyPlus reported a severe error but went on: {text}" for text in self._building.complaints)
        occupied_hours = (record.head_count > 0).sum() * record.clock.round_hours
        if occupied_hours and (missed := unmet_hours(record) / occupied_hours) > _WORRYING_UNMET_SHARE:
            notes = (
                *notes,
                f"{self._label}: zones were over 1 K outside their band in {missed:.0%} of occupied hours, "
                "so the scores "
                "say as much about the plant as about the strategy. `cozy check -b` tests the building.",
            )
        notes += tuple(unvalued_fuels(record))
        if record.fallbacks > len(record.decisions) / 2:
            notes += (
                f"{self._label} fell back in {record.fallbacks:,} of {len(record.decisions):,} decisions, "
                "so these are mostly its fallback's scores.",
            )
        facts = self._manifest
        if record.rounds < record.clock.rounds:
            notes += (f"Only {record.rounds:,} of the period's {record.clock.rounds:,} rounds were simulated.",)
            facts = cut_short(facts, record.rounds)
        timing = {"total_s": perf_counter() - self._started, "engine_s": self._building.engine_s}
        return Result(self._label, self._scenario, notes, facts, timing, record)


def _energy_notes(scenario: Scenario, building: Building) -> list[str]:
    notes = []
    if not building.meters:
        notes.append("The building meters no purchased HVAC energy, so its energy scores are null.")
    elif not all(meter.fuel for meter in building.meters):
        counted = " and ".join(meter.end_use for meter in building.meters)
        notes.append(f"Energy is what the FMU's own variables give for {counted}, and nothing else.")
    if scenario.energy.counted == "active":
        notes.append("Energy is counted only in active rounds, and only for the season's side.")
    return notes
