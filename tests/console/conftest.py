from contextlib import ExitStack
from datetime import time

import pytest

from cozy.console.service import Service
from cozy.scoring.store import Store
from tests.console.support import FLAT_OUT, Server


@pytest.fixture
def service(tmp_path, scenario):
    """Starts services of the two-room box, paused at 10:00 unless told otherwise."""
    with ExitStack() as stack:

        def start(strategy="maj", baseline=None, made=None, **options):
            options = {"speed": FLAT_OUT, "paused": True, "watch_from": time(10)} | options
            return stack.enter_context(
                Service(made or scenario(), strategy, baseline, Store(tmp_path / "out"), **options)
            )

        yield start


@pytest.fixture
def server(tmp_path, flags):
    """Starts `cozy serve` on the box, each on a free port."""
    with ExitStack() as stack:
        yield lambda *more, **options: stack.enter_context(Server(tmp_path, *flags, *more, **options))
