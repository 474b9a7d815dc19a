"""Where a strategy runs. Users' code and language models get a process of their own, and so can harm nothing."""

import multiprocessing
import os
import signal
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import copy, deepcopy
from multiprocessing.reduction import send_handle
from typing import Any, Self

from cozy.base.errors import InputError
from cozy.console import worker
from cozy.console.answers import Answer, Decider, answer, at_once
from cozy.control import adapters
from cozy.control.contract import Observation
from cozy.control.loader import Strategy, split_settings
from cozy.strategies import BUILT_IN, find_strategy

_START_S = 120
_ASKS_A_SERVER = "llm"
ENDED = "the strategy's process has ended. Restart the strategy, or choose another"


def is_built_in(wanted: str) -> bool:
    return split_settings(wanted)[0].lower() in BUILT_IN


def start_decider(wanted: str, seed: int) -> Decider:
    """Raises InputError for a strategy that cannot start."""
    asks_a_server = split_settings(wanted)[0].lower() == _ASKS_A_SERVER
    if is_built_in(wanted) and not asks_a_server:
        return Inside(find_strategy(wanted))
    return Apart(wanted, seed, can_copy=hasattr(os, "fork") and not asks_a_server)


class Inside:
    """One of cozy's own strategies, which are quick and never hang."""

    def __init__(self, strategy: Strategy) -> None:
        self.label, self.is_controller, self._strategy = strategy.label, strategy.is_controller, strategy
        self._controller = strategy.source(**strategy.settings) if strategy.is_controller else None

    def ask(self, observation: Observation, centres_c: Mapping[str, float]) -> Future[Answer]:
        kept: Any = lambda: self._controller  # noqa: E731
        decide = adapters.controller(self.label, kept, {}) if self.is_controller else self._strategy.start()
        return at_once(answer(decide, None, observation, centres_c))

    def copy(self) -> Self:
        twin = copy(self)
        twin._controller = deepcopy(self._controller)
        return twin

    def close(self) -> None:
        pass


class Apart:
    """A strategy in a `worker`. One thread does all the talking, so that nobody else ever waits on the pipe."""

    def __init__(self, wanted: str, seed: int, can_copy: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=worker.work, args=(theirs, wanted, seed))
        self._process.start()
        theirs.close()
        self._talker, self._can_copy, self._has_forecast = ThreadPoolExecutor(1), can_copy, False
        try:
            if not self._pipe.poll(_START_S):
                raise InputError(f"Strategy '{wanted}' did not start within {_START_S} s. Look for a hang as it loads.")
            try:
                self.label, self.is_controller, refusal = self._pipe.recv()
            except (EOFError, OSError):
                refusal = f"Strategy '{wanted}' ended its process as it started. Try it with `cozy check -s`."
            if refusal:
                raise InputError(refusal)
        except BaseException:
            self.close()
            raise

    def ask(self, observation: Observation, centres_c: Mapping[str, float]) -> Future[Answer]:
        with_forecast, self._has_forecast = self.is_controller and not self._has_forecast, True
        return self._talker.submit(_exchange, self._pipe, worker.question(observation, centres_c, with_forecast))

    def copy(self) -> "_Copy | None":
        if not self._can_copy:
            return None
        ours, theirs = multiprocessing.Pipe()

        def fork() -> None:
            with theirs, suppress(OSError):
                self._pipe.send(worker.FORK)
                send_handle(self._pipe, theirs.fileno(), self._process.pid)

        forking = self._talker.submit(fork)
        forking.add_done_callback(lambda _: theirs.close())
        return _Copy(self, ours, forking, self._has_forecast)

    def close(self) -> None:
        if hasattr(os, "killpg") and self._process.pid and self._process.exitcode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)  # With its copies, and any programs that it started.
        self._process.kill()
        self._process.join()
        self._talker.shutdown(wait=False, cancel_futures=True)


class _Copy:
    """A fork of a worker, for a what-if."""

    def __init__(self, original: Decider, pipe: Any, forking: Future[None], has_forecast: bool) -> None:
        self.label, self.is_controller = original.label, original.is_controller
        self._pipe, self._forking, self._has_forecast = pipe, forking, has_forecast
        self._talker = ThreadPoolExecutor(1)
        self._pid: Future[int] = self._talker.submit(pipe.recv)
        self._latest = at_once(Answer())

    def ask(self, observation: Observation, centres_c: Mapping[str, float]) -> Future[Answer]:
        with_forecast, self._has_forecast = self.is_controller and not self._has_forecast, True
        question = worker.question(observation, centres_c, with_forecast)
        self._latest = self._talker.submit(_exchange, self._pipe, question)
        return self._latest

    def copy(self) -> None:
        return None

    def close(self) -> None:
        self._forking.cancel()
        if not self._latest.done() and self._pid.done() and not self._pid.exception():
            with suppress(OSError):
                os.kill(self._pid.result(), signal.SIGKILL)
        self._talker.submit(self._pipe.close)  # An idle copy ends when it sees that.
        self._talker.shutdown(wait=False)


def _exchange(pipe: Any, question: worker.Question) -> Answer:
    try:
        pipe.send(question)
        reply: Answer = pipe.recv()
    except (EOFError, OSError):
        return Answer(fault=ENDED)
    return reply
