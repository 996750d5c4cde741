"""Drive `turnout serve --mcp` with the official MCP client, which checks each result against the tool's schema.

Usage: mcp_client.py COMMAND...
Reads a JSON list of requests on stdin, and prints {"single": [...], "batch": [...]}.
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> Any:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def main() -> None:
    requests = json.load(sys.stdin)
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with Client(server) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {"route", "route_batch", "model"}
        assert (await client.call_tool("route", {"txt": "misspelt"})).is_error
        assert (await call(client, "model", {}))["intents"]
        single = [await call(client, "route", request) for request in requests]
    # Hosts that predate discovery open with the handshake.
    async with Client(server, mode="legacy") as client:
        batch = []
        for start in range(0, len(requests), 1000):
            batch += (await call(client, "route_batch", {"requests": requests[start : start + 1000]}))["decisions"]
    json.dump({"single": single, "batch": batch}, sys.stdout)


asyncio.run(main())
