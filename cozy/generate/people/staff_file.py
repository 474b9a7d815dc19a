"""The keys of a staff list, with their defaults and limits."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cozy.base import limits
from cozy.scenario.settings import WEEKDAYS, ClockTime, Day, Lower, Settings, Weekday

OUTSIDE, DESK = "outside", "desk"


def _one_line(text: str) -> str:
    if not (name := text.strip()) or len(name.splitlines()) > 1 or any(mark < " " or mark == "\x7f" for mark in name):
        raise ValueError(f"{text!r} is not a name. Write some text, on one line")
    return name


def _ordered(window: tuple[str, str]) -> tuple[str, str]:
    if window[0] > window[1]:
        raise ValueError("this is [earliest, latest] on a 24-hour clock: put the earlier first")
    return window


def _values(value: Any) -> Any:
    if isinstance(value, int) and 1 <= value <= 1000:
        return list(range(1, value + 1))
    if not isinstance(value, list) or not value:
        raise ValueError('write a count from 1 to 1000, or a list such as ["A", "B"]')
    return value


def _full_date(text: str) -> str:
    if len(text) < 10:
        raise ValueError(f"'{text}' has no year. Write it as 2023-{text}")
    return text


_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_OneOrTwo = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value, value])

Name = Annotated[str, AfterValidator(_one_line)]
Names = Annotated[tuple[Name, ...], _OneOrMore]
Days = Annotated[tuple[Annotated[Weekday, Lower], ...], _OneOrMore]
Window = Annotated[tuple[ClockTime, ClockTime], _OneOrTwo, AfterValidator(_ordered)]
Share = Annotated[float, Field(ge=0, le=1)]
FullDate = Annotated[Day, AfterValidator(_full_date)]


class Habits(Settings):
    """A working day. `[habits]` holds for everyone, and a `[[people]]` table may change any of it."""

    days: Days = WEEKDAYS[:5]
    arrive: Window = ("08:00", "09:30")
    leave: Window = ("16:30", "18:30")
    absence: Share = 0.1
    lunch: Window = ("11:45", "13:15")
    lunch_minutes: int = Field(default=45, ge=0, le=240)
    lunch_places: Names = (DESK, OUTSIDE)
    breaks: int = Field(default=2, ge=0, le=12)
    break_minutes: int = Field(default=10, ge=1, le=120)
    break_places: Names = ()


class Room(Settings):
    name: Name
    capacity: int | None = Field(default=None, ge=1, le=limits.PEOPLE.most)


class People(Habits):
    """One person, or `count` alike."""

    desk: Name
    count: int = Field(default=1, ge=1, le=limits.PEOPLE.most)
    name: Name | None = None
    job: Name | None = None
    gender: Annotated[Literal["female", "male", "other"], Lower] | None = None
    age: float | None = Field(default=None, ge=0, le=120)
    weight_level: int | None = Field(default=None, ge=1, le=3)
    met: float | None = Field(default=None, ge=0.7, le=4)
    preference: Annotated[Literal["cold", "neutral", "warm"], Lower] | None = None


class Meeting(Settings):
    name: Name | None = None
    room: Name
    days: Days
    weeks: Annotated[tuple[Annotated[int, Field(ge=1, le=5)], ...], _OneOrMore] = (1, 2, 3, 4, 5)
    start: ClockTime
    minutes: int = Field(default=60, ge=1, le=1440)
    who: Names | None = None
    attendance: Share = 1.0


class StaffFile(Settings):
    format: Literal[1] = 1
    start: FullDate | None = None
    end: FullDate | None = None
    holidays: Annotated[tuple[Day, ...], _OneOrMore] = ()
    repeat: dict[str, Annotated[tuple[Name, ...], BeforeValidator(_values)]] = Field(default_factory=dict)
    habits: Habits = Habits()
    rooms: tuple[Room, ...]
    people: tuple[People, ...]
    meetings: tuple[Meeting, ...] = ()

    @model_validator(mode="after")
    def _whole_period(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("start and end go together: give both or neither")
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"start ({self.start}) is after end ({self.end}): swap them")
        return self

    @property
    def covered(self) -> tuple[date, date] | None:
        return (date.fromisoformat(self.start), date.fromisoformat(self.end)) if self.start and self.end else None
