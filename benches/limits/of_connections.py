"""Other people's servers, their resources and pins, and the record of calls to them."""

import json
import time

from rig import KIB, MIB, Client, Json, Limit, Project, Seen, tool, unless

NAMES = tool({"properties": {"all": {"type": "array", "items": {"type": "string"}}}, "required": ["all"]})
MARK = '[[connections.s.marks]]\ntools = ["t"]\nat = "/all/*"\n'


def from_a_server(project: Project, size: int) -> Seen:
    project.connect({"tools": [tool({})]})
    return project.call("s__t", {"pad": size}).unless_it_has("got ")


def listed(project: Project, count: int, page: int) -> Seen:
    project.connect({"tools": [tool({}, f"t{n}") for n in range(count)], "page": page})
    return project.run("tool", "s", f"t{count - 1}").unless_it_has("got ")


def tools(project: Project, count: int) -> Seen:
    return listed(project, count, 1000)


def pages(project: Project, count: int) -> Seen:
    return listed(project, count, 1)


def tool_name(project: Project, length: int) -> Seen:
    name = "t" * (length - len("s__"))
    project.connect({"tools": [tool({}, name)]})
    names = [own["name"] for own in Client(project).request("tools/list", {}).result["tools"]]
    return unless(f"s__{name}" in names, names)


def longest_timeout(project: Project, seconds: int) -> Seen:
    project.connect({"tools": [tool({})]}, f"timeout = {seconds}")
    return project.run("tool", "s", "t").unless_it_has("got ")


def call_time(project: Project, seconds: int) -> Seen:
    project.connect({"tools": [tool({})]}, "timeout = 3")
    return project.call("s__t", {"sleep": seconds}).unless_it_has("got ")


def shortest_secret(project: Project, length: int) -> Seen:
    secret = "qzjxkvwy"[:length]
    project.write(".noodle/state/secrets/LIMITS_TOKEN", secret)
    project.connect({"tools": [tool({})]}, 'env = { TOKEN = "${LIMITS_TOKEN}" }')
    return project.call("s__t", {"say": secret}).unless_it_has(secret)


def passed_paths(project: Project, count: int) -> Seen:
    project.connect({"tools": [NAMES]}, f'sandbox = false\n{MARK}path = "read"')
    for n in range(count):
        project.write(f"all/{n}", "")
    return project.call("s__t", {"all": [f"all/{n}" for n in range(count)]}).unless_it_has("got ")


def pin_bytes(project: Project, size: int) -> Seen:
    project.connect({"tools": [tool({})]})
    project.run("snapshot")
    pin = project.root / ".noodle/snapshots/s/tools.json"
    pin.write_text(pin.read_text().ljust(size))
    return project.run("tool", "s", "t").unless_it_has("got ")


def recorded(project: Project, ids: list[str]) -> Seen:
    project.connect({"tools": [NAMES]}, f'{MARK}resource = "k"', 'assigned = { k = ["*"] }')
    project.run("tool", "s", "t", "--input", json.dumps({"all": ids}))
    kept = json.loads(project.run("log", "--json").text)["resources"]
    return unless(sorted(kept) == sorted(f"k:{own}" for own in ids), f"{len(kept)} kept, as {kept[-1]}")


def recorded_resources(project: Project, count: int) -> Seen:
    return recorded(project, [f"r{n}" for n in range(count)])


def recorded_bytes(project: Project, size: int) -> Seen:
    return recorded(project, ["x" * size])


def read(project: Project, uri: str) -> Seen:
    project.connect({}, 'resources = ["d://{k}/*"]', 'assigned = { k = ["*"] }')
    return Client(project).request("resources/read", {"uri": uri}).unless_it_has("the contents")


def uri_bytes(project: Project, size: int) -> Seen:
    return read(project, "d://a/".ljust(size, "x"))


def id_bytes(project: Project, size: int) -> Seen:
    return read(project, f"d://{'a' * size}/x")


def offered(project: Project, count: int, offer: Json) -> Seen:
    resources = [{"uri": f"d://{n}", "name": str(n)} for n in range(count)]
    project.connect({"resources": resources, **offer}, "resources = true")
    found = Client(project).request("resources/list", {}).result["resources"]
    # The record is written in batches.
    time.sleep(1)
    return unless(len(found) == count, f"{len(found)} are listed. {project.run('log', '--json').text}")


def resources(project: Project, count: int) -> Seen:
    return offered(project, count, {})


def list_time(project: Project, seconds: int) -> Seen:
    return offered(project, 1, {"delay": seconds})


def followed(project: Project, count: int) -> Seen:
    project.connect({}, "resources = true")
    client = Client(project)
    answers = [client.request("resources/subscribe", {"uri": f"d://{n}"}) for n in range(count)]
    return unless(all(answer.ok for answer in answers), answers[-1])


LEFT_OUT = '^0 are listed.*"s/list".*"failed"'
LIMITS = [
    Limit("connections", "A message has at most 64 MiB", 64 * MIB, from_a_server, "64 MiB"),
    Limit("connections", "a list 10,000 tools", 10_000, tools, "10000 tools"),
    Limit("connections", "1,000 pages", 1000, pages, "1000 pages"),
    Limit("marks", "{1,64}", 64, tool_name, r"'s__t+-x[0-9a-f]+'"),
    Limit("connections", "or up to 3,600", 3600, longest_timeout, "3,?600"),
    Limit("connections", "`timeout` | seconds for a call", 2, call_time, "3 seconds", step=2, waits=3),
    Limit("connections", "six bytes or more", 5, shortest_secret, r"\[secret\]"),
    Limit("workspaces", "4,096 that are passed to a connection", 4096, passed_paths, "4096 paths"),
    Limit("snapshots", "a file | 64 MiB", 64 * MIB, pin_bytes, "64 MiB"),
    Limit("record", "the first 256 resources", 256, recorded_resources, "^256 kept"),
    Limit("record", "256 bytes of each", 256, recorded_bytes, "as k:x{256}$"),
    Limit("protocol", "a URI | 8 KiB", 8 * KIB, uri_bytes, "no such resource"),
    Limit("protocol", "256 bytes for its `{KIND}`", 256, id_bytes, "no such resource"),
    Limit("protocol", "10,000 entries", 10_000, resources, LEFT_OUT),
    Limit("protocol", "over 8 seconds", 6, list_time, LEFT_OUT, step=3, waits=8),
    Limit("protocol", "follows | 256", 256, followed, "256 resources"),
]
