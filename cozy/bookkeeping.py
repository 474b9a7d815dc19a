"""The master's books: what it writes down each round, and the result that it makes of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isnan, nan
from time import perf_counter
from types import MappingProxyType
from typing import Any

import numpy as np

from cozy.building.protocol import COOLS, HEATS, Building, Inputs, Reading
from cozy.conditions.pmv import clothing_clo, zone_pmv
from cozy.control.contract import Command, Decision
from cozy.control.loader import Strategy
from cozy.errors import listing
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
_ROUNDS_AT_ONCE = 256
_WORRYING_UNMET_SHARE = 0.25
_ASSUMED_OUTDOOR_C = 15.0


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
        self._posted = 0
        self._inputs: list[Inputs] = []  # Of the rounds that wait to be posted.
        self._readings = [building.reading]  # Before the first of those, and after each.
        weather = description.weather
        self._outdoor_mean_c: dict[int, float] = (
            dict(enumerate(weather.running_mean_c(world.clock).tolist())) if weather else {}
        )
        self._losses = dict.fromkeys(crowd.ids, 0.0)
        self.reported_loss = MappingProxyType(self._losses.copy())

        self.notes = (*world.notes, *building.notes, *_energy_notes(scenario, building))
        if not weather and isnan(building.reading.outdoor_c):
            self.notes += (f"The FMU reports no outdoor temperature, so people dress for {_ASSUMED_OUTDOOR_C:g} °C.",)
        self._columns = [self._record.columns_of(end_use) for end_use in _OBSERVED_END_USES]
        self._manifest = manifest_of(asked, world, strategy)

    def last_energy_j(self, reading: Reading) -> list[float | None]:
        """Cooling, heating and fan energy in the round that just ended."""
        return [
            None if columns is None else sum(map(reading.energy_j.__getitem__, columns), 0.0)
            for columns in self._columns
        ]

    def outdoor_mean_c(self, index: int) -> float:
        """Over the seven days before a round's: from the weather, or else from what the building has reported."""
        day, per_day = index // self._record.clock.rounds_per_day, self._record.clock.rounds_per_day
        if day not in self._outdoor_mean_c:
            self.post()
            seen = self._record.outdoor_c[max(day - 7, 0) * per_day : day * per_day]
            mean_c = float(seen.mean()) if len(seen) else self._building.reading.outdoor_c
            self._outdoor_mean_c[day] = _ASSUMED_OUTDOOR_C if isnan(mean_c) else mean_c
        return self._outdoor_mean_c[day]

    def weigh(
        self, index: int, commands: Sequence[Command | None], votes: Sequence[Mapping[str, int]], felt: Feelings | None
    ) -> None:
        """Book what people felt in a round, and what was decided for them. Commands and votes are by zone."""
        record, losses = self._record, self._losses
        for zone, (command, cast) in enumerate(zip(commands, votes)):
            verdict = 0.0
            if isinstance(command, float):
                record.verdict[index, zone] = verdict = command
            elif command is not None:
                record.gave_bands = True
            if len(cast) > 1:  # Someone alone has no extra loss.
                for person, extra in zip(cast, extra_losses(list(cast.values()), verdict, record.clock.weight)):
                    losses[person] += extra
        if felt:
            record.sensation[index][felt.who], record.vote[index][felt.who] = felt.sensation, felt.vote
            self.reported_loss = MappingProxyType(losses.copy())

    def write(self, rounds: Sequence[Inputs], readings: Sequence[Reading]) -> None:
        """Book what went into the building in some finished rounds, and what came out."""
        self._inputs += rounds
        self._readings += readings
        if len(self._inputs) >= _ROUNDS_AT_ONCE:
            self.post()

    def log(self, index: int, zone: int, decision: Decision, fired: Sequence[str]) -> None:
        """Keep a decision, and the rules of the envelope that adjusted it."""
        command = decision.command
        heating_c, cooling_c = command if isinstance(command, tuple) else (nan, nan)
        self._record.decisions.append(Logged(index, zone, heating_c, cooling_c, *decision[1:], ", ".join(fired)))

    def post(self) -> None:
        """Move the waiting rounds into the record's arrays, which is much cheaper for many at once."""
        if not self._inputs:
            return
        record, rounds, readings = self._record, self._inputs, self._readings
        rows = slice(self._posted, self._posted + len(rounds))
        self._inputs, self._readings, self._posted = [], readings[-1:], rows.stop
        read: Any = Reading._make(map(np.array, zip(*readings)))
        for name in ("air_c", "operative_c", "humidity_pct", "co2_ppm", "outdoor_c"):
            getattr(record, name)[rows] = getattr(read, name)[:-1]
        record.mean_air_c[rows], record.energy_j[rows] = read.mean_air_c[1:], read.energy_j[1:]
        record.other_electricity_j[rows] = other_j = read.other_electricity_j[1:].sum(axis=1)
        record.lighting_j[rows] = np.nan_to_num(read.lighting_j[1:]) + 0 * other_j  # No meter there means no lights.

        record.head_count[rows] = [inputs.head_counts for inputs in rounds]
        for index, inputs in enumerate(rounds, start=rows.start):
            if inputs.lighting:
                record.lighting[index] = inputs.lighting
        bands = np.array([side for inputs in rounds for band in inputs.bands for side in band or (nan, nan)])
        heating_c, cooling_c = bands.reshape(len(rounds), -1, 2).transpose(2, 0, 1)
        record.released[rows] = released = np.isnan(heating_c)
        kind = read.control_type[1:]
        record.heating_c[rows] = np.where(released & np.isin(kind, HEATS), read.heating_setpoint_c[1:], heating_c)
        record.cooling_c[rows] = np.where(released & np.isin(kind, COOLS), read.cooling_setpoint_c[1:], cooling_c)

        if self._scenario.energy.counted == "active":
            for index, slot in enumerate(self._world.slots[rows], start=rows.start):
                in_season = {"heating": slot.heats, "cooling": slot.cools}
                record.energy_j[index] *= [slot.active and in_season.get(each.end_use, True) for each in record.meters]
                record.lighting_j[index] *= slot.active
                record.other_electricity_j[index] *= slot.active

    def result(self, adjustments: Counter[str]) -> Result:
        self.post()
        record = self._record.first(self._posted)
        record.adjustments = adjustments
        if self._scenario.score_pmv:
            clo = np.array([clothing_clo(self.outdoor_mean_c(index)) for index in range(record.rounds)])
            record.pmv = zone_pmv(record.air_c, record.operative_c, record.humidity_pct, clo[:, None])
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
        dimmed = record.lighting.min(axis=0, initial=1) < 1
        if deaf := [zone.name for zone, asked in zip(description.zones, dimmed) if asked and not zone.dimmable]:
            notes += (
                f"Dimming had no effect in {listing(deaf, 5)}: cozy cannot dim an FMU's lights, "
                "or those that a model's own programs drive.",
            )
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
