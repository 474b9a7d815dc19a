"""A bounded conversation in which a model calls typed functions and reads their results."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from cozy.base.errors import InputError, suggest
from cozy.llm.text import AS_SENT, REFUSED_CALL, json_object, shortened
from cozy.scenario.documents import validate

if TYPE_CHECKING:
    from cozy.llm.client import Client, Message

MOST_CALLS_PER_TURN = 12
MOST_REPEATS = 3  # Turns in a row that bring nothing new. At temperature 0, more would be the same again.


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], object]  # From checked arguments to text or JSON data. Its InputError goes to the model.

    @property
    def function(self) -> dict[str, Any]:
        """As the API wants it, without pydantic's titles, which would only lengthen the prompt."""
        schema = self.arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return {"name": self.name, "description": self.description, "parameters": schema}


class Call(NamedTuple):
    name: str
    arguments: Mapping[str, Any] | None
    result: str  # What the model was told.
    failed: bool


class Conversation(NamedTuple):
    text: str  # The model's closing words.
    fault: str  # Why there are none, if the conversation failed.
    calls: Sequence[Call]
    turns: int


def converse(
    client: "Client",
    opening: Sequence["Message"],
    tools: Sequence[Tool],
    *,
    most_turns: int,
    lacking: Callable[[], str] = str,
) -> Conversation:
    """Let the model call tools until it answers in words.

    `lacking` says what must still be done. While there is any, the model must call a tool, and is told it if it does
    not. A wrong call is answered with the reason, so that the model can correct it.
    """
    messages, by_name = list(opening), {tool.name: tool for tool in tools}
    functions = [tool.function for tool in tools]
    calls: list[Call] = []
    repeats = 0
    for turn in range(1, most_turns + 1):
        reminder = lacking()
        answer, fault, _ = client.turn(messages, functions, must_call=bool(reminder))
        if fault.startswith(REFUSED_CALL):  # The call itself never arrived, so it has no name.
            made = [Call("", None, f"Error: {fault}", failed=True)]
            messages.append({"role": "user", "content": f"{made[0].result}\nTry again."})
        elif answer is None:
            return Conversation("", fault, calls, turn)
        elif len(answer["calls"]) > MOST_CALLS_PER_TURN:
            return Conversation("", f"the model made more than {MOST_CALLS_PER_TURN} calls at once", calls, turn)
        elif not answer["calls"] and not reminder:
            return Conversation(answer["text"], "", calls, turn)
        else:
            made = [_carry_out(by_name, call["name"], call["arguments"]) for call in answer["calls"]]
            messages += _sent_whole(_exchange(answer["text"], made, f"call{len(calls):03}"), answer.get("message"))
            if not made:
                messages.append({"role": "user", "content": reminder})
        repeats = repeats + 1 if all(call in calls for call in made) else 0
        calls += made
        if repeats == MOST_REPEATS:
            return Conversation("", f"the model did nothing new in {repeats} turns", calls, turn)
    return Conversation("", f"the model had not finished after {most_turns} turns", calls, most_turns)


def as_if_made(calls: Sequence[Call], then: str) -> list["Message"]:
    """Messages for an opening: calls that code has made, shown as the model's own, and what it is to do next."""
    return [*(_exchange("", calls, "earlier") if calls else []), {"role": "user", "content": then}]


def _carry_out(tools: Mapping[str, Tool], name: str, arguments: Mapping[str, Any] | None) -> Call:
    name = shortened(name, 64)
    try:
        if name not in tools:
            raise InputError(f"there is no tool '{name}'. {suggest(name, tools)}")
        if arguments is None:
            raise InputError("the arguments are not a JSON object.")
        result = tools[name].run(validate(tools[name].arguments, arguments, name))
    except InputError as error:
        return Call(name, arguments, f"Error: {shortened(str(error), 600)}", failed=True)
    return Call(name, arguments, result if isinstance(result, str) else json.dumps(result), failed=False)


def _exchange(text: str, calls: Sequence[Call], prefix: str) -> list["Message"]:
    """A turn and its results, as messages. The ids are ours: a server's are random, and would defeat the cache."""
    if not calls:
        return [{"role": "assistant", "content": text}]
    numbered = {f"{prefix}{number:02}": call for number, call in enumerate(calls)}
    asked = [
        {"id": key, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments or {})}}
        for key, call in numbered.items()
    ]
    results = [{"role": "tool", "tool_call_id": key, "content": call.result} for key, call in numbered.items()]
    return [{"role": "assistant", "content": text, "tool_calls": asked}, *results]


def _sent_whole(exchange: list["Message"], own: "Message | None") -> list["Message"]:
    """An exchange in which the server gets the model's own message back, since it may hold signed or hidden thinking.

    Calls that the model wrote in its text, or with broken arguments, go back in the form that servers can read.
    """
    ours, *results = exchange
    if own is None:
        return exchange
    listed = own["tool_calls"] if isinstance(own.get("tool_calls"), list) else []
    if len(listed) != len(results):
        return exchange
    whole = {key: value for key, value in own.items() if value not in (None, [])}  # Servers refuse some empty fields.
    whole |= {"role": "assistant", "content": own.get("content") or ""}
    calls = []
    for rebuilt, call in zip(ours.get("tool_calls", []), listed):
        function = call["function"] if _has_readable_arguments(call) else rebuilt["function"]
        calls.append(rebuilt | call | {"id": call.get("id") or rebuilt["id"], "function": function})
    if calls:
        whole["tool_calls"] = calls
    answered = [{**result, AS_SENT: {**result, "tool_call_id": call["id"]}} for result, call in zip(results, calls)]
    return [{**ours, AS_SENT: whole}, *answered]


def _has_readable_arguments(call: Mapping[str, Any]) -> bool:
    match call:
        case {"function": {"arguments": str(arguments)}}:
            return json_object(arguments) is not None
    return False
