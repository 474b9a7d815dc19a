"""Build cozy's wheel, install it with no extras in a new environment, and use it from an empty folder.

    python tools/check_wheel.py

It checks the Python that runs it, which needs nothing but pip.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
DATA = ("docs", "models", "scenarios")
NEEDS = {
    "serve": "live",
    "mcp": "live",
    "advise ask why": "advisor",
    "advise demo": "advisor",
    "advise eval": "advisor",
    "advise import meter.csv": "advisor",
    "advise mcp": "advisor",
    "check llm": "llm",
    "-s llm --days 1": "llm",
    "-s maj --days 1 --scheduler ADDRESS": "cluster",
}


def run(*line: object, folder: Path = ROOT, code: int = 0) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"PYTHONUTF8": "1"}
    words = list(map(str, line))
    done = subprocess.run(words, cwd=folder, env=environment, input="", capture_output=True, encoding="utf-8")
    expect(done.returncode == code, f"{done.args} ended with code {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(f"The wheel check failed. {otherwise}")


def check_contents(wheel: Path) -> None:
    """It holds each file that git has in the package and the data folders, and no other."""
    tracked = run("git", "ls-files", "-z", "cozy", *DATA).stdout.split("\0")[:-1]
    wanted = {f"cozy/_data/{name}" if name.startswith(DATA) else name for name in tracked}
    with zipfile.ZipFile(wheel) as archive:
        found = {name for name in archive.namelist() if ".dist-info/" not in name}
    expect(found == wanted, f"It lacks {sorted(wanted - found)}, and has stray {sorted(found - wanted)}.")


def check_no_extra(installed: list[str]) -> None:
    def names(requirements: list[str]) -> set[str]:
        return {re.split(r"[^\w-]", each)[0].lower().replace("_", "-") for each in requirements}

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    pulled_in = names(installed) & names([each for extra in extras.values() for each in extra]) - {"cozy"}
    expect(not pulled_in, f"The base install pulled in {sorted(pulled_in)}.")


def check_use(programs: Path, wheel: Path, empty: Path, out: Path) -> None:
    run(programs / "cozy", "-s", "maj", "--days", 7, "--out", out, folder=empty)
    days = json.loads((out / "majs1_100.json").read_bytes())
    expect(len(days) == 7 and (out / "report.html").is_file(), f"The week's results lack a report, or days: {[*days]}.")
    expect(not (left := list(empty.iterdir())), f"The working folder is no longer empty: {left}.")

    told = [(extra, run(programs / "cozy", *line.split(), folder=empty, code=2)) for line, extra in NEEDS.items()]
    for extra, done in [*told, ("rl", run(programs / "python", "-c", "import cozy.gym", folder=empty, code=1))]:
        line = f'pip install "cozy[{extra}] @ {wheel.as_uri()}"'
        expect(line in done.stderr, f"{done.args} should print {line}, and printed:\n{done.stderr}")


def main() -> None:
    with TemporaryDirectory(prefix="cozy wheel é ") as name:  # Users' folders have spaces and accents too.
        top, pip = Path(name).resolve(), (sys.executable, "-m", "pip")
        run(*pip, "wheel", "--no-deps", "--wheel-dir", top, ROOT)
        (wheel,) = top.glob("*.whl")
        check_contents(wheel)

        venv.create(top / "env", symlinks=os.name != "nt")
        pip += ("--python", top / "env")
        run(*pip, "install", "--no-compile", "-c", ROOT / "env" / "constraints.txt", wheel)
        check_no_extra([each["name"] for each in json.loads(run(*pip, "list", "--format", "json").stdout)])

        (top / "empty").mkdir()
        check_use(top / "env" / ("Scripts" if os.name == "nt" else "bin"), wheel, top / "empty", top / "out")
    print(f"{wheel.name} installs and runs on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
