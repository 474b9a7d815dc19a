"""Calling a method, with its faults turned into clear errors."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

from cozy.base.errors import StrategyError
from cozy.base.plugins import guarded
from cozy.control.contract import Band, as_command
from cozy.control.loader import Strategy
from cozy.demand.contract import Moment
from cozy.home.plans import Plan


class Caller:
    """One run's instance of a method."""

    def __init__(self, method: Strategy) -> None:
        self._who = f"Method '{method.label}'"
        self._instance = guarded(self._who, "while it was being created", partial(method.source, **method.arguments))

    def has(self, name: str) -> bool:
        return callable(getattr(self._instance, name, None))

    def call(self, name: str, *arguments: object, day: datetime | None = None) -> Any:
        """Call one of the method's functions. Returns None if it lacks that one."""
        occasion = f"in {name}" + (f" on {day:%Y-%m-%d}" if day else "")
        return guarded(self._who, occasion, getattr(self._instance, name), *arguments) if self.has(name) else None

    def steer(self, moment: Moment, agreed: Plan) -> Band:
        """The method's band for one round, clipped to the agreed leeway."""
        index = moment.round
        planned, leeway_k = Band(agreed.heating_c[index], agreed.cooling_c[index]), agreed.leeway_k[index]
        answer = self.call("steer", moment, day=moment.request.start)
        if answer is None:
            return planned
        try:
            band = as_command(answer, finite=True) if isinstance(answer, tuple | list) else None
            if not isinstance(band, Band):
                raise ValueError(f"{answer!r:.80}. Give (heating_c, cooling_c), or None")
        except ValueError as error:
            raise StrategyError(f"{self._who}: steer returned {error}.") from None
        return Band(*(min(max(wanted, centre - leeway_k), centre + leeway_k) for wanted, centre in zip(band, planned)))

    def plain(self, facts: object) -> dict[str, Any]:
        """A copy of some facts that JSON can hold. What is not finite becomes null."""
        try:
            if not isinstance(facts, Mapping | None):
                raise TypeError(f"{facts!r:.80} is not a dict")
            text = json.dumps(
                dict(facts or {}), default=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd)
            )
        except (TypeError, ValueError) as error:
            raise StrategyError(f"{self._who} gave facts that JSON cannot hold: {error}.") from None
        return dict(json.loads(text, parse_constant=lambda name: None))
