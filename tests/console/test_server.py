"""`cozy serve` as a user starts it, over real sockets."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.console.support import Server, engines, saved, strategy_file, until
from tests.support import CHICAGO, box, command, spawn_command, write, write_stays

slow = pytest.mark.slow
JSON = {"Content-Type": "application/json"}
TOKEN = "c0rrect-horse/battery+staple"


@pytest.fixture(scope="module")
def paused(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paused")
    files = ["-b", write(folder / "box.idf", box(("East", "<b>|West"))), "--weather", CHICAGO]
    stays = write_stays(folder / "stays.csv", ("East", "<b>|West"))
    with Server(folder, *files, "-o", stays, "--start", "01-02T10:00", "--days", 1, "--paused") as server:
        yield server
    assert "Traceback" not in server.log


def test_the_routes(paused):
    status = paused.get("status")
    assert (status["state"], status["time"], status["cursor"]) == ("paused", "2023-01-02T10:00:00", 20)
    assert [each["seq"] for each in paused.get("history", since=17)["samples"]] == [18, 19, 20]
    assert paused.get("config")["envelope"]["cooling_c"] == [19, 30]
    assert paused.get("report")["scores"]["hvac_kwh"] == pytest.approx(paused.get("metrics")["savings"]["hvac_kwh"])
    assert paused.http.get("/api/report?format=markdown").text.startswith("# maj against native")

    assert paused.post("control/setpoint", heating_setpoint_c=18, cooling_setpoint_c=26)["heating_setpoint_c"] == 18
    reply = paused.post("control/setpoint", cooling_setpoint_c=99, zone="<b>|West", reason="Away")
    assert (reply["heating_setpoint_c"], reply["cooling_setpoint_c"]) == (18, 30)
    assert reply["safety_adjustments"][0] == "cooling_limit: cooling setpoint 99 becomes 30 °C, the highest allowed"
    assert paused.http.post("/api/control/release").json()["control"] == "strategy"
    assert paused.post("vote", person=1, vote=-2)["acts_from"] == "2023-01-02T10:30:00"
    assert paused.post("what-if", heating_setpoint_c=16, hours=2)["difference"]["hvac_kwh"] < 0
    assert paused.post("control/speed", speed=60)["speed"] == 60
    trail = [(each["origin"], each["action"], each["reason"]) for each in paused.get("decisions")["commands"]]
    assert trail[-4:] == [
        ("rest", "setpoint", "Away"),
        ("rest", "release", ""),
        ("rest", "vote", ""),
        ("rest", "speed", ""),
    ]
    assert "Overridden" in paused.http.get("/openapi.json").json()["components"]["schemas"]


@pytest.mark.parametrize(
    ("route", "body", "code", "said"),
    [
        *(
            ("control/setpoint", f'{{"cooling_setpoint_c": {value}}}', 422, "cooling_setpoint_c")
            for value in ("NaN", "-Infinity", "1e999", "9" * 400, '"warm"', '"NaN"', "true", "[22]", "null")
        ),
        ("control/setpoint", '{"cooling_setpoint": 22}', 422, "cooling_setpoint: Extra"),
        ("control/setpoint", '{"cooling_setpoint_c": 22, "zone": "Easst"}', 422, "Did you mean 'East'"),
        ("control/setpoint", '{"cooling_setpoint_c": 22, "reason": "\\ud800"}', 422, "reason"),
        ("control/setpoint", '{"cooling_setpoint_c": ', 422, "not valid JSON"),
        ("control/setpoint", json.dumps({"reason": "x" * 20_000}), 413, "at most 16,384 bytes"),
        ("control/speed", '{"speed": 0}', 422, "speed"),
        ("control/strategy", '{"strategy": "mine.py"}', 422, "Unknown strategy"),
        ("vote", '{"person": "1", "vote": 4}', 422, "vote"),
        ("vote", '{"person": "Zed", "vote": 1}', 422, "no person 'Zed'"),
        ("what-if", '{"hours": 25}', 422, "hours"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_refused_and_changes_nothing(paused, route, body, code, said):
    before = paused.get("status")
    reply = paused.http.post(f"/api/{route}", content=body, headers=JSON)
    assert reply.status_code == code and said in reply.json()["detail"]
    assert paused.get("status") == before


def test_a_misspelt_cursor_is_refused(paused):
    with paused.socket("?cursor=18") as stream, pytest.raises(ConnectionClosed, match="only parameter is since"):
        stream.recv()


def test_another_sites_page_can_neither_command_nor_read(paused):
    before = paused.get("status")
    rebound = {"Host": f"other.example:{paused.port}", "Origin": f"http://other.example:{paused.port}"}
    origins = ("http://other.example", "null", "http://127.0.0.1:1")
    for headers in (*({"Origin": each} for each in origins), rebound, {"Sec-Fetch-Site": "cross-site"}):
        assert paused.http.post("/api/control/resume", headers=headers).status_code == 403
        assert paused.http.get("/api/metrics", headers=headers).status_code == 403
    for origin in origins:
        with pytest.raises(InvalidStatus):
            paused.socket(origin=origin)
    assert paused.get("status") == before
    with paused.socket(origin=paused.url) as stream:
        assert json.loads(stream.recv())["cursor"] == 20
    assert "frame-ancestors 'none'" in paused.http.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ((), "is in use"),
        (("--host", "0.0.0.0"), "needs a token"),
        (("--speed", "nan"), "speed cannot be nan"),
        (("--start", "01-02T25:00"), "not a time of day"),
    ],
)
def test_a_port_in_use_and_bad_flags_are_refused_before_anything_starts(tmp_path, monkeypatch, paused, more, said):
    monkeypatch.delenv("COZY_TOKEN", raising=False)
    done = spawn_command("serve", "--port", paused.port, *more, cwd=tmp_path)
    assert done.returncode == 2 and said in done.stderr and len(done.stderr.splitlines()) == 1
    assert list(tmp_path.iterdir()) == [] and paused.get("status")["state"] == "paused"


@slow
def test_a_token_guards_everything_and_is_written_nowhere(tmp_path, server):
    source = "import os\n\ndef mine(thermal_sensation):\n    print(dict(os.environ).get('COZY_TOKEN'))\n    return 0"
    guarded = server("-s", strategy_file(tmp_path, source), "--start", "01-02T10:00", "--paused", token=TOKEN)
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with httpx2.Client(base_url=guarded.url, headers=headers, trust_env=False) as stranger:
            paths = [*guarded.http.get("/openapi.json").json()["paths"], "/", "/docs", "/openapi.json"]
            assert {stranger.request(method, path).status_code for path in paths for method in ("GET", "POST")} == {401}
        with pytest.raises(InvalidStatus):
            guarded.socket(f"?token={TOKEN}", additional_headers=headers)
    with guarded.socket(additional_headers=guarded.headers) as stream:
        assert json.loads(stream.recv())["status"]["state"] == "paused"
    guarded.post("control/setpoint", cooling_setpoint_c=25)

    children = psutil.Process(guarded.process.pid).children(recursive=True)
    assert guarded.stop(signal.SIGINT) == 0 and psutil.wait_procs(children, 10)[1] == []
    assert saved(guarded.out)["mine"]["manifest"]["period"]["stopped_after_rounds"] == 20
    assert "None" in guarded.log and "Traceback" not in guarded.log
    assert [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


@slow
def test_fifty_clients_that_keep_reconnecting_miss_nothing_while_one_stalls(server):
    busy = server("-s", "const", "--days", 10, "--start", "01-02", "--speed", 200_000, "--paused")
    tiny = socket.socket()
    tiny.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    tiny.connect(("127.0.0.1", busy.port))

    def follow(client):
        seen, decisions, cursor = [], [], 0
        while cursor < 480:
            with busy.socket(f"?since={cursor}") as stream:
                for _ in range(2 + client % 9):
                    update = json.loads(stream.recv())
                    assert not update["gap"]
                    seen += [each["seq"] for each in update["samples"]]
                    decisions += [(each["seq"], each["zone"]) for each in update["decisions"]]
                    if (cursor := update["cursor"]) == 480:
                        break
            assert busy.get("status")["cursor"] >= cursor - 1
        return seen, decisions

    with busy.socket("?since=0", sock=tiny, max_queue=1, close_timeout=0), ThreadPoolExecutor(50) as pool:
        followed = pool.map(follow, range(50))
        busy.post("control/resume")
        followed = list(followed)
        decisions = [(each["seq"], each["zone"]) for each in busy.get("decisions", limit=10_000)["decisions"]]
        assert followed == [(list(range(1, 481)), decisions)] * 50
        until(lambda: busy.get("status")["state"] == "finished")
        assert saved(busy.out)["const"]["kpis"] == busy.get("report")["scores"]  # Saved at the end, while it serves on.
        assert busy.stop() == 0  # The stalled client does not hold it up.
    assert "Traceback" not in busy.log


@slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP], ids=lambda how: how.name)
def test_a_stop_saves_a_steered_run_under_another_name(tmp_path, server, how):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup the server would go on ignoring it.
    try:
        running = server("--start", "01-02T10:00", "--days", 300, "--speed", 18_000, "--paused")
    finally:
        signal.signal(signal.SIGHUP, before)
    running.post("control/setpoint", heating_setpoint_c=17)
    running.post("control/resume")
    until(lambda: running.get("status")["steered"])
    assert running.stop(how) == 0
    runs = saved(running.out)
    assert {name: run["steered"] for name, run in runs.items()} == {"maj+steered": True, "native": False}
    assert runs["maj+steered"]["manifest"]["period"] == runs["native"]["manifest"]["period"]
    assert "maj+steered" in command("report", running.out, cwd=tmp_path).stdout


@slow
def test_a_killed_server_leaves_no_process_or_folder(tmp_path, server, monkeypatch):
    """Its strategy has started a program of its own."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    source = (
        "import subprocess, sys\nclass Mine:\n    def __init__(self):\n"
        "        subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
        "    def decide(self, seen):\n        return {}"
    )
    doomed = server("-s", strategy_file(tmp_path, source), "--start", "01-02", "--paused")
    family = psutil.Process(doomed.process.pid).children(recursive=True)
    assert len(family) == 4  # Two engines, the strategy and its program.
    doomed.stop(signal.SIGKILL)
    assert [each for each in psutil.wait_procs(family, 5)[1] if each.status() != psutil.STATUS_ZOMBIE] == []
    assert list(scratch.iterdir()) == []


@slow
def test_a_killed_engine_is_shown_and_its_rounds_are_saved_for_a_report(tmp_path, server):
    doomed = server("--start", "01-02T10:00", "--paused", "--baseline", "const")
    engines(doomed.process.pid)[0].kill()
    until(lambda: doomed.get("status")["state"] == "failed")
    assert "signal 9" in doomed.get("status")["error"]
    assert doomed.http.post("/api/control/setpoint", json={"cooling_setpoint_c": 25}).status_code == 409
    assert doomed.get("report")["until"] == "2023-01-02T10:00:00"
    assert doomed.stop() == 1
    done = command("report", doomed.out, cwd=tmp_path)
    assert done.returncode == 0 and "const" in done.stdout
    assert "stopped after 20 rounds" in (doomed.out / "report.html").read_text()
