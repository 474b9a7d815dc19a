"""Reading a lane: the building now, a finished round, and running totals."""

import numpy as np

from cozy.conditions.pmv import clothing_clo, zone_pmv
from cozy.console.lane import Lane
from cozy.console.overrides import held_now
from cozy.console.views import (
    Control,
    Loser,
    Metrics,
    PersonNow,
    Sample,
    Savings,
    Setpoints,
    Voted,
    ZoneNow,
    ZoneSample,
    known,
)
from cozy.scoring.comfort import DISSATISFIED, Floats, is_regular, worst_tenth_pct
from cozy.scoring.energy import J_PER_KWH
from cozy.scoring.record import ABSENT

_MOST_LOSERS = 8


class Tally:
    """Totals that cost the same on the last day as on the first."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self.hvac_kwh = 0.0 if lane.record.meters else None
        self._present, self._cold, self._warm = np.zeros((3, len(lane.record.people)))

    def add_last_round(self) -> None:
        record, index = self._lane.record, self._lane.rounds - 1
        if self.hvac_kwh is not None:
            self.hvac_kwh += float(record.energy_j[index].sum()) / J_PER_KWH
        self._present += record.zone_of[index] != ABSENT
        self._cold += record.sensation[index] <= -DISSATISFIED
        self._warm += record.sensation[index] >= DISSATISFIED

    @property
    def dissatisfied_pct(self) -> float | None:
        present = self._present.sum()
        return float(100 * (self._cold.sum() + self._warm.sum()) / present) if present else None

    @property
    def worst_tenth_pct(self) -> float | None:
        regular = is_regular(self._hours)
        return worst_tenth_pct(self._present[regular], (self._cold + self._warm)[regular]) if regular.any() else None

    def losers(self) -> list[Loser]:
        """The worst off first, among the people whom the scores by person count."""
        cold, warm = (100 * count / np.maximum(self._present, 1) for count in (self._cold, self._warm))
        ids, names, hours = self._lane.record.people, self._lane.record.names, self._hours
        order = np.lexsort((-hours, -(cold + warm)))
        is_losing = is_regular(hours) & (cold + warm > 0)
        return [
            Loser(
                person=ids[who],
                name=names.get(ids[who]),
                dissatisfied_pct=float(cold[who] + warm[who]),
                too_cold_pct=float(cold[who]),
                too_warm_pct=float(warm[who]),
                hours=float(hours[who]),
            )
            for who in order[is_losing[order]][:_MOST_LOSERS]
        ]

    @property
    def _hours(self) -> Floats:
        return self._present * self._lane.record.clock.round_hours


def savings(ours: Tally, shadow: Tally | None) -> Savings:
    used, usual = ours.hvac_kwh, shadow.hvac_kwh if shadow else None
    saved = None if used is None or usual is None else usual - used
    return Savings(
        hvac_kwh=used,
        baseline_hvac_kwh=usual,
        saving_kwh=saved,
        saving_pct=100 * saved / usual if saved is not None and usual else None,
        dissatisfied_pct=ours.dissatisfied_pct,
        baseline_dissatisfied_pct=shadow.dissatisfied_pct if shadow else None,
        worst_tenth_dissatisfied_pct=ours.worst_tenth_pct,
        baseline_worst_tenth_dissatisfied_pct=shadow.worst_tenth_pct if shadow else None,
    )


def pmv_now(lane: Lane) -> list[float]:
    simulation = lane.simulation
    clo = clothing_clo(simulation.recorder.outdoor_mean_c(min(lane.rounds, lane.world.clock.rounds - 1)))
    air_c, operative_c, humidity_pct = (
        np.array(simulation.building.reading[quantity]) for quantity in ("air_c", "operative_c", "humidity_pct")
    )
    return list(zone_pmv(air_c, operative_c, humidity_pct, clo).tolist())


def power_kw(lane: Lane) -> tuple[float | None, dict[str, float]]:
    """In the last round: that of HVAC, and that of each end use that is metered."""
    if not lane.rounds:
        return None, {}
    record, index = lane.record, lane.rounds - 1
    per_kw, used_j = J_PER_KWH * record.clock.round_hours, record.energy_j[index].tolist()
    by_use = dict.fromkeys((meter.end_use for meter in record.meters), 0.0)
    for meter, joules in zip(record.meters, used_j):
        by_use[meter.end_use] += joules
    by_use |= {"lighting": record.lighting_j[index], "other_electricity": record.other_electricity_j[index]}
    metered = {use: float(joules) / per_kw for use, joules in by_use.items() if joules == joules}
    return sum(used_j) / per_kw if record.meters else None, metered


def last_sample(lane: Lane, pmv: list[float], baseline_kw: float | None, saving_kwh: float | None) -> Sample:
    """`pmv` is that at the round's start."""
    record, index = lane.record, lane.rounds - 1
    air_c, people = record.air_c[index].tolist(), record.head_count[index].tolist()
    rows = (
        record.mean_air_c[index],
        record.heating_c[index],
        record.cooling_c[index],
        pmv,
        record.at_start("co2_ppm")[index],
    )
    zones = dict(zip(lane.zones, map(ZoneSample, air_c, *(map(known, row) for row in rows), people)))
    time, clock_time, outdoor_c = (
        record.clock.time(index),
        record.clock.clock_time(index),
        known(record.outdoor_c[index]),
    )
    return Sample(lane.rounds, time, clock_time, outdoor_c, *power_kw(lane), baseline_kw, saving_kwh, zones)


def metrics(lane: Lane, pmv: list[float], tally: Tally, saved: Savings) -> Metrics:
    reading, record, last = lane.simulation.building.reading, lane.record, max(lane.rounds - 1, 0)
    people, thermostats, zones = _people(lane), lane.thermostats, {}
    counts = dict.fromkeys(lane.zones, 0)
    for each in people:
        counts[each.zone] += 1
    for index, name in enumerate(lane.zones):
        target = lane.holds[name].target if name in lane.holds else None
        control: Control = "override" if target else "schedule" if name in lane.holds else "strategy"
        zones[name] = ZoneNow(
            reading["air_c"][index],
            known(reading["operative_c"][index]),
            known(reading["humidity_pct"][index]),
            known(reading["co2_ppm"][index]),
            known(pmv[index]),
            known(record.heating_c[last, index]),
            known(record.cooling_c[last, index]),
            control if name in thermostats else None,
            Setpoints(*target) if target else None,
            counts[name],
        )
    return Metrics(
        lane.time,
        lane.clock_time,
        known(reading.outdoor_c),
        *power_kw(lane),
        zones,
        people,
        saved,
        tally.losers(),
        held_now(lane),
        real_votes(lane),
    )


def real_votes(lane: Lane) -> list[Voted]:
    """Those of the coming round, then those of the round after it."""
    clock, names = lane.world.clock, lane.record.names
    return [
        Voted(person, vote, clock.time(index), clock.clock_time(index), names.get(person))
        for index, votes in enumerate((lane.real_votes, lane.next_votes), start=lane.rounds)
        for person, vote in votes.items()
    ]


def _people(lane: Lane) -> list[PersonNow]:
    if not lane.is_running:
        return []
    names = lane.record.names
    return [
        PersonNow(
            person,
            zone_name,
            zone.votes.get(person),
            person in lane.real_votes,
            lane.next_votes.get(person),
            names.get(person),
        )
        for zone_name, zone in zip(lane.zones, lane.simulation.state.zones)
        for person in zone.people
    ]
