"""FastMCP's proxy at its fastest: on one session that it keeps. The argument is a URL or a program."""

import asyncio
import importlib
import sys

# Imported by name, since the type checker runs where FastMCP is not installed.
fastmcp = importlib.import_module("fastmcp")
servers = importlib.import_module("fastmcp.server")
transports = importlib.import_module("fastmcp.client.transports")


async def main(target: str) -> None:
    transport = target if target.startswith("http") else transports.StdioTransport(target, [])
    async with fastmcp.Client(transport) as client:
        await servers.create_proxy(client).run_async(show_banner=False, log_level="ERROR")


asyncio.run(main(sys.argv[1]))
