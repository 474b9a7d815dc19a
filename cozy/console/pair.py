"""The building and its shadow in lockstep, and all that is written down about them."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from cozy.base.errors import CozyError
from cozy.console import feed, gauges
from cozy.console.deciders import start_decider
from cozy.console.journal import Journal
from cozy.console.lane import Lane
from cozy.console.pilot import Pilot
from cozy.console.steering import Steering
from cozy.console.views import Health, Metrics, Savings
from cozy.control.contract import Decision
from cozy.scenario import Scenario
from cozy.simulation.loop import Simulation
from cozy.strategies import find_strategy

OWN_SCHEDULE, _FIXED_BAND = "native", "const"


class Pair:
    """One thread at a time may use it."""

    def __init__(self, scenario: Scenario, strategy: str, baseline: str | None) -> None:
        """With no baseline the shadow follows the building's own schedule, or a fixed band where there is none."""
        if scenario.co2 is None:  # As a setting, so that the manifest has it: simulating CO₂ moves the energy a little.
            scenario = scenario.model_copy(update={"co2": True})
        with ExitStack() as undo:
            self.building = _lane(scenario, strategy, undo)
            self.baseline = baseline or (_FIXED_BAND if self.building.release_note else OWN_SCHEDULE)
            self.shadow = _lane(scenario, self.baseline, undo)
            self.tally, self._shadow_tally = gauges.Tally(self.building), gauges.Tally(self.shadow)
            self.journal = Journal(len(self.building.zones))
            self.steering = Steering()
            self._pmv = gauges.pmv_now(self.building)
            self._decisions: Mapping[str, Decision] = {}
            for lane in self.running:
                lane.ask()
            undo.pop_all()

    @property
    def running(self) -> list[Lane]:
        return [lane for lane in (self.building, self.shadow) if lane.is_running]

    @property
    def savings(self) -> Savings:
        return gauges.savings(self.tally, self._shadow_tally if self.shadow.rounds == self.building.rounds else None)

    def metrics(self) -> Metrics:
        return gauges.metrics(self.building, self._pmv, self.tally, self.savings)

    def advance(self, due_at: float) -> None:
        """The building can go on without its shadow, but not the shadow without the building."""
        building, shadow, baseline_kw = self.building, self.shadow, None
        try:
            turn = building.advance(due_at)
        except CozyError as error:
            building.error = str(error)
            return
        self.tally.add_last_round()
        self.steering.add(turn)
        if shadow.is_running:
            try:
                shadow.advance(due_at)
            except CozyError as error:
                shadow.error = str(error)
                shadow.close()
            else:
                self._shadow_tally.add_last_round()
                baseline_kw = gauges.power_kw(shadow)[0]
        self.journal.add_round(
            gauges.last_sample(building, self._pmv, baseline_kw, self.savings.saving_kwh),
            list(feed.decided(building, turn, self._decisions, self._pmv, label_of(building))),
        )
        self._pmv, self._decisions = gauges.pmv_now(building), turn.decisions

    def notice_deaths(self) -> bool:
        """Whether an engine has died since its last round. The next, which would tell, may be a long way off."""
        dead = [(lane, how) for lane in self.running if (how := lane.simulation.building.exit_reason)]
        for lane, how in dead:
            lane.error = f"The engine stopped at {lane.clock_time:%Y-%m-%d %H:%M}. {how}"
            lane.close()
        return bool(dead)

    def close(self) -> None:
        self.building.close()
        self.shadow.close()


def label_of(lane: Lane) -> str:
    assert lane.pilot.decider, "only a branch can lack one"
    return lane.pilot.decider.label


def health_of(lane: Lane) -> Health:
    return Health(lane.rounds, lane.error, lane.pilot.fault, lane.fallbacks, lane.pilot.latency_s)


def _lane(scenario: Scenario, wanted: str, undo: ExitStack) -> Lane:
    found = replace(find_strategy(wanted), own_rule=None)  # Users' code runs elsewhere.
    undo.callback((pilot := Pilot(start_decider(wanted, scenario.seed))).close)
    return Lane(undo.enter_context(Simulation(scenario, strategy=found)), pilot)
