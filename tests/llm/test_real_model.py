"""A day against a real model: SmolLM2-360M-Instruct under llama.cpp. It shows the plumbing, not judgment."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pyarrow.parquet as pq
import pytest

from cozy.llm.exchange import exchange
from tests.support import SHARED, command, write_stays

SERVE = SHARED.parent / "llm" / "serve"
OWN_ENVIRONMENT = dict(os.environ)  # Before a fixture moves the cache folder, where the server keeps its install.


@contextmanager
def real_server(log):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    line, environment = ["nice", str(SERVE), str(port), "360M"], OWN_ENVIRONMENT | {"LLAMA_ARG_THREADS": "1"}
    with log.open("w") as output:
        server = subprocess.Popen(line, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 900
        while not is_ready(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(psutil.NoSuchProcess):
            for installer in psutil.Process(server.pid).children(recursive=True) if server.poll() is None else ():
                installer.kill()
        server.kill()
        server.wait()


def is_ready(port):
    with suppress(OSError):
        return exchange(f"http://127.0.0.1:{port}/health", None, None, 5).status == 200
    return False


@pytest.mark.slow
@pytest.mark.skipif(not SERVE.is_file(), reason="the script that serves a test model is not beside the checkout")
def test_a_day_against_a_real_model_and_its_replay(env, flags, dead_url, tmp_path):
    write_stays(tmp_path / "stays.csv", hours=("09:00", "12:00"))
    with real_server(tmp_path / "server.log") as url:
        env(BASE_URL=url, MODEL="SmolLM2-360M-Instruct", TIMEOUT=300)
        live = command("-s", "llm", *flags, "--out", "live", cwd=tmp_path)
    assert live.returncode == 0, live.stderr
    (run,) = json.loads((tmp_path / "live" / "summary.json").read_text())["runs"]
    assert (run["status"], run["decisions"], run["kpis"]["fallbacks"]) == ("ok", 12, 0)
    decisions = pq.read_table(tmp_path / "live" / "llms1_100.decisions.parquet").to_pylist()
    assert all(row["reason"] and row["agreed"] is not None for row in decisions)
    assert decisions[0]["latency_s"] > 0

    env(BASE_URL=dead_url)
    replay = command("-s", "llm", *flags, "--out", "replay", cwd=tmp_path)
    assert replay.returncode == 0, replay.stderr
    assert (tmp_path / "replay" / run["file"]).read_bytes() == (tmp_path / "live" / run["file"]).read_bytes()
