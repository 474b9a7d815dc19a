"""Strategies and engines that fail. The building goes on where it can, and the status says what is so."""

import signal
from datetime import time

import psutil
import pytest

import cozy
from cozy.console.overrides import SetpointRequest
from cozy.console.results import as_markdown
from cozy.console.views import BusyError, NotNowError
from tests.console.support import ME, engines, finish, run_to, samples, saved, settled, strategy_file, until
from tests.llm.stub import MODEL, Stub, hangs
from tests.support import exported_box, write_fmu, write_stays

pytestmark = pytest.mark.slow

FAULTY = """
import os, sys, time

def mine(thermal_sensation, time_=time, **seen):
    if seen["time"].hour == 12:
        print("Noon")
        {fault}
    return -0.5
"""


@pytest.mark.parametrize(
    ("fault", "said", "fallbacks"),
    [
        ("time_.sleep(60)", "not answered in time", 20),
        ("while True: pass", "not answered in time", 20),
        ("os._exit(3)", "process has ended", 20),
        ("sys.exit(1)", "raised SystemExit", 4),
        ("return float('nan')", "returned NaN", 4),
    ],
)
def test_a_strategy_that_hangs_or_fails_never_stops_the_building(tmp_path, service, fault, said, fallbacks):
    before = set(psutil.Process().children())
    live = service(strategy_file(tmp_path, FAULTY.format(fault=fault)))
    run_to(settled(live), 26)
    assert said in live.snapshot.status.building.fault
    assert live.what_if(SetpointRequest(20, 24), 1).exact == (
        fallbacks == 4
    )  # One that answers badly can still be run ahead.
    status = finish(live)

    assert (status.state, status.building.fallbacks) == ("finished", fallbacks)  # Two zones, from 12:00.
    assert [each.zones["East"].heating_setpoint_c for each in samples(live)[22:26]] == [23.25, 23.5, 23.5, 23.5]
    assert all(each.fallback and said in each.reason for each in live.journal.latest(24, None, 99).decisions[:4])
    run = saved(tmp_path / "out")["mine"]
    assert (run["kpis"]["fallbacks"], run["decisions"]) == (fallbacks, 32)
    left = [each.cmdline() for each in set(psutil.Process().children()) - before]
    assert left == []


def test_a_band_stays_in_force_and_a_late_answer_is_dropped(tmp_path, service):
    source = f"""
import pathlib, time, cozy

class Slow:
    def decide(self, seen):
        if seen.time.hour == 11 and not seen.time.minute:
            while not pathlib.Path({str(tmp_path / "go")!r}).exists():
                time.sleep(0.01)
            return {{"East": cozy.Band(15, 19)}}
        return {{"East": cozy.Band(20 + seen.time.hour / 10, 27)}}
"""
    live = settled(service(strategy_file(tmp_path, source)))
    run_to(live, 25)
    assert not live.what_if(SetpointRequest(cooling_c=25, zone="West"), 1).exact
    (tmp_path / "go").touch()
    until(live._session.deadline._asked.done)
    run_to(live, 27)
    assert [each.zones["East"].heating_setpoint_c for each in samples(live)[21:]] == [21] * 5 + [21.3]
    assert live.snapshot.status.building.fault is None


def test_a_language_model_gives_reasons_and_is_never_asked_about_a_what_if(tmp_path, service, monkeypatch, request):
    request.addfinalizer((stub := Stub()).stop)
    monkeypatch.chdir(tmp_path)
    for name, value in {"BASE_URL": stub.url, "MODEL": MODEL, "CACHE_DIR": tmp_path / "replies", "API_KEY": ""}.items():
        monkeypatch.setenv(f"LLM_{name}", str(value))
    live = settled(service("llm", speed=60))
    assert {each.reason for each in live.journal.latest(0, None, 9).decisions} == {"Because."}
    until(live._session.deadline.coming.done)
    asked = len(stub.requests)
    assert not live.what_if(SetpointRequest(cooling_c=25, zone="East"), 4).exact
    assert len(stub.requests) == asked

    stub.answer = hangs
    live.set_pace(ME, speed=1e6)
    run_to(live, 30)
    assert live.snapshot.status.building.fallbacks > 0
    live.set_strategy("maj", ME)
    run_to(live, 31)
    assert live.snapshot.status.building.fault is None


