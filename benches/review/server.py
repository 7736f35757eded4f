"""The least MCP server that lists the tools in a file. It imports little, since its start is timed too."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "list", "version": "1"}}
        answer = '"result":' + json.dumps({**about, "protocolVersion": "2025-11-25"})
    elif request["method"] == "tools/list":
        with open(sys.argv[1]) as file:
            answer = '"result":' + file.read()
    else:
        answer = '"error":{"code":-32601,"message":"no such method"}'
    if "id" in request:
        print(f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},{answer}}}', flush=True)
