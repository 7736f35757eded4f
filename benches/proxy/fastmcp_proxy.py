"""FastMCP's proxy at its fastest: on uvloop, with one session that it keeps.

Usage: fastmcp_proxy.py URL_OR_PROGRAM [PORT]. With a port it serves HTTP, with plain JSON answers and no log.
"""

import importlib
import sys

# Imported by name, since the type checker runs where FastMCP is not installed.
fastmcp = importlib.import_module("fastmcp")
servers = importlib.import_module("fastmcp.server")
transports = importlib.import_module("fastmcp.client.transports")
uvloop = importlib.import_module("uvloop")


async def main(target: str, port: str | None = None) -> None:
    transport = target if target.startswith("http") else transports.StdioTransport(target, [])
    http = {"transport": "http", "port": int(port), "json_response": True} if port else {}
    async with fastmcp.Client(transport) as client:
        await servers.create_proxy(client).run_async(show_banner=False, log_level="ERROR", **http)


uvloop.run(main(*sys.argv[1:]))
