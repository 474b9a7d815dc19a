"""The worker's pipes to its parent, and copying the worker between two steps with the engine's whole state."""

import os
import pickle
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

_FILES = Path("/proc/self/fd")


class Link:
    def __init__(self) -> None:
        self.inbox: BinaryIO = sys.stdin.buffer
        self.outbox: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Whatever the engine prints must stay out of the messages.
        self.folder = Path.cwd()

    def send(self, *message: Any) -> None:
        try:
            pickle.dump(message, self.outbox)
            self.outbox.flush()
        except OSError:
            self._orphaned()

    def receive(self) -> Any:
        try:
            return pickle.load(self.inbox)
        except EOFError:
            self._orphaned()

    def exit_with(self, *message: Any) -> NoReturn:
        self.send(*message)
        os._exit(1)

    def _orphaned(self) -> NoReturn:
        """The parent has hung up, or was killed before it could tidy up."""
        with suppress(OSError):
            os.chdir(self.folder.parent)
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(1)


def fork(link: Link, folder: Path) -> None:
    """Both copies return. The new one has moved to `folder`, whose pipes `in` and `out` are its link."""
    if sys.platform == "linux":
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Copies that end are reaped at once.
    copy = fork_into(folder)
    if copy == 0:
        os.setsid()  # It may outlive the original.
        link.inbox.close()
        link.outbox.close()
        link.folder, link.inbox, link.outbox = folder, (folder / "in").open("rb"), (folder / "out").open("wb")
    link.send("forked", copy is not None)


def fork_into(folder: Path) -> int | None:
    """Like `os.fork`, for a copy that works and writes in `folder`. None where the process cannot be copied."""
    if sys.platform != "linux" or len(list(Path("/proc/self/task").iterdir())) > 1:  # A copy has only one thread.
        return None
    own_files: dict[int, int] = {}
    try:
        for entry in list(_FILES.iterdir()):
            if entry.is_file():
                own_files[int(entry.name)] = _reopened(entry, folder)
        copy = os.fork()
    except OSError:
        copy = None

    if copy == 0:
        for number, own in own_files.items():
            os.dup2(own, number)
        os.chdir(folder)
    for own in own_files.values():
        os.close(own)
    return copy


def _reopened(entry: Path, folder: Path) -> int:
    """Open a file again for the copy. After a fork, both would share one position in it, such as in the weather."""
    import fcntl

    number = int(entry.name)
    if fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY:
        name = entry.readlink().name.removesuffix(" (deleted)")
        return os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    own = os.open(entry, os.O_RDONLY)
    os.lseek(own, os.lseek(number, 0, os.SEEK_CUR), os.SEEK_SET)
    return own
