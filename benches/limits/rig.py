"""A limit, and a throwaway project in which to try it, with every `noodle` under a cap on memory and time."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KIB, MIB = 1 << 10, 1 << 20
MEMORY_CAP, SECONDS_CAP = 2048 * MIB, 120
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}

Json = dict[str, Any]
# What the user saw in place of the whole, right answer.
Seen = str | None


@dataclass(frozen=True)
class Limit:
    page: str
    # The page's own words, so that a change to either is noticed.
    stated: str
    most: int
    trial: Callable[["Project", int], Seen]
    # A regular expression for what the user must see past it.
    says: str
    # How far past it to go, where the page gives it roughly, or it is a time.
    step: int = 1
    # Seconds that the limit itself makes a user wait.
    waits: int = 0
    needs: str | None = None


def unless(is_whole: object, seen: object) -> Seen:
    return None if is_whole else str(seen)


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def nested(levels: int, key: str, leaf: Json) -> Json:
    for _ in range(levels - 1):
        leaf = {key: leaf}
    return leaf


def message(method: str, params: Json, number: int = 1) -> Json:
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


class Answer:
    def __init__(self, response: Json) -> None:
        self.result: Json = response.get("result", {})
        self.data: Json = self.result.get("structuredContent", {})
        self.ok = "result" in response and not self.result.get("isError")
        texts = [part.get("text", "") for part in self.result.get("content", [])]
        self.text = "\n".join(texts) if texts else compact(response)

    def __str__(self) -> str:
        return self.text

    def unless_it_has(self, text: str) -> Seen:
        return unless(self.ok and text in self.text, self)


class Project:
    def __init__(self, root: Path, cleanup: ExitStack) -> None:
        self.root, self.cleanup = root, cleanup
        self.program = Path(os.environ["NOODLE"]).resolve()
        self.peak_kib, self.slowest = 0, 0.0
        self.configure("")

    def configure(self, text: str) -> None:
        """The text starts in the table of the one bot."""
        self.write(".noodle/noodle.toml", f'[bots.coder]\nworkspace = ".."\n{text}\n')

    def connect(self, offer: Json, keys: str = "", bot: str = "") -> None:
        """Grants the connection `s`, to a server that offers this."""
        server = Path(__file__).resolve().with_name("offering_server.py")
        command = [sys.executable, str(server), str(self.write("offer.json", compact(offer)))]
        self.configure(f'grants = ["s"]\n{bot}\n[connections.s]\ncommand = {compact(command)}\n{keys}')

    def write(self, name: str, content: str | bytes, size: int | None = None) -> Path:
        """A size pads the file with zeros, which take no room on the disk."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if size is not None:
            os.truncate(path, size)
        return path

    def start(self, *words: str, descriptors: int = 8192) -> subprocess.Popen[bytes]:
        """Its standard error goes to the file `stderr`."""
        with open(self.root / "stderr", "wb") as stderr:
            process = subprocess.Popen(
                ["prlimit", f"--data={MEMORY_CAP}", f"--nofile={descriptors}", self.program, *words],
                cwd=self.root,
                env={**os.environ, "NOODLE_CONFIG": str(self.root / ".noodle/noodle.toml")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        threading.Thread(target=self.watch, args=[process], daemon=True).start()
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.terminate)
        return process

    def watch(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + SECONDS_CAP
        while process.returncode is None and time.monotonic() < deadline:
            with suppress(OSError):
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    self.peak_kib = max(self.peak_kib, int(peak[1]))
            time.sleep(0.02)
        process.kill()

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.slowest = max(self.slowest, time.monotonic() - start)

    def stderr(self) -> str:
        return (self.root / "stderr").read_text()

    def run(self, *words: str, stdin: str = "") -> Answer:
        with self.timed():
            process = self.start(*words)
            text = process.communicate(stdin.encode())[0].decode() + self.stderr()
        return Answer({"result": {"content": [{"text": text}], "isError": process.returncode != 0}})

    def call(self, tool: str, arguments: Json) -> Answer:
        return Client(self).call(tool, arguments)


class Client:
    """An MCP client of `noodle serve`."""

    def __init__(self, project: Project) -> None:
        self.project, self.process, self.sent = project, project.start("serve"), 0
        self.request("initialize", HELLO)

    def exchange(self, line: str) -> Answer:
        assert self.process.stdin and self.process.stdout
        with self.project.timed():
            self.process.stdin.write(f"{line}\n".encode())
            self.process.stdin.flush()
            for answer in map(json.loads, self.process.stdout):
                if "method" not in answer:
                    return Answer(answer)
        raise ConnectionError(f"noodle ended with {self.process.wait()}: {self.project.stderr()}")

    def request(self, method: str, params: Json) -> Answer:
        self.sent += 1
        return self.exchange(compact(message(method, params, self.sent)))

    def call(self, tool: str, arguments: Json) -> Answer:
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def repeat(self, tool: str, calls: list[Json]) -> Seen:
        answers = (self.call(tool, arguments) for arguments in calls)
        return next((answer.text for answer in answers if not answer.ok), None)


def tool(schema: Json, name: str = "t") -> Json:
    return {"name": name, "inputSchema": {"type": "object", **schema}, "annotations": {"readOnlyHint": True}}
