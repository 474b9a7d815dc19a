"""Controllers that set actuators, and a building that takes nothing else."""

from dataclasses import replace

import pytest

import cozy
from cozy.console.overrides import SetpointRequest
from tests.building.test_fmu_import import COOL, HEAT, KELVIN, MODELICA, room, solution  # noqa: F401
from tests.building.test_points import HEATER, PLUG, SENSORS
from tests.console.support import ME, finish, run_to, samples, saved, settled, strategy_file
from tests.support import box

pytestmark = pytest.mark.slow

# It asks for 40 W more of the 1 kW heater in each round, and hangs from 13:00.
RAMP = """
import time, cozy

class Ramp:
    def __init__(self):
        self.rounds = 0

    def decide(self, seen):
        if seen.time.hour == 13:
            time.sleep(600)
        self.rounds += 1
        return cozy.Actions(actuators={"plug": (self.rounds - 1) % 23 * 0.04})
"""
HEATS = """
import cozy

class Heats:
    def decide(self, seen):
        assert seen.time.hour != 23
        return cozy.Actions(actuators={"heat": 21 + 273.15, "cool": 305})
"""


def test_actuators_act_reach_what_ifs_and_stand_through_late_rounds(tmp_path, service, scenario, monkeypatch):
    monkeypatch.setattr("cozy.console.deciders.MOST_CREDIT_S", 8)
    made = scenario(box(extra=HEATER), actuators=PLUG, sensors=SENSORS)
    live, request = settled(service(strategy_file(tmp_path, RAMP), made=made)), SetpointRequest(19, 27)
    foreseen = live.what_if(request, hours=2.5)
    live.set_setpoints(request, ME)
    run_to(live, 25)
    assert foreseen.exact
    assert foreseen.proposed.samples == [
        replace(each, baseline_hvac_kw=None, saving_kwh=None) for each in samples(live, 20)
    ]
    assert [each.sensors["power"] for each in foreseen.unchanged.samples] == pytest.approx([800, 800, 800, 0, 40])
    assert "actuators" in live.release(None, "schedule", ME).message
    live.release(None, "strategy", ME)

    run_to(live, 28)
    estimate = live.what_if(SetpointRequest(), hours=1)
    assert (estimate.exact, [each.actuators for each in estimate.unchanged.samples]) == (False, [{"plug": 0.08}] * 2)
    finish(live)
    watts = [*range(0, 801, 40), 800, 800, 0, 40] + [80] * 23  # Its range ends at 800 W.
    assert [each.sensors["power"] for each in samples(live)] == pytest.approx(watts)
    assert [1000 * each.actuators["plug"] for each in samples(live)] == pytest.approx(watts)
    # Two occupied rooms count until 17:00, and one empty one after. The held rounds are not the strategy's.
    run = saved(tmp_path / "out")["mine+steered"]
    assert (run["kpis"]["fallbacks"], run["decisions"]) == (2 * 8 + 14, 18 + 2 * 11 + 14)


def test_a_building_without_setpoints_runs_a_controller_and_refuses_setpoints(tmp_path, service, room, monkeypatch):  # noqa: F811
    monkeypatch.setattr("cozy.console.deciders.MOST_CREDIT_S", 60)
    made = room(
        MODELICA | {"THeaSet": (HEAT + KELVIN, "K", 290), "TCooSet": (COOL + KELVIN, "K", 300)},
        fmu={"zones": {"room": {"temperature": "TRoom"}}},
        actuators={
            "heat": {"variable": "THeaSet", "range": [280, 300]},
            "cool": {"variable": "TCooSet", "range": [290, 310]},
        },
        sensors={"room_k": {"variable": "TRoom"}},
        start="01-02",
        days=1,
    )
    for strategy, baseline in (("maj", None), ("native", "const")):
        with pytest.raises(cozy.InputError, match="heat, cool"):
            service(strategy, baseline, made)

    live = settled(service(strategy_file(tmp_path, HEATS), made=made))
    assert (live.config.zones, live.snapshot.status.baseline) == (["room"], "native")
    assert [[each.zone for each in level.rooms] for level in live.config.plan] == [["room"]]
    for refused in (
        lambda: live.set_setpoints(SetpointRequest(20, 24), ME),
        lambda: live.release(None, "schedule", ME),
        lambda: live.what_if(SetpointRequest(20, 24), 1),
        lambda: live.set_strategy("fair", ME),
    ):
        with pytest.raises(cozy.InputError, match="setpoints"):
            refused()
    assert live.snapshot.status.commands == 0

    room_k = solution(people=0)[0] + 273.15
    foreseen = live.what_if(SetpointRequest(), 1)
    assert [each.sensors["room_k"] for each in foreseen.unchanged.samples] == pytest.approx(room_k[20:22], abs=1e-9)
    assert finish(live).building.fallbacks == 2
    assert [each.sensors["room_k"] for each in samples(live)] == pytest.approx(room_k, abs=1e-9)
    run = saved(tmp_path / "out")["mine"]
    assert (run["kpis"]["fallbacks"], run["decisions"]) == (2, 48)
