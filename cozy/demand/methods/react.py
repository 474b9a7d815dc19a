"""A language model that reasons and acts through tools, in the manner of HEMA."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cozy.demand.contract import Request
from cozy.demand.methods.react_tools import Draft
from cozy.home.plans import Plan
from cozy.llm.config import load_config
from cozy.llm.text import shortened
from cozy.llm.tools import Call, as_if_made, converse

MOST_TURNS = 12

_INSTRUCTIONS = (
    "You manage a home's power. Use the tools to keep its devices out of the event, cheaply and in a way that the "
    "residents will accept. A higher cooling setpoint uses less power. Times are HH:MM, on the hour or half hour."
)


class React:
    """No other planner stands in for the model. If a conversation fails, what the model had set is all there is."""

    def __init__(self) -> None:
        config = load_config()  # It says so if the extra is missing, which the next import would not.
        from cozy.llm.client import Client

        self._client = Client(config)
        self._counts = Counter(dict.fromkeys(("conversations", "finished", "turns", "calls", "wrong_calls"), 0))

    @classmethod
    def manifest_facts(cls) -> dict[str, Any]:
        return {"model": load_config().model}

    def propose(self, request: Request) -> Plan:
        draft, event = Draft(request), request.event
        hours = f"from {event.start:%H:%M} to {event.end:%H:%M}"
        task = f"Plan the 24 hours from {request.start:%H:%M}. The event is {hours}."
        opening: list[Mapping[str, Any]] = [
            {"role": "system", "content": _INSTRUCTIONS},
            {"role": "user", "content": task},
        ]
        # Every plan needs these, and a small model that has seen one call makes the next in the same form.
        looked = [Call("list_devices", {}, draft.devices(), failed=False)]
        opening += as_if_made(looked, draft.lacking() or "Improve the plan if you can, and then explain it.")
        text, fault, calls, turns = converse(
            self._client, opening, draft.tools(), most_turns=MOST_TURNS, lacking=draft.lacking
        )
        wrong = sum(call.failed for call in calls)
        self._counts.update(conversations=1, finished=int(not fault), turns=turns, calls=len(calls), wrong_calls=wrong)
        plan = draft.plan
        if fault and plan == request.ordinary:
            # The ordinary day would be accepted, and score for a model that did nothing. This runs no device, and so is
            # rejected and counted.
            nothing_kw = (0.0,) * request.home.rounds
            plan = replace(plan, starts={}, water_kw=nothing_kw, ev_kw=nothing_kw)
        facts = {"turns": turns, "fault": fault, "calls": [call._asdict() for call in calls]}
        return replace(plan, explanation=shortened(fault or text, 400), facts=facts, fallback=bool(fault))

    def facts(self) -> dict[str, Any]:
        return dict(self._counts)
