"""Short runs of each part of cozy, made through its public names. `python -m tests.golden.runs` stores their results.

A change to the design must reproduce them. Store them again only for a change that is meant to alter results.
"""

import json
import tempfile
from pathlib import Path

import gymnasium
import numpy as np

import cozy
from tests.console.support import Server, until
from tests.support import CHICAGO, box, command, exported_box, write, write_fmu, write_stays

STORED = Path(__file__).with_name("results.json")


def totals(result):
    """The scores, and the sum of each numeric column of the time series."""
    found = dict(result.kpis)
    for name in ("zones", "people", "energy"):
        sums = getattr(result, name).select_dtypes("number").sum()
        found |= {f"{name}.{column}": float(total) for column, total in sums.items()}
    return found


def under(scenario, *strategies):
    return {
        f"{strategy} {key}": value
        for strategy in strategies
        for key, value in totals(cozy.run(scenario, strategy)).items()
    }


def office_in_winter(folder):
    return under(cozy.load_scenario("office", start="01-06", days=4, feedback="s1_75"), "maj", "fair", "native")


def office_in_summer(folder):
    return under(cozy.load_scenario("office", start="07-10", days=3, seed=3), "drift", "learn", "const")


def rules_and_lighting(folder):
    return under(cozy.load_scenario("bms"), "rule")


def rehosted_fmu(folder):
    building, stays = write_fmu(folder / "in.fmu", exported_box()), write_stays(folder / "stays.csv")
    return under(cozy.load_scenario(building=building, occupants=stays, days=2), "maj")


def exported_fmu(folder):
    model, stays = write(folder / "box.idf", box()), write_stays(folder / "stays.csv")
    made = command("make", "fmu", "-b", model, "--weather", CHICAGO, "-o", "box.fmu", cwd=folder)
    assert made.returncode == 0, made.stderr
    return under(cozy.load_scenario(building=folder / "box.fmu", occupants=stays, days=2), "maj", "native")


def demand_response(folder):
    flags = ["-m", "milp,mpc,agent", "--homes", "1", "--regions", "phoenix", "--days", "2", "--jobs", "1"]
    done = command("dr", "run", *flags, "--no-report", "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    runs = json.loads((folder / "out" / "summary.json").read_text())["runs"]
    return {f"{run['strategy']} {key}": value for run in runs for key, value in run["kpis"].items()}


def reinforcement_learning(folder):
    actions, rewards, observations = np.random.default_rng(0), [], []
    with gymnasium.make("cozy.gym:Cozy-v0", start="07-10", days=2, fairness_weight=1) as env:
        env.reset(seed=1)
        truncated = False
        while not truncated:
            action = actions.uniform(-1, 1, env.action_space.shape).astype(np.float32)
            observation, reward, _, truncated, info = env.step(action)
            rewards.append(reward)
            observations.append(observation)
    sums = np.sum(observations, axis=0, dtype=float)
    return info["kpis"] | {"return": sum(rewards)} | {f"observation {index}": total for index, total in enumerate(sums)}


def console(folder):
    """An operator holds one room, and somebody votes."""
    model, stays = write(folder / "box.idf", box()), write_stays(folder / "stays.csv")
    flags = ["-s", "fair", "-b", model, "--weather", CHICAGO, "-o", stays, "--start", "01-02T10:00", "--days", "1"]
    with Server(folder, *flags, "--paused", "--speed", "100000") as server:
        what_if = server.post("what-if", heating_setpoint_c=19, cooling_setpoint_c=25, hours=2)
        server.post("control/setpoint", zone="West", heating_setpoint_c=19, cooling_setpoint_c=25)
        server.post("vote", person="1", vote=-3)
        server.post("control/resume")
        until(lambda: server.get("status")["state"] == "finished")
        answers = {"what_if": what_if, "report": server.get("report"), "savings": server.get("metrics")["savings"]}
    return dict(numbers_in(answers))


def numbers_in(value, path=""):
    if isinstance(value, dict):
        for key, part in value.items():
            yield from numbers_in(part, f"{path} {key}".strip())
    elif isinstance(value, int | float):
        yield path, value


RUNS = (
    office_in_winter,
    office_in_summer,
    rules_and_lighting,
    rehosted_fmu,
    exported_fmu,
    demand_response,
    reinforcement_learning,
    console,
)

if __name__ == "__main__":
    results = {}
    for run in RUNS:
        with tempfile.TemporaryDirectory() as name:
            results[run.__name__] = run(Path(name))
    write(STORED, json.dumps(results, indent=1) + "\n")
