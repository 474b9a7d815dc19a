"""Starting the engine's worker process, ahead of time where possible."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from cozy.base.child import Child
from cozy.building.energyplus.installation import Installation, installation

_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from worker.main import Worker; Worker(sys.argv[2]).run()"

_waiting: ContextVar[list[Child] | None] = ContextVar("waiting", default=None)


def launch(engine: Installation) -> Child:
    """A worker that waits for its job."""
    if waiting := _waiting.get():
        return waiting.pop()
    child = Child()
    child.start(
        [sys.executable, "-I", "-S", "-W", "ignore", "-c", _PROGRAM, str(Path(__file__).parent), str(engine.folder)]
    )
    return child


@contextmanager
def head_start() -> Iterator[None]:
    """The engine takes half a second to load before it needs a model. Let it, while the caller prepares one."""
    waiting = [launch(installation())]
    token = _waiting.set(waiting)
    try:
        yield
    finally:
        _waiting.reset(token)
        for child in waiting:
            child.close()