def test_a_killed_shadow_leaves_the_saving_unknown(tmp_path, service):
    live = settled(service())
    engines()[1].kill()
    assert until(lambda: live.snapshot.status.shadow.error) and live.snapshot.status.state == "paused"
    status = finish(live)
    assert (status.state, status.shadow.rounds) == ("finished", 20) and "signal 9" in status.shadow.error
    assert [each.saving_kwh is None for each in samples(live)] == [False] * 20 + [True] * 28
    assert live.snapshot.metrics.savings.saving_pct is live.report().difference is None
    assert saved(tmp_path / "out")["native"]["manifest"]["period"]["stopped_after_rounds"] == 20


def test_an_engine_that_is_killed_in_the_middle_of_a_round_fails_the_run(tmp_path, service, monkeypatch):
    live = settled(service())
    (engine := engines()[0]).send_signal(signal.SIGSTOP)
    live.set_pace(ME, paused=False)
    monkeypatch.setattr("cozy.console.runner.STALLED_S", 0.2)
    until(lambda: live.snapshot.status.state == "stalled")
    engine.kill()
    until(lambda: live.snapshot.status.state == "failed")
    assert "signal 9" in live.snapshot.status.error
    assert "signal 9" in saved(tmp_path / "out")["maj"]["notes"][-1]


def test_a_frozen_engine_shows_as_stalled_and_does_not_keep_the_run_from_being_saved(tmp_path, service, monkeypatch):
    live = settled(service())
    engines()[0].send_signal(signal.SIGSTOP)
    live.set_pace(ME, paused=False)
    monkeypatch.setattr("cozy.console.runner.STALLED_S", 1)
    until(lambda: live.snapshot.status.state == "stalled")
    with pytest.raises(BusyError, match="nothing was done"):
        live.set_setpoints(SetpointRequest(20, 24), ME)
    live.close()
    assert saved(tmp_path / "out")["maj"]["manifest"]["period"]["stopped_after_rounds"] == 20


def test_an_fmu_shows_what_it_cannot_measure_as_unknown(tmp_path, service, scenario):
    fmu, stays = write_fmu(tmp_path / "in.fmu", exported_box()), write_stays(tmp_path / "two.csv", ("1", "2"))
    tables = {"maj": {"control": {"width_k": 3}}}
    made = scenario(building=fmu, occupants=stays, energy={"source": "fmu"}, per_strategy=tables)
    live = settled(service(made=made, watch_from=time(0)))
    now = live.snapshot.metrics
    assert (now.hvac_kw, now.savings.saving_pct, now.savings.dissatisfied_pct) == (None, None, None)
    assert (now.zones["1"].co2_ppm, now.zones["1"].heating_setpoint_c) == (None, None)
    assert [[room.zone for room in level.rooms] for level in live.config.plan if level.to_scale] == [["1", "2"]]
    assert "| Cooling (kWh) | – | – | – |" in as_markdown(live.report())
    assert "start values" in live.release(None, "schedule", ME).message
    with pytest.raises(NotNowError, match="per_strategy"):
        live.set_strategy("fair", ME)
    run_to(live, 1)
    assert list(live.snapshot.metrics.power_kw) == ["heating"]
    assert live.snapshot.status.baseline == "const"  # Released, this FMU would stand at its start values.
    assert "The saving may mean little" in service(baseline="native", made=made).config.notes[-1]


def test_a_strategy_that_cannot_start_leaves_no_engine(tmp_path, service):
    source = "class Broken:\n    def __init__(self): 1 / 0\n    def decide(self, seen): pass"
    with pytest.raises(cozy.InputError, match="ZeroDivisionError"):
        service("maj", strategy_file(tmp_path, source))
    assert engines() == []
