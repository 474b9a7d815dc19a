"""MCP tools. Each calls a route of a running console, so an assistant has an operator's authority and no more."""

from typing import Annotated, Any, Literal

import httpx2
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from cozy import __version__

_TIMEOUT_S = 120
_READS = ToolAnnotations(read_only_hint=True)
_STEERS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True)
_INSTRUCTIONS = (
    "A simulated building that is running now. Temperatures are in °C. Raising the cooling setpoint lets a room get "
    "warmer and saves energy; raising the heating setpoint warms it and costs energy. Votes run from -3 (cold) to "
    "3 (hot). Try a change with what_if first, and tell the user of any safety_adjustments. Quote times from the "
    "clock_time fields, which are what the building's clocks show; the others lack daylight saving."
)

Celsius = Annotated[float, Field(strict=True, allow_inf_nan=False, description="In °C.")]
Zone = Annotated[str | None, Field(description="A zone from get_configuration. Left out, every zone.")]
Reason = Annotated[str, Field(max_length=200, description="Why, for the audit trail.")]
Json = dict[str, Any]


class Console:
    def __init__(self, url: str, token: str | None) -> None:
        headers = {"X-Cozy-Origin": "mcp"} | ({"Authorization": f"Bearer {token}"} if token else {})
        # A proxy from the environment would be shown the token.
        self._url, self._client = url, httpx2.AsyncClient(base_url=url, headers=headers, trust_env=False)

    async def send(self, method: str, route: str, **fields: Any) -> httpx2.Response:
        given: Any = {"params" if method == "GET" else "json": {k: v for k, v in fields.items() if v is not None}}
        try:
            reply = await self._client.request(method, f"/api/{route}", timeout=_TIMEOUT_S, **given)
        except httpx2.HTTPError as error:
            raise ToolError(
                f"No console answers at {self._url} ({type(error).__name__}). Start one with `cozy serve`."
            ) from None
        if reply.status_code == 401:
            raise ToolError("The console needs its token. Set COZY_TOKEN for `cozy mcp`.")
        if not reply.is_success:
            raise ToolError(str(self._data(reply).get("detail")))
        return reply

    async def get(self, route: str, **fields: Any) -> Json:
        return self._data(await self.send("GET", route, **fields))

    async def post(self, route: str, **fields: Any) -> Json:
        return self._data(await self.send("POST", route, **fields))

    def _data(self, reply: httpx2.Response) -> Json:
        try:
            return dict(reply.json())
        except (ValueError, TypeError):
            raise ToolError(f"What answers at {self._url} is no cozy console (HTTP {reply.status_code}).") from None


def make_server(url: str, token: str | None) -> MCPServer:
    server = MCPServer("cozy", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    console = Console(url, token)

    @server.tool(annotations=_READS)
    async def get_building_metrics() -> Json:
        """The building now: its status, each zone's air and setpoints, votes, power, and the saving so far."""
        return {"status": await console.get("status"), **await console.get("metrics")}

    @server.tool(annotations=_READS)
    async def get_agent_decisions(limit: Annotated[int, Field(ge=1, le=200)] = 10, zone: Zone = None) -> Json:
        """The strategy's latest decisions with their reasons and effects, and the audit trail of commands."""
        return await console.get("decisions", limit=limit, zone=zone)

    @server.tool(annotations=_READS)
    async def get_configuration() -> Json:
        """The scenario, its zones and people, and the safety limits that every setpoint must keep."""
        return {key: value for key, value in (await console.get("config")).items() if key != "plan"}

    @server.tool(annotations=_READS, structured_output=False)
    async def generate_report(format: Literal["markdown", "json"] = "markdown") -> str:
        """Comfort and energy so far, against a baseline that is simulated alongside."""
        return (await console.send("GET", "report", format=format)).text

    @server.tool(annotations=_STEERS)
    async def set_cooling_setpoint(cooling_setpoint_c: Celsius, zone: Zone = None, reason: Reason = "") -> Json:
        """Hold the temperature above which rooms are cooled, until release_control. The reply has what is applied."""
        return await console.post("control/setpoint", cooling_setpoint_c=cooling_setpoint_c, zone=zone, reason=reason)

    @server.tool(annotations=_STEERS)
    async def set_heating_setpoint(heating_setpoint_c: Celsius, zone: Zone = None, reason: Reason = "") -> Json:
        """Hold the temperature below which rooms are heated, until release_control. The reply has what is applied."""
        return await console.post("control/setpoint", heating_setpoint_c=heating_setpoint_c, zone=zone, reason=reason)

    @server.tool(annotations=_STEERS)
    async def release_control(
        zone: Zone = None, to: Literal["strategy", "schedule"] = "strategy", reason: Reason = ""
    ) -> Json:
        """End an override, and hand over to the strategy or to the building's own schedule."""
        return await console.post("control/release", zone=zone, to=to, reason=reason)

    @server.tool(annotations=_READS)
    async def what_if(
        cooling_setpoint_c: Celsius | None = None,
        heating_setpoint_c: Celsius | None = None,
        zone: Zone = None,
        hours: Annotated[float, Field(description="How far ahead, up to 24.")] = 4,
    ) -> Json:
        """Simulate the coming hours with these setpoints and without, and compare the scores. Nothing is changed."""
        band = {"cooling_setpoint_c": cooling_setpoint_c, "heating_setpoint_c": heating_setpoint_c}
        reply = await console.post("what-if", **band, zone=zone, hours=hours)
        return reply | {side: {"scores": reply[side]["scores"]} for side in ("proposed", "unchanged")}

    return server
