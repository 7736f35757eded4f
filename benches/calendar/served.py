"""`noodle serve` for a new project, behind a client that adds next to nothing to the time."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

NOODLE = Path(__file__).parents[2] / "target/release/noodle"


class Served:
    def __init__(self, project: Path, configuration: str = "") -> None:
        project.mkdir(exist_ok=True)
        subprocess.run([NOODLE, "init"], cwd=project, check=True, capture_output=True)
        with (project / ".noodle/noodle.toml").open("a") as file:
            file.write(configuration)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([NOODLE, "serve"], cwd=project, stdin=pipe, stdout=pipe)
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})

    def ask(self, method: str, params: dict[str, Any]) -> tuple[float, Any]:
        """The seconds until the whole answer has arrived, and its result."""
        assert self.process.stdin and self.process.stdout
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        start = time.perf_counter()
        self.process.stdin.write(request.encode() + b"\n")
        self.process.stdin.flush()
        while True:
            line = self.process.stdout.readline()
            seconds, answer = time.perf_counter() - start, json.loads(line)
            if "id" in answer:
                return seconds, answer["result"]

    def call(self, tool: str, **arguments: object) -> tuple[float, Any]:
        seconds, result = self.ask("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return seconds, result["structuredContent"]

    def close(self) -> None:
        self.process.communicate()


def target(what: str, measured: str, goal: str, is_met: bool) -> None:
    print(f"target: {what} | {measured} | {goal} | {'met' if is_met else 'missed'}")
