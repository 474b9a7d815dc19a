"""`python functional_test.py`: a short run that checks its own output."""

import json
import sys
from pathlib import Path

from cozy.base.files import shipped
from cozy.cli import main

DAYS = 7


def functional_test() -> None:
    from cozy.scoring.store import new_result_folder

    office, folder = shipped("models") / "office", new_result_folder()
    files = {"-b": office / "Paris" / "in.fmu", "-o": office / "trajectories", "-p": office / "occ_config.txt"}
    flags = {"-s": "maj", "--feedback": "s1_75", "--start": "01-09", "--days": DAYS, "--out": folder, **files}
    try:
        main([str(word) for flag in flags.items() for word in flag])
    except SystemExit as stop:
        if stop.code:
            raise
    daily = folder / "majs1_75.json"
    problems = check_daily(daily)
    if problems:
        sys.exit(f"The functional test failed: {'; '.join(problems)}. See {daily}")
    print(f"The functional test passed: {daily.as_posix()}")


def check_daily(path: Path) -> list[str]:
    """What is wrong with the daily file of a January week in Paris."""
    days = list(json.loads(path.read_text(encoding="utf-8")).values())
    last, heating_j = days[-1], [day["heating_consumption"] for day in days]
    expectations = {
        f"it should have {DAYS} days": len(days) == DAYS,
        "heating should use energy": heating_j[-1] > 0,
        "running totals should never fall": heating_j == sorted(heating_j),
        "18 people should have voted": len(last["itc"]) == 18 and last["total_itc"] > 0,
        "people's ITC should add to the total": abs(sum(last["itc"].values()) - last["total_itc"]) < 1e-6,
        "equality should add to zero": abs(sum(last["equality"].values())) < 1e-6,
    }
    return [expectation for expectation, holds in expectations.items() if not holds]
