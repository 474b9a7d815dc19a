"""The worker's line to its parent."""

import os
import pickle
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn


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

    def leave(self, *message: Any) -> NoReturn:
        self.send(*message)
        os._exit(1)

    def _orphaned(self) -> NoReturn:
        """The parent has hung up, or was killed before it could tidy up."""
        with suppress(OSError):
            os.chdir(self.folder.parent)
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(1)
