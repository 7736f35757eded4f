"""`noodle serve --http`, and its console."""

import re
import socket
import time
from http.client import HTTPConnection, HTTPResponse

from rig import HELLO, KIB, MIB, Client, Limit, Project, Seen, compact, message, tool, unless

OPENING = compact(message("initialize", HELLO))


class Served:
    def __init__(self, project: Project, holder: str = "coder", descriptors: int = 8192) -> None:
        self.project, self.token = project, project.run("token", holder).text.split()[0]
        process = project.start("serve", "--http", "127.0.0.1:0", descriptors=descriptors)
        # What a trial leaves running is not worth waiting for.
        project.cleanup.callback(process.kill)
        while not (address := re.search(r"127\.0\.0\.1:(\d+)", project.stderr())):
            if process.poll() is not None:
                raise ConnectionError(project.stderr())
            time.sleep(0.02)
        self.port, self.connection = int(address[1]), HTTPConnection(address[0])
        self.headers = {
            "origin": f"http://{address[0]}",
            "authorization": f"Bearer {self.token}",
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
        }

    def send(self, path: str, body: str | None, headers: dict[str, str]) -> tuple[HTTPResponse, str]:
        with self.project.timed():
            self.connection.request("GET" if body is None else "POST", path, body, self.headers | headers)
            reply = self.connection.getresponse()
            return reply, f"{reply.status} {reply.read().decode()}"

    def session(self) -> dict[str, str]:
        return {"mcp-session-id": self.send("/mcp", OPENING, {})[0].headers["mcp-session-id"]}

    def ping(self, session: dict[str, str]) -> Seen:
        reply, text = self.send("/mcp", compact(message("ping", {}, 0)), session)
        return unless(reply.status == 200, text)

    def begin(self, sent: str) -> socket.socket:
        stream = self.project.cleanup.enter_context(socket.create_connection(("127.0.0.1", self.port)))
        stream.sendall(sent.encode())
        return stream

    def head(self, length: int, session: dict[str, str]) -> str:
        headers = self.headers | session | {"host": f"127.0.0.1:{self.port}", "content-length": str(length)}
        return (
            "POST /mcp HTTP/1.1\r\n" + "".join(f"{key}: {own}\r\n" for key, own in headers.items()) + "\r\n"
        )

    def sign_in(self) -> tuple[str, dict[str, str]]:
        form = {"content-type": "application/x-www-form-urlencoded"}
        reply = self.send("/console", f"token={self.token}", form)[0]
        return reply.headers["location"], {"cookie": reply.headers["set-cookie"].split(";")[0]}


def answer_on(stream: socket.socket) -> Seen:
    reply = HTTPResponse(stream)
    reply.begin()
    return unless(reply.status == 200, f"{reply.status} {reply.read().decode()}")


def body(project: Project, size: int) -> Seen:
    reply, text = Served(project).send("/mcp", OPENING.ljust(size), {})
    return unless(reply.status == 200 and "serverInfo" in text, text)


def head(project: Project, size: int) -> Seen:
    start = "GET /health HTTP/1.1\r\nhost: localhost\r\nx: "
    return answer_on(Served(project).begin(start.ljust(size - 4, "x") + "\r\n\r\n"))


def bodies(project: Project, count: int) -> Seen:
    project.configure("[http.limits]\nbody_mib = 1")
    served = Served(project)
    streams = [served.begin(served.head(MIB, {}) + OPENING.ljust(MIB - 1)) for _ in range(count)]
    time.sleep(1)
    for stream in streams:
        stream.sendall(b" ")
    return next(filter(None, map(answer_on, streams)), None)


def slow_body(project: Project, seconds: int) -> Seen:
    served = Served(project)
    stream = served.begin(served.head(len(OPENING), {}))
    time.sleep(seconds)
    stream.sendall(OPENING.encode())
    return answer_on(stream)


def running(project: Project, count: int) -> Seen:
    project.connect({"tools": [tool({})]})
    metrics = {"authorization": f"Bearer {project.run('token', '--metrics').text.split()[0]}"}
    served = Served(project)
    session = served.session()
    for n in range(1, count):
        call = compact(message("tools/call", {"name": "s__t", "arguments": {"never": True}}, n))
        served.begin(served.head(len(call), session) + call)
    while f'running_requests{{bot="coder"}} {count - 1}\n' not in served.send("/metrics", None, metrics)[1]:
        time.sleep(0.1)
    return served.ping(session)


