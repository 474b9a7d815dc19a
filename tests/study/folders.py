"""Looking into result folders, and waiting for other processes."""

import json
import time


def runs(folder):
    return json.loads((folder / "summary.json").read_text())["runs"]


def contents(folder):
    """Every name in a result folder, and what it holds but for timings."""

    def content(path):
        if path.name == "summary.json":
            return [run | {"timing": None, "finished": None} for run in runs(folder)]
        if path.name.endswith(".run.json"):
            return json.loads(path.read_text()) | {"timing": None, "finished": None}
        return path.is_file() and path.read_bytes()

    return {path.relative_to(folder).as_posix(): content(path) for path in folder.rglob("*")}


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def wait_for(condition, *processes):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        assert all(process.poll() is None for process in processes)
        time.sleep(0.05)
    return found
