"""The official MCP client, over stdio, against a running server."""

import asyncio
import json
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.support import ROOT

TOKEN = "for-the-assistant"


@pytest.mark.slow
def test_the_official_client_drives_every_tool(server):
    console = server("-s", "const", "--start", "01-02T10:00", "--paused", token=TOKEN)
    arguments = [str(ROOT / "main.py"), "mcp", "--url", console.url]
    adapter = StdioServerParameters(command=sys.executable, args=arguments, env={"COZY_TOKEN": TOKEN})

    async def drive():
        async with Client(adapter) as client:
            unused = {tool.name for tool in (await client.list_tools()).tools}

            async def call(tool, fails=False, **arguments):
                unused.discard(tool)
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result
                return result.structured_content or result.content[0].text

            assert (await call("get_configuration"))["zones"] == ["East", "West"]
            now = await call("get_building_metrics")
            assert (now["status"]["state"], now["zones"]) == ("paused", console.get("metrics")["zones"])
            assert (await call("what_if", heating_setpoint_c=16, hours=2))["difference"]["heating_kwh"] < 0
            cooled = await call("set_cooling_setpoint", cooling_setpoint_c=4, reason="It is hot")
            assert cooled["cooling_setpoint_c"] == 19 and cooled["safety_adjustments"][0].startswith("cooling_limit")
            heated = await call("set_heating_setpoint", heating_setpoint_c=16, zone="East")
            assert (heated["heating_setpoint_c"], heated["cooling_setpoint_c"]) == (16, 19)
            assert (await call("release_control", to="schedule"))["control"] == "schedule"
            trail = (await call("get_agent_decisions"))["commands"]
            assert [(each["origin"], each["reason"]) for each in trail] == [
                ("mcp", "It is hot"),
                ("mcp", ""),
                ("mcp", ""),
            ]
            assert "| HVAC (kWh) |" in await call("generate_report")
            assert json.loads(await call("generate_report", format="json")) == console.get("report")
            assert unused == set()

            await call("set_cooling_setpoint", fails=True, cooling_setpoint_c="warm")
            assert "Did you mean 'East'" in await call("release_control", fails=True, zone="Easst")
            console.stop()
            assert "No console answers" in await call("get_building_metrics", fails=True)

    asyncio.run(drive())
