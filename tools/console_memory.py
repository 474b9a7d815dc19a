"""The console's memory through a simulated year, flat out, with a client on the stream and a what-if each month.

python tools/console_memory.py [flags of cozy serve]
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import psutil
from websockets.sync.client import connect

MAIN = Path(__file__).parents[1] / "main.py"


def watch(server: psutil.Process, address: str) -> None:
    started, month, state = time.monotonic(), None, None
    print("Date        Seconds  Server MB  Children MB  Threads  Files")
    with connect(f"ws://{address}/ws", proxy=None, max_size=None) as stream:
        while state not in ("finished", "failed"):
            status = json.loads(stream.recv())["status"]
            state, before, month = status["state"], month, status["time"][:7]
            if month != before and state == "running":
                own, *others = (each.memory_info().rss / 1e6 for each in (server, *server.children()))
                print(
                    f"{status['time'][:10]} {time.monotonic() - started:8.0f} {own:10.0f} {sum(others):12.0f} "
                    f"{server.num_threads():8} {server.num_fds():6}"
                )
                question = {"cooling_setpoint_c": 26}
                httpx2.post(f"http://{address}/api/what-if", json=question, trust_env=False, timeout=120)
    print(f"{state} after {time.monotonic() - started:.0f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, MAIN, "serve", *sys.argv[1:], "--speed", "1e9", "--port", "0", "--out", out]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
            try:
                if found := re.search(r"http://(\S+)", server.stdout.readline()):
                    watch(psutil.Process(server.pid), found[1])
            finally:
                server.terminate()
                server.communicate()


if __name__ == "__main__":
    main()
