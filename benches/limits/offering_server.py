"""An MCP server that offers what a JSON file says. A call gives the size of its arguments."""

import json
import sys
import time
from typing import Any

with open(sys.argv[1]) as file:
    offer = json.load(file)


def answer(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        capabilities = {"tools": {}, "resources": {"subscribe": True}}
        about = {"name": "offering", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": about}
    if method in ("tools/list", "resources/list"):
        key, start = method.removesuffix("/list"), int(params.get("cursor", 0))
        time.sleep(offer.get("delay", 0) if key == "resources" else 0)
        entries, end = offer.get(key, []), start + offer.get("page", 1_000_000)
        return {key: entries[start:end], **({"nextCursor": str(end)} if end < len(entries) else {})}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": "the contents"}]}
    if method == "tools/call":
        arguments = params["arguments"]
        time.sleep(arguments.get("sleep", 0))
        text = arguments.get("say", f"got {len(json.dumps(arguments, separators=(',', ':')))} bytes")
        return None if "never" in arguments else {"content": [{"type": "text", "text": text}]}
    return {}


for request in map(json.loads, sys.stdin):
    if "id" not in request:
        continue
    params, head = request.get("params") or {}, {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "server/discover":
        print(json.dumps({**head, "error": {"code": -32601, "message": "no such method"}}), flush=True)
    elif (result := answer(request["method"], params)) is not None:
        line, size = json.dumps({**head, "result": result}), params.get("arguments", {}).get("pad", 0)
        print(line[:-1].ljust(size - 1) + "}", flush=True)
