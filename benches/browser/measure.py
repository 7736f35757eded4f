"""Times a task (open a tab, read the whole outline, fill, click, screenshot) through MCP on standard streams.

The servers take turns in each round. The peer takes no snapshot after its actions and sends no picture back,
since Noodle does neither. It runs twice: with its default pause after an action, and with none.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# The rows of each page's table, and how many rounds are timed.
PAGES = {"form": (0, 7), "100 rows": (100, 5), "1,500 rows": (1500, 3)}
STEPS = ["open", "inspect", "fill", "click", "screenshot"]
# Seconds before each task, so that no server pays for what the last one does after its own.
REST = 1.3
searches: list[str] = []


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.startswith("/found"):
            searches.append(self.path)
        count = int(self.path[1:]) if self.path[1:].isdigit() else 0
        rows = "".join(
            f"<tr><td><a href=/order/{n}>Order {n}</a><td>Customer {n * 37 % 101}<td><b>{n * 13}</b> EUR"
            f"<td><input type=checkbox aria-label='Choose {n}'></tr>"
            for n in range(count)
        )
        links = "".join(f"<li><a href=/{name}>{name}</a>" for name in ["Home", "Orders", "Stock", "Help"])
        page = (
            f"<!doctype html><title>Orders</title><nav><ul>{links}</ul></nav><main><h1>Orders</h1>"
            "<p>Find an order by its <em>customer</em> or its number.</p><form action=/found>"
            "<label>Customer <input name=q></label><button>Search</button></form>"
            f"<table>{rows}</table></main>"
        ).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, *_: object) -> None:
        pass


class Server:
    """An MCP server, and the task in its words. Each step adds its time to `laps`."""

    def __init__(self, name: str, command: list[str], folder: Path) -> None:
        self.name, self.folder, self.count = name, folder, 0
        self.laps: list[float] = []
        self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        client = {"name": "bench", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        )
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdout
        self.count += 1
        self.send({"id": self.count, "method": method, "params": params})
        answers = (json.loads(line) for line in self.process.stdout)
        return dict(next(answer for answer in answers if answer.get("id") == self.count)["result"])

    def call(self, tool: str, **arguments: object) -> str:
        began = time.perf_counter()
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        self.laps.append((time.perf_counter() - began) * 1000)
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    def task(self, url: str, word: str, picture: str) -> str:
        """Gives the outline."""
        raise NotImplementedError

    def run(self, url: str) -> tuple[list[float], int]:
        """Gives the time of each step and the outline's length, having checked that the task was done."""
        time.sleep(REST)
        self.laps, word = [], f"word{len(searches)}"
        outline = self.task(url, word, f"{word}.png")
        assert searches[-1] == f"/found?q={word}"
        assert next(self.folder.rglob(f"{word}.png")).read_bytes().startswith(b"\x89PNG")
        return self.laps[: len(STEPS)], len(outline.encode())

    def end(self) -> None:
        self.process.communicate()


class Noodle(Server):
    def task(self, url: str, word: str, picture: str) -> str:
        self.call("browser__open", browser="b", url=url)
        outline = part = self.call("browser__inspect", browser="b")
        while more := re.search(r"inspect with offset (\d+)]$", part):
            outline += (part := self.call("browser__inspect", browser="b", offset=int(more[1])))
        self.laps[1:] = [sum(self.laps[1:])]
        self.call("browser__fill", browser="b", ref=find(r'(e\d+) textbox "Customer"', outline), text=word)
        self.call("browser__click", browser="b", ref=find(r'(e\d+) button "Search"', outline))
        self.call("browser__screenshot", browser="b", output=picture)
        self.call("browser__close", browser="b")
        return outline


class Playwright(Server):
    def task(self, url: str, word: str, picture: str) -> str:
        self.call("browser_tabs", action="new", url=url)
        outline = find(r"(?s)```yaml\n(.*)```", self.call("browser_snapshot"))
        self.call("browser_type", target=find(r'textbox "Customer".*?\[ref=(\w+)', outline), text=word)
        self.call("browser_click", target=find(r'button "Search".*?\[ref=(\w+)', outline))
        self.call("browser_take_screenshot", filename=picture, scale="css")
        self.call("browser_tabs", action="close")
        return outline


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    assert found, f"no {pattern} in {text[:2000]}"
    return found[1]


def start_noodle(program: str, folder: Path, port: int) -> Server:
    folder.mkdir()
    subprocess.run([program, "init"], cwd=folder, check=True, capture_output=True)
    with (folder / ".noodle/noodle.toml").open("a") as file:
        file.write(f'assigned = {{ browser = ["b"] }}\n[resources.browser.b]\nallow = ["127.0.0.1:{port}"]\n')
    return Noodle("Noodle", [program, "serve", "--bot", "coder"], folder)


def start_peer(name: str, program: str, folder: Path, more: list[str]) -> Server:
    folder.mkdir()
    launch = {
        "executablePath": shutil.which("chromium"),
        "chromiumSandbox": os.geteuid() != 0,
        "args": ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }
    browser = {"browserName": "chromium", "userDataDir": str(folder / "profile"), "launchOptions": launch}
    (folder / "config.json").write_text(json.dumps({"browser": browser}))
    flags = ["--headless", "--config=config.json", "--snapshot-mode=none", "--image-responses=omit"]
    return Playwright(name, [program, *flags, "--viewport-size=1280x720", *more], folder)


def target(what: str, ratio: float, most: float) -> str:
    return f"target: {what} | {ratio:.2f}x | at most {most}x | {'met' if ratio <= most else 'missed'}"


def measure(servers: list[Server], root: str) -> None:
    print(f"| page | server | {' | '.join(STEPS)} | task, ms | outline, bytes |\n{'| --- ' * 9}|")
    for server in servers:
        laps, size = server.run(f"{root}/0")
        print(f"| first, with the start | {server.name} | {cells([*laps, sum(laps), size])} |")
    targets = []
    for page, (rows, rounds) in PAGES.items():
        runs = [[server.run(f"{root}/{rows}") for server in servers] for _ in range(rounds)]
        totals, sizes = [], []
        for server, own in zip(servers, zip(*runs, strict=True), strict=True):
            steps = [statistics.median(laps[step] for laps, _ in own) for step in range(len(STEPS))]
            totals.append(statistics.median(sum(laps) for laps, _ in own))
            sizes.append(max(size for _, size in own))
            print(f"| {page} | {server.name} | {cells([*steps, totals[-1], sizes[-1]])} |", flush=True)
        for peer, total in zip(servers[1:], totals[1:], strict=True):
            targets.append(target(f"browser task, {page}, against {peer.name}", totals[0] / total, 0.5))
        targets.append(target(f"browser outline, {page}, against {servers[1].name}", sizes[0] / sizes[1], 1))
    print("", *targets, sep="\n")


def cells(numbers: list[float]) -> str:
    return " | ".join(f"{number:,.0f}" for number in numbers)


def main() -> None:
    noodle, peer = sys.argv[1:]
    site = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        servers = [
            start_noodle(noodle, Path(folder, "noodle"), site.server_port),
            start_peer("@playwright/mcp", peer, Path(folder, "peer"), []),
            start_peer("@playwright/mcp with no pause", peer, Path(folder, "hasty"), ["--timeout-settle=0"]),
        ]
        try:
            measure(servers, f"http://127.0.0.1:{site.server_port}")
        finally:
            for server in servers:
                server.end()


main()
