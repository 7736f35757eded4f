"""An MCP server that does what a test tells it to, in either revision, on stdio or HTTP.

It lists the tools in a file. The names in `Server.call` have a behaviour; any other repeats its arguments.
"""

import argparse
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Send = Callable[[Json], None]
CURRENT = "2026-07-28"
QUESTION = {
    "mode": "form",
    "message": "Which colour?",
    "requestedSchema": {"type": "object", "properties": {"colour": {"type": "string"}}},
}

parser = argparse.ArgumentParser()
parser.add_argument("--tools", type=Path, required=True, help="a tools/list result, read each time")
parser.add_argument("--journal", type=Path, help="gets each message that arrives")
parser.add_argument("--revision", default="2025-11-25")
parser.add_argument("--port", type=int, help="serve HTTP, and print the port")
parser.add_argument("--quirk", action="append", default=[])
options = parser.parse_args()


def text(value: object) -> Json:
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def note(entry: Json) -> None:
    if options.journal:
        with options.journal.open("a") as journal:
            journal.write(json.dumps({**entry, "pid": os.getpid()}) + "\n")


class Server:
    def __init__(self) -> None:
        self.is_current: bool = options.revision == CURRENT
        self.answers: queue.Queue[Json] = queue.Queue()
        self.listeners: list[tuple[Send, Json]] = []

    def handle(self, message: Json, send: Send) -> None:
        if "method" not in message:
            self.answers.put(message)
        elif "id" in message:
            try:
                result = self.answer(message, send)
                kind = {"resultType": "complete"} if self.is_current else {}
                send({"id": message["id"], "result": {**kind, **result}})
            except LookupError as error:
                send({"id": message["id"], "error": {"code": -32601, "message": str(error)}})

    def answer(self, request: Json, send: Send) -> Json:
        params = request.get("params", {})
        about = {"capabilities": {"tools": {"listChanged": True}}, "instructions": "Stand in."}
        cache = {"ttlMs": 0, "cacheScope": "private"} if self.is_current else {}
        match request["method"]:
            case "server/discover" if "strict" in options.quirk:
                os._exit(1)
            case "server/discover" if self.is_current:
                return {**about, **cache, "supportedVersions": [CURRENT]}
            case "initialize" if not self.is_current:
                info = {"name": "stand-in", "version": "1"}
                return {**about, "protocolVersion": options.revision, "serverInfo": info}
            case "subscriptions/listen":
                meta = {"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}}
                send({"method": "notifications/subscriptions/acknowledged", "params": {**params, **meta}})
                self.listeners.append((send, meta))
                threading.Event().wait()
            case "tools/list":
                return {**cache, **self.page(int(params.get("cursor") or 0))}
            case "tools/call":
                return self.call(params, send)
        raise LookupError("no such method")

    def page(self, start: int) -> Json:
        tools = json.loads(options.tools.read_text())["tools"]
        if "endless" in options.quirk:
            return {"tools": [], "nextCursor": "1"}
        if "pages" in options.quirk and start + 1 < len(tools):
            return {"tools": [tools[start]], "nextCursor": str(start + 1)}
        return {"tools": tools[start:]}

    def call(self, params: Json, send: Send) -> Json:
        arguments = params.get("arguments", {})
        match params["name"]:
            case "reply":
                return dict(arguments["result"])
            case "about":
                return text({"pid": os.getpid(), "env": dict(os.environ), "cwd": os.getcwd()})
            case "die":
                os._exit(3)
            case "fail":
                raise LookupError(f"refused with {dict(os.environ)}")
            case "spawn":
                return text({"pid": subprocess.Popen(["sleep", "600"]).pid})
            case "wait" | "late_read":
                token = params["_meta"]["progressToken"]
                report = {
                    "progressToken": token,
                    "progress": 1,
                    "total": 2,
                    "message": os.getenv("API_TOKEN", "half"),
                }
                send({"method": "notifications/progress", "params": report})
                while not Path(arguments["until"]).exists():
                    time.sleep(0.01)
                try:
                    return text(Path(arguments.get("path", arguments["until"])).read_text())
                except OSError as error:
                    return {**text(str(error)), "isError": True}
            case "ask" if not self.is_current:
                send({"id": "question", "method": "elicitation/create", "params": QUESTION})
                answer = self.answers.get()
                return (
                    text(answer["result"])
                    if "result" in answer
                    else {**text(answer["error"]), "isError": True}
                )
            case "ask" if params.get("requestState") == "asked":
                return text(params["inputResponses"]["colour"])
            case "ask":
                wanted = {"colour": {"method": "elicitation/create", "params": QUESTION}}
                return {"resultType": "input_required", "inputRequests": wanted, "requestState": "asked"}
            case "announce":
                while self.is_current and not self.listeners:
                    time.sleep(0.01)
                for tell, meta in self.listeners or [(send, {})]:
                    tell({"method": "notifications/tools/list_changed", "params": meta})
        return text(arguments)


def serve_stdio(server: Server) -> None:
    lock = threading.Lock()

    def send(message: Json) -> None:
        with lock:
            if "noisy" in options.quirk:
                print('Listening on stdio…\n{"level": "info", "id": 1}\n')
                sys.stderr.write("noise\n" * 200_000)
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    for line in sys.stdin:
        note(json.loads(line))
        threading.Thread(target=server.handle, args=(json.loads(line), send), daemon=True).start()
    if "stubborn" in options.quirk:
        threading.Event().wait()
    os._exit(0)


def serve_http(server: Server) -> None:
    sessions: set[str] = set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            note({**message, "path": self.path, "headers": {k.lower(): v for k, v in self.headers.items()}})
            session = self.headers["Mcp-Session-Id"]
            if self.path.startswith("/moved"):
                return self.begin(307, {"Location": "/mcp"})
            if self.path.startswith("/locked"):
                self.begin(403, {"Content-Type": "text/plain"})
                self.wfile.write(f"{self.path.split('?')[0]} {self.headers['Authorization']}".encode())
                return None
            if session and session not in sessions:
                return self.begin(404, {})
            if "id" not in message or "method" not in message:
                self.begin(202, {})
                return server.handle(message, self.event)
            headers = {"Content-Type": "text/event-stream"}
            if message["method"] == "initialize":
                headers["Mcp-Session-Id"] = os.urandom(8).hex()
                sessions.add(headers["Mcp-Session-Id"])
            self.begin(200, headers)
            threading.Thread(target=self.watch, args=(message,), daemon=True).start()
            return server.handle(message, self.event)

        def watch(self, request: Json) -> None:
            """From 2026-07-28 a client cancels by closing the stream."""
            if request.get("params", {}).get("name") == "wait" and not self.connection.recv(1):
                note({"method": "closed"})

        def do_GET(self) -> None:
            self.begin(405, {})

        do_DELETE = do_GET

        def begin(self, status: int, headers: dict[str, str]) -> None:
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def event(self, message: Json) -> None:
            self.wfile.write(f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n".encode())

    listener = ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
    print(listener.server_port, flush=True)
    listener.serve_forever()


if "broken" in options.quirk:
    sys.exit(f"cannot log in with {os.getenv('API_TOKEN')}")
(serve_stdio if options.port is None else serve_http)(Server())
