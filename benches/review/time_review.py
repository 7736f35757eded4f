"""Times a snapshot of real tool lists, and its diff after an update that touches every tool.

Each list is served by a small Python server, whose start is part of the time. `git diff --no-index`
on the same folders is the floor: it reads the files, and understands none of them.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SERVER = Path(__file__).resolve().with_name("server.py")
PRESETS = {"fetch", "filesystem", "git", "github", "playwright"}
RUNS = 5


def configuration(folder: Path, copies: dict[str, str], is_updated: bool) -> str:
    repo, branches = ("acme/*", ["main"]) if is_updated else ("acme/api", ["main", "prod"])
    text = f"""[bots.coder]
workspace = ".."
grants = {json.dumps(list(copies))}
assigned = {{ repo = ["{repo}"], site = ["example.com"] }}

[[rules]]
name = "no-push"
tools = ["github*/*"]
deny = '!tool.read_only && has(args.branch) && args.branch in {json.dumps(branches)}'
"""
    for name, server in copies.items():
        command = [sys.executable, "-S", str(SERVER), f"{folder / server}.json"]
        text += f"\n[connections.{name}]\ncommand = {json.dumps(command)}\nsandbox = false\n"
        text += f'preset = "{server}"\n' if server in PRESETS else ""
    return text


def updated(tool: Json) -> Json:
    """With a new parameter, for which a witness is sought, and another description."""
    schema = tool["inputSchema"]
    properties = {**schema.get("properties", {}), "dry_run": {"type": "boolean"}}
    description = f"{tool.get('description', '')} It can now do a dry run."
    return {**tool, "description": description, "inputSchema": {**schema, "properties": properties}}


def timed(command: list[str], folder: Path, status: int) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != status:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stderr}")
    return seconds, done.stdout


def measure(noodle: str, lists: dict[str, list[Json]], times: int) -> float:
    """Prints each step's median, and gives that of a snapshot and a diff together."""
    copies = {f"{server}-{copy}": server for server in lists for copy in range(times)}
    seconds: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        outer = Path(temporary)
        project = outer / "project"
        (project / ".noodle").mkdir(parents=True)
        snapshots = project / ".noodle/snapshots"

        def step(name: str, command: list[str], status: int) -> str:
            took, output = timed(command, project, status)
            seconds.setdefault(name, []).append(took)
            return output

        for is_updated in (False, True):
            for server, tools in lists.items():
                listed = [updated(tool) for tool in tools] if is_updated else tools
                (outer / f"{server}.json").write_text(json.dumps({"tools": listed}))
            (project / ".noodle/noodle.toml").write_text(configuration(outer, copies, is_updated))
            if not is_updated:
                timed([noodle, "snapshot", "--out", "../old"], project, 0)
        for _ in range(RUNS):
            shutil.rmtree(snapshots, ignore_errors=True)
            step("snapshot", [noodle, "snapshot"], 0)
            report = step("diff", [noodle, "diff", "../old", str(snapshots), "--json"], 1)
            step("snapshot --check --offline", [noodle, "snapshot", "--check", "--offline"], 0)
            step("diff, nothing changed", [noodle, "diff", "../old", "../old"], 0)
            step("git diff --no-index", ["git", "diff", "--no-index", "../old", str(snapshots)], 1)

    changes = json.loads(report)["changes"]
    wider = [change for change in changes if change["verdict"] == "wider"]
    undecided = sum(change["verdict"] == "undecided" for change in changes)
    witnesses = sum(change["witness"] is not None for change in wider)
    print(f"{times * sum(map(len, lists.values()))} tools in {len(copies)} connections:")
    print(f"  {len(changes)} changes: {len(wider)} wider, {witnesses} with a witness; {undecided} undecided")
    for name, all_runs in seconds.items():
        print(f"  {name}: {statistics.median(all_runs) * 1000:.0f} ms")
    return statistics.median(map(sum, zip(seconds["snapshot"], seconds["diff"], strict=True)))


def main() -> None:
    noodle, shared = (Path(word).resolve() for word in sys.argv[1:])
    lists = {path.stem: json.loads(path.read_text())["tools"] for path in sorted(shared.glob("*.json"))}
    if not lists:
        sys.exit(f"there are no tool lists in {shared}")
    count = sum(map(len, lists.values()))
    one, ten = (measure(str(noodle), lists, times) for times in (1, 10))
    for what, measured, goal, is_met in [
        (f"snapshot and diff of {count} tools", f"{one:.2f} s", "under 1 s", one < 1),
        ("ten times as many", f"{ten / one:.1f} times as long", "at most 12", ten <= 12 * one),
    ]:
        print(f"target: {what} | {measured} | {goal} | {'met' if is_met else 'missed'}")


if __name__ == "__main__":
    main()
