"""An MCP server behind OAuth, with its authorization server, on loopback. It prints its port.

It holds a client to discovery, PKCE, the resource indicator, and refresh tokens that work once.
`/control/…` lets a test read its counts, and make tokens lapse. Usage: guarded.py [QUIRK...]
"""

import base64
import hashlib
import json
import secrets
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

Json = dict[str, Any]
quirks = sys.argv[1:]
# By id: its secret, and where it may be sent back to.
clients: dict[str, tuple[str, list[str] | None]] = {"known": ("known-secret-1234", None)}
codes: dict[str, dict[str, str]] = {}
access: set[str] = set()
refresh: set[str] = set()
seen: Json = {"refreshes": 0, "issued": [], "authorizations": [], "scope": None}
lock = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def reply(self, status: int, body: object = None, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        match url.path:
            case "/metadata":
                self.reply(200, {"resource": f"{base}/mcp", "authorization_servers": [base]})
            case "/.well-known/oauth-authorization-server":
                endpoints = {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/token"}
                if "closed" not in quirks:
                    place = base.replace("http", "ws") if "exposed" in quirks else base
                    endpoints["registration_endpoint"] = f"{place}/register"
                ways = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
                self.reply(200, {"issuer": base, **endpoints, **ways})
            case "/authorize":
                self.authorize(dict(parse_qsl(url.query)))
            case "/control/seen":
                self.reply(200, seen)
            case "/control/lapse" | "/control/revoke":
                access.clear()
                if url.path.endswith("revoke"):
                    refresh.clear()
                self.reply(200)
            case "/mcp":
                if self.is_let_in():
                    self.reply(405)
            case _:
                self.reply(404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/register":
            client, secret, wanted = secrets.token_hex(8), secrets.token_hex(16), json.loads(body)
            clients[client] = (secret, wanted["redirect_uris"])
            self.reply(201, {**wanted, "client_id": client, "client_secret": secret})
        elif self.path == "/token":
            with lock:
                self.issue(dict(parse_qsl(body)))
        elif self.is_let_in():
            self.serve(json.loads(body))

    def authorize(self, query: dict[str, str]) -> None:
        allowed = clients[query["client_id"]][1]
        assert allowed is None or query["redirect_uri"] in allowed
        assert (query["code_challenge_method"], query["resource"]) == ("S256", f"{base}/mcp")
        code = secrets.token_hex(8)
        codes[code], seen["scope"] = query, query.get("scope")
        outcome = {"error": "access_denied"} if "declines" in quirks else {"code": code}
        self.reply(302, Location=f"{query['redirect_uri']}?{urlencode({**outcome, 'state': query['state']})}")

    def issue(self, form: dict[str, str]) -> None:
        client, secret = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":")
        assert (clients[client][0], form["resource"]) == (secret, f"{base}/mcp")
        if form["grant_type"] == "authorization_code":
            asked, digest = codes.pop(form["code"]), hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        else:
            seen["refreshes"] += 1
            # Long enough for other calls to pile up behind this one.
            time.sleep(0.2)
            if form["refresh_token"] not in refresh:
                return self.reply(400, {"error": "invalid_grant", "error_description": form["refresh_token"]})
            refresh.remove(form["refresh_token"])
        tokens = {"access_token": secrets.token_hex(16), "refresh_token": secrets.token_hex(16)}
        access.add(tokens["access_token"])
        refresh.add(tokens["refresh_token"])
        life = 0 if "brief" in quirks and not seen["issued"] else 3600
        seen["issued"] += tokens.values()
        return self.reply(200, {**tokens, "token_type": "Bearer", "expires_in": life})

    def is_let_in(self) -> bool:
        given = self.headers.get("Authorization", "")
        seen["authorizations"].append(given)
        if given.removeprefix("Bearer ") in access:
            return True
        self.reply(401, WWW_Authenticate=f'Bearer resource_metadata="{base}/metadata", scope="wiki"')
        return False

    def serve(self, request: Json) -> None:
        tool = {"name": "whoami", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        info = {"name": "guarded", "version": "1"}
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": info,
            },
            "tools/list": {"tools": [tool]},
            "tools/call": {"content": [{"type": "text", "text": self.headers["Authorization"]}]},
        }
        if "id" not in request:
            return self.reply(202)
        result = results.get(request["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "No such method."}}
        return self.reply(200, {"jsonrpc": "2.0", "id": request["id"], **outcome})


ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
base = f"http://127.0.0.1:{server.server_port}"
print(server.server_port, flush=True)
server.serve_forever()
