"""Asking a model for a JSON object: from the cache where it was asked before, and otherwise from its server."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from time import perf_counter
from typing import Any, NamedTuple

from cozy.llm.breaker import Breaker
from cozy.llm.cache import Cache
from cozy.llm.config import Config
from cozy.llm.exchange import MOST_BYTES
from cozy.llm.server import Completion, NoReply, Server
from cozy.llm.text import object_in

MOST_TOKENS = 2000  # Room for a model that thinks before it answers.


class Reply(NamedTuple):
    answer: Mapping[str, Any] | None  # Its strings are printable and hold no key. The caller checks the rest.
    fault: str  # Why there is no answer.
    latency_s: float | None  # None where the server was not asked.


class Client:
    """One run's use of a model. A wrong set-up raises InputError; any other trouble is a reply without an answer."""

    def __init__(self, config: Config, *, cached: bool = True) -> None:
        self.config = config
        self._server = Server(config)
        self._cache = Cache(config) if cached else None
        self._breaker = Breaker(longest_s=10 * config.timeout_s)
        if not self._cache or self._cache.is_empty:
            self._server.reach()  # It cannot be a replay, so fail before anything slow has started.

    def ask(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any]) -> Reply:
        """The messages must describe the schema too, and say "JSON", for servers that have only plain JSON mode."""
        request = {
            "model": self.config.model,
            "messages": list(messages),
            "temperature": 0,
            "max_tokens": MOST_TOKENS,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
        }
        if self._cache:
            if kept := self._cache.get(request):
                return Reply(
                    self._server.scrubber.json(kept["answer"]), self._server.scrubber.line(kept["fault"]), None
                )
            self._server.reach(f", and {self._cache.folder} lacks a reply that this run needs")
        if not self._breaker.allows():
            return Reply(None, "not asked, since the server keeps failing", None)

        started = perf_counter()
        try:
            completion = self._server.complete(request)
        except NoReply as fault:  # It says nothing about the model, so it is not kept.
            self._breaker.record(replied=False)
            return Reply(None, str(fault), perf_counter() - started)
        latency_s = perf_counter() - started
        self._breaker.record(replied=True)
        reply = self._read(completion)
        if self._cache:  # A bad reply is kept too: a replay has to fall back where the run did.
            reply = self._cache.keep(request, reply)
        return Reply(reply["answer"], reply["fault"], latency_s)

    def _read(self, completion: Completion) -> dict[str, Any]:
        answer, fault = None, "the reply is not a JSON object"
        if completion.message is None:
            fault = f"the reply is longer than {MOST_BYTES // 1024} kB"
        elif isinstance(content := completion.message.get("content"), str):
            answer = self._server.scrubber.json(object_in(content))
        # Some servers name a model by its file, whose folder does not belong in a published cache.
        served_by = PureWindowsPath(completion.served_by).name
        return {"answer": answer, "fault": fault if answer is None else "", "served_by": served_by}
