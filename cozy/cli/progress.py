"""Showing how far the runs are: bars in a terminal, and a line now and then in a log."""

from collections.abc import Sequence
from typing import Self

from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from cozy.cli.terminal import err, note


class RunProgress:
    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._shares = names, [0.0] * len(names)
        self._said: set[str] = set()
        self._logged_tenths = 0
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        self._bars = Progress(*columns, console=err, transient=True, refresh_per_second=4, disable=not err.is_terminal)
        self._whole = self._bars.add_task(f"All {len(names)} runs" if len(names) > 1 else names[0], total=len(names))
        self._tasks: dict[int, TaskID] = {}

    def update(self, index: int, share: float, notes: Sequence[str] = ()) -> None:
        """Each note is shown once, however many runs have it."""
        for text in notes:
            if text not in self._said:
                self._said.add(text)
                note(text)
        self._shares[index] = share
        self._bars.update(self._whole, completed=sum(self._shares))
        if len(self._names) > 1:
            if index not in self._tasks:
                self._tasks[index] = self._bars.add_task(f"  {self._names[index]}", total=1)
            self._bars.update(self._tasks[index], completed=share, visible=share < 1)
        tenths = int(10 * sum(self._shares) / len(self._shares))
        if not err.is_terminal and tenths > self._logged_tenths:
            self._logged_tenths = tenths
            err.print(f"{10 * tenths}% simulated")

    def fail(self, index: int, message: str) -> None:
        text = "The same error as above." if message in self._said else message
        self._said.add(message)
        err.print(f"Error in {self._names[index]}: {text}", style="red", soft_wrap=True)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bars.stop()
