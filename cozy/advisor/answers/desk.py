"""Calling tools for one question, and keeping what they gave as its evidence."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any, ParamSpec, TypeVar

from pydantic import SerializeAsAny

from cozy.advisor.results import Record, Result
from cozy.base.errors import InputError

P = ParamSpec("P")
R = TypeVar("R", bound=Result)


class Evidence(Record):
    """A tool's result, or why it had none."""

    tool: str
    arguments: dict[str, Any]
    result: SerializeAsAny[Result] | None = None
    error: str | None = None

    def digest(self) -> Any:
        """What a language model is shown, and so all that an answer may rest on."""
        return _brief(self.result.model_dump(exclude={"series"}, exclude_none=True)) if self.result else self.error


class Desk:
    def __init__(self) -> None:
        self.evidence: list[Evidence] = []

    def call(self, tool: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Give arguments by name. A call that was made before is not made again."""
        given = {name: value for name, value in kwargs.items() if value is not None}
        for each in self.evidence:
            if (each.tool, each.arguments) == (tool.__name__, given) and each.result:
                return each.result  # type: ignore[return-value]
        try:
            result = tool(*args, **kwargs)
        except InputError as error:
            self.evidence.append(Evidence(tool=tool.__name__, arguments=given, error=str(error)))
            raise
        self.evidence.append(Evidence(tool=tool.__name__, arguments=given, result=result))
        return result

    def attempt(self, tool: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        """For a result that the answer can do without."""
        try:
            return self.call(tool, *args, **kwargs)
        except InputError:
            return None


def _brief(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _brief(part) for key, part in value.items() if part != []}
    if isinstance(value, list | tuple):
        return list(map(_brief, value))
    if isinstance(value, date):
        return f"{value:%A} {value.day} {value:%B}" + (
            f" {value:%H:%M}" if isinstance(value, datetime) else f" {value.year}"
        )
    return value
