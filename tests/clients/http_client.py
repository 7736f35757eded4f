"""Uses a real server through `noodle serve --http` with the official Python client.

Usage: http_client.py URL TOKEN REVISION OWN_TEAM OTHER_TEAM
"""

import asyncio
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(url: str, token: str, revision: str, own: str, other: str) -> None:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
    mode = "auto" if revision == "2026-07-28" else "legacy"
    async with http, Client(streamable_http_client(url, http_client=http), mode=mode) as client:
        assert client.protocol_version == revision
        assert "all__echo" in [tool.name for tool in (await client.list_tools()).tools]
        assert f"Echo: {own}" in str((await client.call_tool("all__echo", {"message": own})).content)
        refused = await client.call_tool("all__echo", {"message": other})
        assert (refused.meta or {})["noodle/refusal"]["code"] == "not_assigned"

        [resource] = (await client.list_resources()).resources
        assert "Features" in str(await client.read_resource(resource.uri))
        assert own in str((await client.get_prompt("all__args-prompt", {"city": own})).messages)


asyncio.run(main(*sys.argv[1:]))
