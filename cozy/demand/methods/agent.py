"""An agent that profiles the household, keeps a ledger, and chooses among a portfolio of plans."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cozy.base.errors import InputError, suggest
from cozy.control.contract import Band
from cozy.demand.contract import Moment, Outcome, Request, Site
from cozy.demand.methods.agent_ledger import Entry, Proposal, entry_of, read_ledger, write_ledger
from cozy.demand.methods.agent_portfolio import portfolio
from cozy.demand.methods.agent_profile import profile_of
from cozy.demand.methods.agent_prompt import ask_for_choice
from cozy.demand.methods.horizon import Horizon
from cozy.demand.methods.rc_fit import commission
from cozy.home.plans import Plan
from cozy.llm.config import Config, is_set_up, load_config

_CHOOSERS = ("auto", "rule", "model")
_RULE = "It has the largest product of its worth and the estimated chance of consent."


class Agent:
    """`chooser` is `rule`, `model`, or `auto` for a language model if one is set up.

    With a folder as `memory`, it starts from the ledger that earlier runs left there, and adds to it.
    """

    def __init__(self, chooser: str = "auto", memory: str = "") -> None:
        self._client = None
        if config := _config(chooser):
            from cozy.llm.client import Client

            self._client = Client(config)
        self._folder = Path(memory).expanduser() if memory else None
        self._stored: list[Entry] = []
        self._ledger: list[Entry] = []  # What it may use: this run's entries, after the stored ones from before it.
        self._remembered: int | None = None

    @classmethod
    def manifest_facts(cls, chooser: str = "auto", memory: str = "") -> dict[str, Any]:
        config = _config(chooser)
        facts: dict[str, Any] = {"chooser": "model", "model": config.model} if config else {"chooser": "rule"}
        return facts | ({"reusable": False} if memory else {})

    def prepare(self, site: Site) -> None:
        self._file = self._folder and self._folder / f"{quote(f'{site.region}+{site.name}', safe='+')}+{site.seed}.json"
        if self._file:
            self._stored = read_ledger(self._file)
        house, self._held_out = commission(site)
        self._house = house if self._held_out.is_usable else None
        self._horizon = Horizon(house)

    def propose(self, request: Request) -> Plan:
        if self._remembered is None:  # What a later or the same day brought cannot be known yet.
            self._ledger = [entry for entry in self._stored if entry.start < request.start]
            self._remembered = len(self._ledger)
        profile = profile_of(request, self._ledger)
        candidates = portfolio(request, profile, self._house)
        by_model, said = None, ""
        if self._client:
            by_model, said = ask_for_choice(self._client, request, profile, self._ledger, candidates)
        chosen = by_model or max(candidates, key=lambda each: round(each.score, 6))
        self._proposal = Proposal(
            candidate=chosen.name,
            chosen_by="model" if by_model else "rule",
            expected_kwh=chosen.event_kwh,
            intrusion=chosen.intrusion,
            moved_h=dict(chosen.moved_h),
            warmer_k=dict(chosen.warmer_k),
            cooler_k=dict(chosen.cooler_k),
        )
        shown = ("event_kwh", "saving", "worth", "intrusion", "chance")
        facts = {
            **chosen.plan.facts,
            "candidate": chosen.name,
            "chosen_by": self._proposal.chosen_by,
            "fault": "" if by_model else said,
            "portfolio": {each.name: {key: round(getattr(each, key), 4) for key in shown} for each in candidates},
            "profile": profile.as_json(),
        }
        why = f"{chosen.plan.explanation} {said if by_model else _RULE}"
        return replace(chosen.plan, explanation=why, facts=facts, fallback=bool(self._client and not by_model))

    def steer(self, moment: Moment) -> Band | None:
        return self._horizon.steer(moment)

    def learn(self, outcome: Outcome) -> None:
        self._ledger.append(entry_of(self._proposal, outcome))
        if self._file:
            write_ledger(self._file, [*self._stored, *self._ledger])

    def facts(self) -> dict[str, Any]:
        own = self._ledger[self._remembered or 0 :]
        return {
            **{f"chosen_by_{by}": sum(entry.proposal.chosen_by == by for entry in own) for by in ("model", "rule")},
            "remembered": self._remembered or 0,
            "uses_house_model": self._house is not None,
            **self._held_out.named("held_out"),
            "ledger": [entry.model_dump(mode="json") for entry in own],
        }


def _config(chooser: str) -> Config | None:
    if chooser not in _CHOOSERS:
        raise InputError(f"Method 'agent' has no chooser '{chooser}'. {suggest(chooser, _CHOOSERS)}")
    return load_config() if chooser == "model" or (chooser == "auto" and is_set_up()) else None
