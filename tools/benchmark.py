"""What cozy's loop costs beside the engine: time, memory, and whether a round gets dearer over a year.

python tools/benchmark.py -s maj -b in.fmu -o trajectories -p occ_config.txt

It takes the flags of `cozy run` for one run. Every figure is a ratio or a size from that one command.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import cozy
from cozy.strategies import find_strategy


def whole_command(flags: list[str]) -> dict[str, object]:
    """Run the command as a user would, and watch the memory of its whole process tree."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, str(Path(__file__).parents[1] / "main.py"), *flags, "--out", folder]
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.1)
        wall_s = time.perf_counter() - started
        if process.returncode:
            sys.exit(process.returncode)
        (run,) = json.loads(Path(folder, "summary.json").read_text())["runs"]
    total_s, engine_s = run["timing"]["total_s"], run["timing"]["engine_s"]
    print(f"engine_s                  {engine_s:.1f} s")
    print(f"total_s / engine_s        {total_s / engine_s:.2f}")
    print(f"whole process / engine_s  {wall_s / engine_s:.2f}")
    print(f"peak memory, with engine  {peak / 1e6:.0f} MB")
    return dict(run)


def by_day(scenario_settings: dict[str, object], strategy: str) -> None:
    """Step every round by hand, and compare the time outside the engine in the last and first four weeks."""
    scenario = cozy.load_scenario(**scenario_settings | ({"weather": None} if scenario_settings["city"] else {}))
    decide, costs = find_strategy(strategy).start(), []
    with cozy.Simulation(scenario) as simulation:
        while not simulation.done:
            if simulation.observe().time.time().isoformat() == "00:00:00":
                costs.append(time.process_time())
            simulation.advance(decide(simulation.observe()))
    with cozy.Simulation(scenario) as simulation:
        simulation.advance({})
        started = time.perf_counter()
    print(f"closing in mid-run        {time.perf_counter() - started:.2f} s")
    if len(costs) > 57:
        print(f"last / first four weeks   {(costs[-1] - costs[-29]) / (costs[28] - costs[0]):.2f}  (processor time)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-s", "--system", default="maj")
    known, others = parser.parse_known_args()
    entry = whole_command(["-s", known.system, *others])
    by_day(entry["manifest"]["settings"], known.system)
