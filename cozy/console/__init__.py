"""The live console. `service` runs a building at a watchable pace; `web` and `mcp` open it to people and assistants."""
