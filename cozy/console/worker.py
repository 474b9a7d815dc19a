"""The process in which a strategy decides, and the questions that it is sent."""

import multiprocessing
import os
import random
import signal
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from types import MappingProxyType
from typing import Any, NamedTuple

from cozy.base.draws import GlobalGenerators
from cozy.base.errors import CozyError
from cozy.conditions.pmv import one_zone_pmv
from cozy.console.answers import answer
from cozy.control.contract import Observation
from cozy.strategies import find_strategy

FORK = "fork"
_COPY_LIFE_S = 600  # In case the server is killed before it can end a copy that hangs.


class Question(NamedTuple):
    observation: Observation  # With plain dicts, which can be pickled.
    centres_c: dict[str, float]
    forecast_at: Any  # It is large, and so is sent only once.


def question(observation: Observation, centres_c: Mapping[str, float], with_forecast: bool) -> Question:
    forecast: Any = observation.forecast
    return Question(_recast(observation, dict, None), dict(centres_c), forecast.func if with_forecast else None)


def work(pipe: Any, wanted: str, seed: int) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # The server hears Ctrl-C, and ends this process in its own time.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with GlobalGenerators(seed):
        _answer_questions(pipe, wanted)


def _answer_questions(pipe: Any, wanted: str) -> None:
    try:
        strategy = find_strategy(wanted)
        decide, rule = strategy.start(), strategy.set_point_rule
    except CozyError as error:
        pipe.send(("", False, str(error)))
        return
    if strategy.is_controller:
        one_zone_pmv(23.0, None, None, 0.6)  # Its first use takes seconds, which would make a prompt strategy late.
    pipe.send((strategy.label, strategy.is_controller, ""))

    forecast_at: Any = None
    with suppress(EOFError, OSError):
        while True:
            if (message := pipe.recv()) == FORK:
                pipe = _fork(pipe)
                continue
            seen, forecast_at = message.observation, message.forecast_at or forecast_at
            seen = _recast(seen, MappingProxyType, forecast_at and partial(forecast_at, seen.time))
            pipe.send(answer(decide, rule, seen, message.centres_c))
            with suppress(OSError, ValueError):
                sys.stdout.flush()
    os._exit(0)  # A copy must not run the original's exit handlers, nor flush its files.


def _recast(observation: Observation, kind: Any, forecast: Any) -> Observation:
    zones = {name: zone._replace(votes=kind(zone.votes)) for name, zone in observation.zones.items()}
    return observation._replace(zones=kind(zones), p_loss=kind(observation.p_loss), forecast=forecast)


def _fork(pipe: Any) -> Any:
    """Both copies return, each with its own pipe."""
    theirs, dice = Connection(recv_handle(pipe)), random.getstate()
    if pid := os.fork():
        theirs.close()
        threading.Thread(target=os.waitpid, args=(pid, 0), daemon=True).start()
        return pipe
    pipe.close()
    random.setstate(dice)  # Python seeds it anew in a fork.
    signal.alarm(_COPY_LIFE_S)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    theirs.send(os.getpid())
    return theirs


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
