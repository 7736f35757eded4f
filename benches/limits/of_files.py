"""Workspaces, sandboxes, computers and conversations."""

import os

from rig import HELLO, KIB, MIB, Answer, Client, Json, Limit, Project, Seen, compact, message, unless


def write_and_read(project: Project, path: str) -> Seen:
    client = Client(project)
    answer = client.call("files__write", {"path": path, "content": "the end"})
    return (client.call("files__read", {"path": path}) if answer.ok else answer).unless_it_has("the end")


def path_bytes(project: Project, size: int) -> Seen:
    return write_and_read(project, (("d" * 199 + "/") * 20).ljust(size, "f"))


def path_levels(project: Project, levels: int) -> Seen:
    return write_and_read(project, "/".join("d" * levels))


def links(project: Project, count: int) -> Seen:
    project.write("0", "the end")
    for n in range(count):
        os.symlink(str(n), project.root / str(n + 1))
    return project.call("files__read", {"path": str(count)}).unless_it_has("the end")


def edit(project: Project, size: int) -> Seen:
    path = project.write("a", "old\n".ljust(size, "x"))
    answer = project.call("files__edit", {"path": "a", "old": "old", "new": "new"})
    return unless(answer.ok and path.read_text() == "new\n".ljust(size, "x"), answer)


def picture(project: Project, size: int) -> Seen:
    project.write("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", size)
    answer = project.call("files__read", {"path": "a.png"})
    return unless(any(len(part.get("data", "")) > size for part in answer.result["content"]), answer)


def one_page(project: Project, text: str) -> Seen:
    project.write("a", text)
    answer = project.call("files__read", {"path": "a"})
    return unless(answer.text == text, answer)


def page_lines(project: Project, count: int) -> Seen:
    return one_page(project, "x\n" * count)


def page_bytes(project: Project, size: int) -> Seen:
    return one_page(project, ("x" * 99 + "\n") * (size // 100) + "x" * (size % 100))


def listed_lines(project: Project, count: int) -> Seen:
    for n in range(count):
        project.write(f"all/{n}", "")
    answer = project.call("files__list", {"path": "all"})
    return unless(len(answer.text.splitlines()) == count and "Cut" not in answer.text, answer)


def mounts(project: Project, count: int) -> Seen:
    for n in range(count):
        project.write(f"{n}.env", "a secret")
    answer = project.run("run", "--", "sh", "-c", "cat *.env 2>/dev/null; echo ran")
    return unless(answer.text == "ran\n", answer)


def messengers(project: Project, count: int) -> Seen:
    project.write("hello", compact(message("initialize", HELLO)) + "\n")
    others = f"for n in $(seq {count - 1}); do (cat hello; sleep 100) | messenger mcp >> up & done"
    ready = f"until [ $(cat up | wc -l) = {count - 1} ]; do sleep 0.1; done"
    script = f"{others}; {ready}; timeout 3 messenger tool || echo it waits"
    return project.run("run", "--", "sh", "-c", script).unless_it_has("in your workspace")


def member(project: Project) -> Client:
    project.run("conversation", "create", "c", "--member", "coder")
    return Client(project)


def bots_message(project: Project, length: int) -> Seen:
    answer = member(project).call("conversations__post", {"conversation": "c", "message": "é" * length})
    return unless("é" * length in project.run("conversation", "show", "c").text, answer)


def saved_whole(project: Project, size: int, answer: Answer) -> Seen:
    saved = project.run("conversation", "attachment", "c", "1", "--out", "saved")
    return unless(saved.ok and (project.root / "saved").stat().st_size == size, answer)


def bots_attachment(project: Project, size: int) -> Seen:
    project.write("a", "", size)
    post = {"conversation": "c", "message": "Here.", "path": "a"}
    return saved_whole(project, size, member(project).call("conversations__attach", post))


def operators_attachment(project: Project, size: int) -> Seen:
    project.write("a", "", size)
    project.run("conversation", "create", "c")
    return saved_whole(project, size, project.run("conversation", "send", "c", "Here.", "--attach", "a"))


def computer(project: Project) -> Client:
    project.configure('assigned = { computer = ["c"] }\n[resources.computer.c]')
    return Client(project)


def on(**arguments: object) -> Json:
    return {"computer": "c", **arguments}


def command_seconds(project: Project, seconds: int) -> Seen:
    return (
        computer(project).call("computer__run", on(command="echo ran", timeout=seconds)).unless_it_has("ran")
    )


def command_output(project: Project, size: int) -> Seen:
    answer = computer(project).call("computer__run", on(command=f"head -c {size} /dev/zero | tr '\\0' x"))
    return unless(answer.data["stdout"] == "x" * size, answer.data["stdout"].replace("x", ""))


def terminals(project: Project, count: int) -> Seen:
    return computer(project).repeat("computer__open", [on(command="echo up; cat", until="up")] * count)


def unread_output(project: Project, size: int) -> Seen:
    client = computer(project)
    flood = f"stty -echo; sleep 3; head -c {size} /dev/zero | tr '\\0' x; touch done; sleep 100"
    terminal = client.call("computer__open", on(command=flood)).data["terminal"]
    client.call("computer__run", on(command="until [ -e done ]; do sleep 0.1; done; sleep 0.5"))
    text = client.call("computer__read", on(terminal=terminal, new_output=True)).data["text"]
    return unless(text.count("x") == size, text.replace("x", ""))


LIMITS = [
    Limit("workspaces", "a path | 4,096 bytes", 4096, path_bytes, "4096 bytes"),
    Limit("workspaces", "128 folders", 128, path_levels, "128 folders"),
    Limit("workspaces", "40 links", 40, links, "too many symbolic links"),
    Limit("workspaces", "edits | 64 MiB", 64 * MIB, edit, "64 MiB"),
    Limit("workspaces", "shows | 20 MiB", 20 * MIB, picture, "20 MiB"),
    Limit("workspaces", "2,000 lines", 2000, page_lines, "start_line=2001"),
    Limit("workspaces", "2,000 lines", 2000, listed_lines, "skip=2000"),
    Limit("workspaces", "or 64 KiB", 64 * KIB, page_bytes, "start_line=656"),
    # The sandbox has some mounts of its own.
    Limit("sandbox", "At most 2,000 paths are mounted", 1900, mounts, "over 2000", step=101, needs="bwrap"),
    Limit("agents", "256 messengers", 256, messengers, "it waits", waits=3, needs="bwrap"),
    Limit("agents", "100,000 characters", 100_000, bots_message, "100000"),
    Limit("agents", "one attachment of 32 MiB", 32 * MIB, bots_attachment, "32 MiB"),
    Limit("agents", "one attachment of 32 MiB", 32 * MIB, operators_attachment, "32 MiB"),
    Limit("computers", "3,500 seconds", 3500, command_seconds, "3500", needs="bwrap"),
    Limit("computers", "32 KiB of each stream", 32 * KIB, command_output, "left out", needs="bwrap"),
    Limit("computers", "on a computer | 16", 16, terminals, "16 terminals", needs="bwrap"),
    Limit(
        "computers", "64 KiB of unread output", 64 * KIB, unread_output, "left out", waits=4, needs="bwrap"
    ),
]
