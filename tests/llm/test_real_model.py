"""Each use of a real model: SmolLM2-360M-Instruct under llama.cpp. It shows the plumbing, not judgment."""

import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import psutil
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

from cozy.llm.exchange import download
from tests.advisor.homes import TIME_OF_USE, advisor
from tests.demand import homes
from tests.support import SHARED, command, spawn_command, write_stays

SERVE = SHARED.parent / "llm" / "serve"
OWN_ENVIRONMENT = dict(os.environ)  # Before a fixture moves the cache folder, where the server keeps its install.


pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SERVE.is_file(), reason="the script that serves a test model is not beside the checkout"),
]


@pytest.fixture
def server(env, monkeypatch, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "server.log"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    line, environment = [str(SERVE), str(port), "360M"], OWN_ENVIRONMENT | {"LLAMA_ARG_THREADS": "1"}
    with ExitStack() as stack:
        with FileLock(tmp_path_factory.getbasetemp().parent / "model.lock"), log.open("w") as output:  # One installs.
            stack.callback(stop, process := subprocess.Popen(line, env=environment, stdout=output, stderr=output))
            deadline = time.monotonic() + 900
            while not is_ready(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.5)
        env(BASE_URL=f"http://127.0.0.1:{port}/v1", MODEL="SmolLM2-360M-Instruct", TIMEOUT=300)
        for name in ("BASE_URL", "MODEL", "TIMEOUT", "CACHE_DIR"):
            monkeypatch.setenv(f"ROLEPLAY_LLM_{name}", os.environ[f"LLM_{name}"])
        yield


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for installer in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
            installer.kill()
    process.kill()
    process.wait()


def is_ready(port):
    with suppress(OSError):
        return download(f"http://127.0.0.1:{port}/health", 5).status_code == 200
    return False


def test_a_day_and_its_replay(server, env, flags, dead_url, tmp_path):
    write_stays(tmp_path / "stays.csv", hours=("09:00", "12:00"))
    live = command("-s", "llm", *flags, "--out", "live", cwd=tmp_path)
    assert live.returncode == 0, live.stderr
    (run,) = json.loads((tmp_path / "live" / "summary.json").read_text())["runs"]
    assert (run["status"], run["decisions"], run["kpis"]["fallbacks"]) == ("ok", 12, 0)
    decisions = pq.read_table(tmp_path / "live" / "llms1_100.decisions.parquet").to_pylist()
    assert all(row["reason"] and row["agreed"] is not None for row in decisions)
    assert decisions[0]["latency_s"] > 0

    env(BASE_URL=dead_url)
    replay = spawn_command("-s", "llm", *flags, "--out", "replay", cwd=tmp_path)
    assert replay.returncode == 0, replay.stderr
    assert (tmp_path / "replay" / run["file"]).read_bytes() == (tmp_path / "live" / run["file"]).read_bytes()


def test_react_completes_an_event(server):
    entry, (event,) = homes.run("react", days=1, consent="always")
    assert any(not call["failed"] for call in event["proposal"]["facts"]["calls"])
    assert event["status"] == "accepted" and entry["kpis"]["services_met_pct"] == 100


def test_the_agents_model_chooses_and_the_household_is_played(server):
    entry, (event,) = homes.run("agent@chooser=model", days=1, consent="roleplay")
    assert (entry["facts"]["chosen_by_model"], event["proposal"]["fallback"]) == (1, False)
    assert event["consent"]["facts"]["judged_by"] == "model"


def test_the_advisor_answers_from_a_tools_result(server, tmp_path):
    answer = advisor(tmp_path, TIME_OF_USE).ask("What is the highest price of electricity tomorrow?")
    assert (answer.model, answer.tools[0]) == ("SmolLM2-360M-Instruct", "prices") and "0.5" in answer.answer
