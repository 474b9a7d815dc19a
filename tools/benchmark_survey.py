"""How long `cozy dr survey` takes on a made-up questionnaire of 100 methods and 200 people, in seconds of CPU.

python tools/benchmark_survey.py
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

METHODS, PEOPLE = 100, 200
KINDS = {"whole scores": (0, 0.0), "scores in hundredths, and a tenth of the answers missing": (2, 0.1)}


def questionnaire(decimals: int, missing: float) -> str:
    random = np.random.default_rng(0)
    chances, rows = random.uniform(0.2, 0.8, METHODS), ["participant_id,method,acceptance,satisfaction_score"]
    for person, method in np.argwhere(random.uniform(size=(PEOPLE, METHODS)) >= missing):
        rows.append(f"{person},m{method},{random.binomial(1, chances[method])},{random.uniform(0, 5):.{decimals}f}")
    return "\n".join(rows)


def cpu_s(*arguments: object) -> float:
    command = [Path(sys.executable).with_name("cozy"), "dr", "survey", *map(str, arguments)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "questionnaire.csv"
        for name, kind in KINDS.items():
            path.write_text(questionnaire(*kind))
            print(f"{name}: {cpu_s(path):.1f} s for tables, {cpu_s(path, '--json'):.1f} s for JSON")
