"""Asking a model for a JSON object or a tool call: from the cache if it was asked before, or else from its server."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PureWindowsPath
from time import perf_counter
from typing import Any, NamedTuple

from cozy import limits
from cozy.llm.breaker import Breaker
from cozy.llm.cache import Cache
from cozy.llm.config import Config
from cozy.llm.server import Completion, NoReply, Server
from cozy.llm.text import object_in, turn_of

MOST_TOKENS = 2000  # Room for a model that thinks before it answers.

Message = Mapping[str, Any]
_Reader = Callable[[Message], dict[str, Any] | None]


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

    def ask(self, messages: Sequence[Message], schema: Mapping[str, Any]) -> Reply:
        """The messages must describe the schema too, and say "JSON", for servers that have only plain JSON mode."""
        form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        return self._reply(messages, {"response_format": form}, _object_of, "the reply is not a JSON object")

    def turn(self, messages: Sequence[Message], functions: Sequence[Mapping[str, Any]], *, must_call: bool) -> Reply:
        """One turn of a conversation with tools. The answer has `text`, and `calls` with `name` and `arguments`."""
        tools = [{"type": "function", "function": function} for function in functions]
        options = {"tools": tools} | ({"tool_choice": "required"} if must_call else {})
        return self._reply(messages, options, turn_of, "the reply has neither words nor a whole tool call")

    def _reply(self, messages: Sequence[Message], options: Mapping[str, Any], read: _Reader, unreadable: str) -> Reply:
        request = {
            "model": self.config.model,
            "messages": list(messages),
            "temperature": 0,
            "max_tokens": MOST_TOKENS,
            **options,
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
        reply = self._read(completion, read, unreadable)
        if self._cache:  # A bad reply is kept too: a replay has to fall back where the run did.
            reply = self._cache.keep(request, reply)
        return Reply(reply["answer"], reply["fault"], latency_s)

    def _read(self, completion: Completion, read: _Reader, fault: str) -> dict[str, Any]:
        answer = None
        if completion.message is None:
            fault = f"the reply is longer than {limits.REPLY_BYTES.most // 1024} kB"
        else:
            answer = self._server.scrubber.json(read(completion.message))
        # Some servers name a model by its file, whose folder does not belong in a published cache.
        served_by = PureWindowsPath(completion.served_by).name
        return {"answer": answer, "fault": fault if answer is None else "", "served_by": served_by}


def _object_of(message: Message) -> dict[str, Any] | None:
    return object_in(content) if isinstance(content := message.get("content"), str) else None
