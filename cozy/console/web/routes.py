"""The REST routes. Each is a line or two over the service."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query
from fastapi.responses import PlainTextResponse

from cozy.base.errors import InputError, suggest
from cozy.console import views
from cozy.console.overrides import Sender
from cozy.console.report import as_markdown
from cozy.console.service import Service
from cozy.console.web import bodies

Origin = Annotated[
    str, Header(alias="X-Cozy-Origin", pattern=r"^[\w .:@-]{1,40}$", description="Who sends it, for the audit trail.")
]
Cursor = Annotated[int | None, Query(ge=0, description="Only the rounds after this `seq`.")]

_REST = "rest"


def reading(service: Service) -> APIRouter:
    """Those that only read a snapshot are coroutines, so that they answer even when every thread is taken."""
    router = APIRouter(prefix="/api", tags=["Watch"])

    @router.get("/status")
    async def status() -> views.Status:
        """The clock, and the health of both buildings and their strategies."""
        return service.snapshot.status

    @router.get("/metrics")
    async def metrics() -> views.Metrics:
        """Zones, people, power and savings now."""
        return service.snapshot.metrics

    @router.get("/history")
    def history(since: Cursor = None, limit: Annotated[int | None, Query(ge=1)] = None) -> views.History:
        """Finished rounds: the first `limit` after `since`, or without it the latest."""
        most = service.journal.most_rounds
        return views.History(*service.journal.page(since, min(limit or most, most))[:3])

    @router.get("/decisions")
    def decisions(
        since: Cursor = None, zone: str | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
    ) -> views.Decisions:
        """The latest decisions, and the latest entries of the audit trail."""
        if zone is not None and zone not in service.config.zones:
            raise InputError(f"'{zone}' is not a controlled zone. {suggest(zone, service.config.zones)}")
        return service.journal.latest(since or 0, zone, limit)

    @router.get("/config")
    def config() -> views.Config:
        """The scenario, the safety envelope and the floor plan."""
        return service.config

    @router.get("/report", response_model=views.Report, responses={200: {"content": {"text/markdown": {}}}})
    def report(
        kind: Annotated[Literal["json", "markdown"], Query(alias="format")] = "json",
    ) -> views.Report | PlainTextResponse:
        """The scores so far, beside the shadow's."""
        if kind == "json":
            return service.report()
        return PlainTextResponse(as_markdown(service.report()), media_type="text/markdown")

    return router


def steering(service: Service) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["Steer"])

    @router.post("/control/setpoint")
    def setpoint(body: bodies.SetpointCommand, origin: Origin = _REST) -> views.Overridden:
        """Hold setpoints from the next round, within the envelope, until they are released."""
        return service.set_setpoints(body.wish, Sender(origin, body.reason))

    @router.post("/control/release")
    def release(body: bodies.ReleaseCommand | None = None, origin: Origin = _REST) -> views.Released:
        """Hand zones to the strategy, or to the building's own schedule."""
        body = body or bodies.ReleaseCommand()
        return service.release(body.zone, body.to, Sender(origin, body.reason))

    @router.post("/vote")
    def vote(body: bodies.VoteCommand, origin: Origin = _REST) -> views.Voted:
        """A real person's vote, in place of their twin's for one round."""
        return service.vote(str(body.person), body.vote, Sender(origin, body.reason))

    @router.post("/what-if")
    def what_if(body: bodies.WhatIfQuestion) -> views.WhatIf:
        """Simulate the coming hours with these setpoints held, and without. The building is untouched."""
        return service.what_if(body.wish, body.hours)

    @router.post("/control/pause")
    def pause(body: bodies.Command | None = None, origin: Origin = _REST) -> views.Status:
        return service.set_pace(Sender(origin, body.reason if body else ""), paused=True)

    @router.post("/control/resume")
    def resume(body: bodies.Command | None = None, origin: Origin = _REST) -> views.Status:
        return service.set_pace(Sender(origin, body.reason if body else ""), paused=False)

    @router.post("/control/speed")
    def speed(body: bodies.SpeedCommand, origin: Origin = _REST) -> views.Status:
        return service.set_pace(Sender(origin, body.reason), speed=body.speed)

    @router.post("/control/strategy")
    def strategy(body: bodies.StrategyCommand, origin: Origin = _REST) -> views.Status:
        """Start a strategy afresh, in place of the present one."""
        return service.set_strategy(body.strategy, Sender(origin, body.reason))

    return router
