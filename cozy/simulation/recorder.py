"""The master's books: what it writes down each round, and the result that it makes of them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from math import isnan, nan
from time import perf_counter
from types import MappingProxyType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cozy.building.protocol import COOLS, HEATS, Building, Inputs, Reading
from cozy.conditions.pmv import clothing_clo, zone_pmv
from cozy.control.contract import Band, Command, Decision
from cozy.control.loader import Strategy
from cozy.occupants.crowd import Feelings
from cozy.scenario import Scenario
from cozy.scoring.comfort import extra_losses
from cozy.scoring.manifest import cut_short
from cozy.scoring.record import ABSENT, Logged, Record
from cozy.scoring.result import Result
from cozy.simulation.diagnostics import ASSUMED_OUTDOOR_C, after_the_run, before_the_run
from cozy.simulation.provenance import manifest_of
from cozy.simulation.world import World

_OBSERVED_END_USES = ("cooling", "heating", "fan")
_ROUNDS_AT_ONCE = 256


class Recorder:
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
            world.clock,
            crowd.ids,
            zones,
            building.meters,
            crowd.zone_of,
            building.floor_area_m2,
            world.rates,
            building.devices,
            crowd.names,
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

        self.notes = tuple(before_the_run(world, building))
        self._columns = [self._record.columns_of(end_use) for end_use in _OBSERVED_END_USES]
        self._manifest = manifest_of(asked, world, strategy)

    @property
    def record(self) -> Record:
        """With every finished round in it."""
        self.post()
        return self._record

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
            self._outdoor_mean_c[day] = ASSUMED_OUTDOOR_C if isnan(mean_c) else mean_c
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
        by_channel = dict(zip(Reading._fields, zip(*readings)))

        def read(channel: str) -> NDArray[np.float64]:
            return np.array(by_channel[channel])

        for name in ("air_c", "operative_c", "humidity_pct", "co2_ppm", "outdoor_c"):
            getattr(record, name)[rows] = read(name)[:-1]
        record.mean_air_c[rows], record.energy_j[rows] = read("mean_air_c")[1:], read("energy_j")[1:]
        record.other_electricity_j[rows] = other_j = read("other_electricity_j")[1:].sum(axis=1)
        record.lighting_j[rows] = np.where(np.isnan(other_j), nan, np.nan_to_num(read("lighting_j")[1:]))  # 0 if unlit.

        zone_of = record.zone_of[rows]
        row, person = np.nonzero(zone_of != ABSENT)
        np.add.at(record.head_count[rows], (row, zone_of[row, person]), 1)
        record.mean_head_count[rows] = [inputs.head_counts for inputs in rounds]
        for index, inputs in enumerate(rounds, start=rows.start):
            if inputs.lighting:
                record.lighting[index] = inputs.lighting
            if inputs.power_w:
                record.power_w[index] = inputs.power_w
        bands = np.array([side for inputs in rounds for band in inputs.bands for side in band or (nan, nan)])
        heating_c, cooling_c = bands.reshape(len(rounds), -1, 2).transpose(2, 0, 1)
        record.released[rows] = released = np.isnan(heating_c)
        record.heating_c[rows], record.cooling_c[rows] = heating_c, cooling_c
        if released.any():
            kind = read("control_type")[1:]
            np.copyto(record.heating_c[rows], read("heating_setpoint_c")[1:], where=released & np.isin(kind, HEATS))
            np.copyto(record.cooling_c[rows], read("cooling_setpoint_c")[1:], where=released & np.isin(kind, COOLS))

        if self._scenario.energy.counted == "active":
            for index, slot in enumerate(self._world.slots[rows], start=rows.start):
                in_season = {"heating": slot.heats, "cooling": slot.cools}
                record.energy_j[index] *= [slot.active and in_season.get(each.end_use, True) for each in record.meters]
                record.lighting_j[index] *= slot.active
                record.other_electricity_j[index] *= slot.active

    def history(self) -> Iterator[list[Inputs]]:
        """All that has gone into the building so far, a day at a time."""
        self.post()
        record = self._record.between(0, self._posted)
        for day in record.days.values():
            sides = (record.heating_c[day].tolist(), record.cooling_c[day].tolist(), record.released[day].tolist())
            bands = (
                [None if released else Band(heating_c, cooling_c) for heating_c, cooling_c, released in zip(*row)]
                for row in zip(*sides)
            )
            others = (channel[day].tolist() for channel in (record.mean_head_count, record.lighting, record.power_w))
            yield list(map(Inputs, bands, *others))

    def copy(self, building: Building) -> Self:
        """Recorder that go on from here, for another building."""
        self.post()
        twin = copy(self)
        twin._building, twin._record, twin._losses = building, self._record.copy(), self._losses.copy()
        twin._inputs, twin._readings, twin._outdoor_mean_c = [], list(self._readings), self._outdoor_mean_c.copy()
        return twin

    def result(self, adjustments: Counter[str], first_round: int = 0) -> Result:
        self.post()
        record = self._record.between(first_round, self._posted)
        record.adjustments = adjustments
        if self._scenario.score_pmv:
            clo = np.array([clothing_clo(self.outdoor_mean_c(index)) for index in range(first_round, self._posted)])
            record.pmv = zone_pmv(record.air_c, record.operative_c, record.humidity_pct, clo[:, None])
        notes = (*self.notes, *after_the_run(self._label, record, self._world.blueprint.description, self._building))
        facts = self._manifest if record.rounds == record.clock.rounds else cut_short(self._manifest, record.span)
        timing = {"total_s": perf_counter() - self._started, "engine_s": self._building.engine_s}
        return Result(self._label, self._scenario, notes, facts, timing, record)