def sessions(project: Project, count: int) -> Seen:
    served = Served(project)
    return served.ping([served.session() for _ in range(count)][0])


def questions(project: Project, count: int) -> Seen:
    project.configure('approvals = "client"\n[[rules]]\nname = "r"\ntools = ["files/list"]\nask = "true"')
    served, revision = Served(project), "2026-07-28"
    meta = {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    }
    call = compact(message("tools/call", {"name": "files__list", "arguments": {"path": "."}, "_meta": meta}))
    headers = {"mcp-protocol-version": revision, "mcp-method": "tools/call", "mcp-name": "files__list"}
    texts = [served.send("/mcp", call, headers)[1] for _ in range(count)]
    return unless(all("input_required" in text for text in texts), texts[-1])


def connections(project: Project, count: int) -> Seen:
    served = Served(project, descriptors=512)
    others = [served.begin("") for _ in range(count - 1)]
    stream = served.begin("GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n")
    stream.settimeout(3)
    try:
        stream.recv(1, socket.MSG_PEEK)
    except TimeoutError:
        others[0].close()
        return answer_on(stream) or "it waited its turn"
    return answer_on(stream)


def console_sessions(project: Project, count: int) -> Seen:
    served = Served(project, "--operator")
    home, cookie = [served.sign_in() for _ in range(count)][0]
    reply, text = served.send(home, None, cookie)
    return unless(reply.status == 200, f"{reply.headers['location']} {text}")


def posted(project: Project, field: str, content: str) -> str:
    project.run("conversation", "create", "c")
    served = Served(project, "--operator")
    home, cookie = served.sign_in()
    form = f"--b\r\ncontent-disposition: form-data; {field}\r\n\r\n{content}\r\n--b--\r\n"
    multipart = {"content-type": "multipart/form-data; boundary=b"}
    return served.send(f"{home}conversations/c", form, cookie | multipart)[1]


def console_text(project: Project, size: int) -> Seen:
    seen = posted(project, 'name="message"', "x" * size)
    return unless("x" * size in project.run("conversation", "show", "c").text, seen)


def console_file(project: Project, size: int) -> Seen:
    seen = posted(project, 'name="file"; filename="a"', "x" * size)
    return unless(f"{size} bytes" in project.run("conversation", "show", "c").text, seen)


def on_one_page(project: Project, page: str, tool: str, calls: list[dict[str, str]]) -> Seen:
    project.run("conversation", "create", "c", "--member", "coder")
    Client(project).repeat(tool, calls)
    served = Served(project, "--operator")
    home, cookie = served.sign_in()
    text = served.send(home + page, None, cookie)[1]
    shown = len(set(re.findall(r"item\d+", text)))
    return unless(shown == len(calls), f"{shown} are shown, then {re.findall('before=|after=', text)}")


def console_calls(project: Project, count: int) -> Seen:
    calls = [{"path": f"item{n}", "content": ""} for n in range(count)]
    return on_one_page(project, "activity", "files__write", calls)


def console_messages(project: Project, count: int) -> Seen:
    calls = [{"conversation": "c", "message": f"item{n}"} for n in range(count)]
    return on_one_page(project, "conversations/c", "conversations__post", calls)


LIMITS = [
    Limit("http", "one body | 64 MiB", 64 * MIB, body, "^413 .*64 MiB"),
    Limit("http", "128 KiB | 431", 128 * KIB, head, "^431", step=128 * KIB),
    Limit("http", "4 × `body_mib`", 4, bodies, "^429"),
    Limit("http", "`client_timeout` | 30", 28, slow_body, "^408", step=4, waits=30),
    Limit("http", "among them | 2,048", 2048, running, "^429 .*2048"),
    Limit("http", "sessions of one token | 2,048", 2048, sessions, "^404"),
    Limit("http", "wait for input | 64", 64, questions, "64 calls"),
    Limit("http", "half the limit on descriptors", 256, connections, "waited its turn", waits=3),
    Limit("console", "Past 256", 256, console_sessions, "^/console |Sign in"),
    Limit("console", "1 MiB of text", MIB, console_text, "1 MiB"),
    Limit("console", "one file of 32 MiB", 32 * MIB, console_file, "32 MiB"),
    Limit("console", "50 calls", 50, console_calls, "^50 are shown.*before"),
    Limit("console", "100 messages", 100, console_messages, "^100 are shown.*after"),
]
