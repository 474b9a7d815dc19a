"""Asking a model for a JSON object or a tool call: from the cache if it was asked before, or else from its server."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import PureWindowsPath
from time import monotonic, perf_counter
from typing import Any, NamedTuple

from cozy.base import limits
from cozy.llm.cache import Cache
from cozy.llm.config import ModelConfig
from cozy.llm.server import Completion, NoReply, Server
from cozy.llm.text import AS_SENT, HIDDEN, object_in, turn_of

MOST_TOKENS = 2000  # Room for a model that thinks before it answers.

Message = Mapping[str, Any]
_Reader = Callable[[Message], dict[str, Any] | None]

PATIENCE = 5


class Breaker:
    """A circuit breaker, so that the time-outs of a server that is down cannot add up to days.

    After PATIENCE failures in a row it skips one request, then two, four and so on, for `longest_s` at most.
    """

    def __init__(self, longest_s: float) -> None:
        self._longest_s = longest_s
        self._failures, self._to_skip, self._until = 0, 0, 0.0

    def allows(self) -> bool:
        if self._to_skip and monotonic() < self._until:
            self._to_skip -= 1
            return False
        return True

    def record(self, replied: bool) -> None:
        self._failures = 0 if replied else self._failures + 1
        self._to_skip = 1 << min(self._failures - PATIENCE, 30) if self._failures >= PATIENCE else 0
        self._until = monotonic() + self._longest_s


class ModelReply(NamedTuple):
    answer: Mapping[str, Any] | None  # Its strings are printable and hold no key. The caller checks the rest.
    fault: str  # Why there is no answer.
    latency_s: float | None  # None where the server was not asked.


class Client:
    """One run's use of a model. A wrong set-up raises InputError; any other trouble is a reply without an answer."""

    def __init__(self, config: ModelConfig, *, cached: bool = True) -> None:
        self.config = config
        self._server = Server(config)
        self._cache = Cache(config) if cached else None
        self._breaker = Breaker(longest_s=10 * config.timeout_s)
        if not self._cache or self._cache.is_empty:
            self._server.reach()  # It cannot be a replay, so fail before anything slow has started.

    def ask(self, messages: Sequence[Message], schema: Mapping[str, Any]) -> ModelReply:
        """Ask for a JSON object. For servers with only plain JSON mode, the messages must say "JSON" and its form."""
        form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        return self._reply(messages, {"response_format": form}, _object_of, "the reply is not a JSON object")

    def turn(
        self, messages: Sequence[Message], functions: Sequence[Mapping[str, Any]], *, must_call: bool
    ) -> ModelReply:
        """One turn of a conversation with tools. The answer has `text`, and `calls` with `name` and `arguments`.

        It may also have `message`, the model's own, which is only for sending back.
        """
        tools = [{"type": "function", "function": function} for function in functions]
        options = {"tools": tools} | ({"tool_choice": "required"} if must_call else {})
        return self._reply(messages, options, turn_of, "the reply has neither words nor a whole tool call")

    def _reply(
        self, messages: Sequence[Message], options: Mapping[str, Any], read: _Reader, unreadable: str
    ) -> ModelReply:
        request = {
            "model": self.config.model,
            "messages": [{key: value for key, value in each.items() if key != AS_SENT} for each in messages],
            "temperature": 0,
            "max_tokens": MOST_TOKENS,
            **options,
        }
        if self._cache:
            kept = self._cache.get(request)
            if kept:
                return self._as_reply(kept, None)
            self._server.reach(f", and {self._cache.folder} lacks a reply that this run needs")
        if not self._breaker.allows():
            return ModelReply(None, "not asked, since the server keeps failing", None)

        started = perf_counter()
        try:
            completion = self._server.complete(request | {"messages": [each.get(AS_SENT, each) for each in messages]})
        except NoReply as fault:  # It says nothing about the model, so it is not kept.
            self._breaker.record(replied=False)
            return ModelReply(None, str(fault), perf_counter() - started)
        latency_s = perf_counter() - started
        self._breaker.record(replied=True)
        reply = self._read(completion, read, unreadable)
        if self._cache:  # A bad reply is kept too: a replay has to fall back where the run did.
            reply = self._cache.keep(request, reply)
        return self._as_reply(reply, latency_s)

    def _read(self, completion: Completion, read: _Reader, unreadable: str) -> dict[str, Any]:
        """A reply as the cache keeps it."""
        scrubber = self._server.scrubber
        answer = None if completion.fault else scrubber.json(read(completion.message))
        fault = (completion.fault or unreadable) if answer is None else ""
        # Some servers name a model by its file, whose folder does not belong in a published cache.
        reply = {"answer": answer, "fault": fault, "served_by": PureWindowsPath(completion.served_by).name}
        # Scrubbing would spoil a signed message, so one with a secret in it is not kept at all.
        if (
            answer
            and read is turn_of
            and HIDDEN not in json.dumps([answer, scrubber.json(completion.message, limits.NESTING.most)])
        ):
            reply["message"] = completion.message
        return reply

    def _as_reply(self, kept: Mapping[str, Any], latency_s: float | None) -> ModelReply:
        answer = self._server.scrubber.json(kept["answer"])
        if answer and "message" in kept:
            answer["message"] = kept["message"]
        return ModelReply(answer, self._server.scrubber.line(kept["fault"]), latency_s)


def _object_of(message: Message) -> dict[str, Any] | None:
    content = message.get("content")
    return object_in(content) if isinstance(content, str) else None
