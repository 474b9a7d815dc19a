"""One question on its way to an answer, and the steps that several topics share."""

from collections.abc import Iterator
from functools import cached_property

from cozy.advisor.answers import when, wording
from cozy.advisor.answers.desk import Desk
from cozy.advisor.answers.question import Question
from cozy.advisor.answers.routing import needs_of
from cozy.advisor.home import BATTERY
from cozy.advisor.timeline import DAY
from cozy.advisor.tools import Tools

_MOST_WAYS = 6


class Declined(Exception):
    """The message says what can be asked instead."""


class Inquiry:
    def __init__(self, tools: Tools, desk: Desk, typed: str) -> None:
        self.tools, self.call, self.attempt, self.question = tools, desk.call, desk.attempt, Question.of(typed)
        self.home, self.today = tools._context.known_home, tools._context.today
        self.movable = self.home.movable if self.home else []
        self.devices = self.question.devices([*self.movable, BATTERY])
        self.needs = needs_of(self.question, self.devices)

    @cached_property
    def day(self) -> str:
        return str(when.coming_day(self.question.text, self.today) or self.today + DAY)

    @property
    def period(self) -> dict[str, str]:
        return dict(zip(("first_day", "last_day"), map(str, when.past_days(self.question.text, self.today) or ())))

    @property
    def ways_wanted(self) -> int:
        return min(self.question.count() or 3, _MOST_WAYS)

    def quoted(self, query: str, most: int = 1) -> Iterator[str]:
        yield from map(wording.tip, self.call(self.tools.search_tips, query=query, most=most).passages)

    def tips(self) -> Iterator[str]:
        yield from self.quoted(self.question.text, self.ways_wanted if self.needs == ["search_tips"] else 1)
