"""Drives `noodle serve` with the official Python client, in a copy of the repository.

Usage: client.py NOODLE REVISION
"""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def call(client: Client, name: str, **arguments: str) -> tuple[str, str | None]:
    """The text of a call's result, and the code of its refusal."""
    result = await client.call_tool(name, arguments)
    code = (result.meta or {}).get("noodle/refusal", {}).get("code")
    assert result.is_error == (code is not None), result
    return "".join(block.text for block in result.content if isinstance(block, TextContent)), code


async def main(noodle: str, revision: str) -> None:
    server = StdioServerParameters(command=noodle, args=["serve", "--bot", "coder"])
    async with Client(server, mode="auto" if revision == "2026-07-28" else "legacy") as client:
        assert client.protocol_version == revision
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["files__edit"].input_schema["required"] == ["path", "old", "new"]

        found, _ = await call(client, "files__grep", path=".", pattern=r"^pub struct Broker\(", glob="*.rs")
        path = found.split(":")[0]
        assert path == "broker/src/broker.rs", found
        await call(client, "files__edit", path=path, old="struct Broker(", new="struct PythonWasHere(")
        assert "PythonWasHere" in (await call(client, "files__read", path=path))[0]

        assert (await call(client, "files__read", path="../outside.txt"))[1] == "outside_workspace"
        assert (await call(client, "files__read", path=".env"))[1] == "hidden"
        assert '"coder"' in (await call(client, "conversations__list"))[0]


asyncio.run(main(sys.argv[1], sys.argv[2]))
