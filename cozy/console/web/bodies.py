"""What the routes accept. A number must be a finite JSON number, and a misspelt field is refused."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cozy.console.overrides import Wish
from cozy.console.pace import FASTEST
from cozy.console.what_if import MOST_HOURS

Name = Annotated[str, Field(max_length=200)]
Zone = Annotated[Name | None, Field(description="Left out, every controlled zone.")]
Setpoint = Annotated[float | None, Field(description="In °C. Left out, it stays as it is.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Command(Body):
    reason: str = Field(default="", max_length=200, description="For the audit trail.")


class Band(Body):
    cooling_setpoint_c: Setpoint = None
    heating_setpoint_c: Setpoint = None
    zone: Zone = None

    @property
    def wish(self) -> Wish:
        return Wish(self.heating_setpoint_c, self.cooling_setpoint_c, self.zone)


class SetpointCommand(Command, Band):
    model_config = ConfigDict(json_schema_extra={"examples": [{"cooling_setpoint_c": 25}]})


class ReleaseCommand(Command):
    model_config = ConfigDict(json_schema_extra={"examples": [{"to": "strategy"}]})

    zone: Zone = None
    to: Literal["strategy", "schedule"] = Field(default="strategy", description="Who takes over.")


class VoteCommand(Command):
    person: Name | int
    vote: int = Field(ge=-3, le=3, description="From -3 (cold) to 3 (hot).")


class SpeedCommand(Command):
    speed: float = Field(gt=0, le=FASTEST, description="Simulated seconds a second.", examples=[600])


class StrategyCommand(Command):
    strategy: Name = Field(description="One of /api/config's; a built-in one may have settings.", examples=["fair"])


class WhatIfQuestion(Band):
    model_config = ConfigDict(json_schema_extra={"examples": [{"cooling_setpoint_c": 26, "hours": 4}]})

    hours: float = Field(default=4, gt=0, le=MOST_HOURS, description="Rounded up to whole rounds.")
