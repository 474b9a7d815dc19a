"""A round's decisions, each beside what followed and what the `rule` strategy would have done."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from cozy.console.answers import sendable
from cozy.console.lane import Lane, Turn
from cozy.console.views import Decided, Setpoints, known
from cozy.control.contract import RELEASE, Band, Decision
from cozy.strategies.rule import STEP_K, climb

_MOST_LETTERS = 400


def decided(lane: Lane, turn: Turn, before: Mapping[str, Decision], pmv: list[float], label: str) -> Iterator[Decided]:
    """A command that is merely repeated, to an empty zone or by an override, is no news and is left out."""
    seen, record, index = turn.observation, lane.record, lane.rounds - 1
    simulation, thermostats = lane.simulation, lane.thermostats
    for place, name in enumerate(lane.zones):
        if (decision := turn.decisions.get(name)) is None:
            continue
        zone, hold, command = seen.zones[name], turn.holds.get(name), decision.command
        fired = simulation.thermostats.fired(place)
        is_news = hold.since == index or "rate" in fired if hold else zone.people or decision != before.get(name)
        if not (is_news or decision.fallback):
            continue

        rule_agreed = None
        if zone.people and not (hold or decision.fallback or command is RELEASE):
            was, step_k = turn.remembered[name], STEP_K * min(seen.round_minutes / 30, 1)
            theirs = climb(pmv[place], zone.air_c, was, seen.envelope, step_k)[0] or was
            rule_agreed = _way(was, theirs) == _way(was, thermostats[name].remembered)
        heating_c, cooling_c = known(record.heating_c[index, place]), known(record.cooling_c[index, place])
        expected_c = zone.air_c if heating_c is None else max(zone.air_c, heating_c)
        yield Decided(
            lane.rounds,
            seen.time,
            seen.clock_time,
            name,
            hold.origin if hold else label,
            sendable(hold.reason if hold else decision.reason, _MOST_LETTERS) or None,
            fmean(zone.votes.values()) if zone.votes else None,
            command if isinstance(command, float) else None,
            hold.asked if hold else Setpoints(*command) if isinstance(command, Band) else None,
            Setpoints(heating_c, cooling_c),
            command is RELEASE,
            fired,
            decision.fallback,
            decision.agreed,
            rule_agreed,
            None if hold else turn.latency_s if decision.latency_s is None else known(decision.latency_s),
            zone.air_c,
            expected_c if cooling_c is None else min(expected_c, cooling_c),
            simulation.building.reading["air_c"][place],
        )


def _way(was: Band, now: Band) -> int:
    change_k = round(now.centre_c - was.centre_c, 6)
    return (change_k > 0) - (change_k < 0)
