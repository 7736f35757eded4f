"""Browsers and applets."""

import re
import struct
from functools import partial

from of_web import HTML, site
from rig import MIB, Answer, Client, Json, Limit, Project, Seen, compact, unless


class Browser:
    """One with a tab on this page. Any other path is a frame that holds the path before it, down to 1."""

    def __init__(self, project: Project, page: str) -> None:
        def html(path: str) -> str:
            if not path.isdigit():
                return page
            return "<p>the middle</p>" if path == "1" else f'<iframe src="/{int(path) - 1}"></iframe>'

        address = site(project, lambda path: (200, HTML, f"<!doctype html>{html(path)}".encode()))
        project.configure(f'assigned = {{ browser = ["b"] }}\n[resources.browser.b]\nallow = ["{address}"]')
        self.client = Client(project)
        self.do("open", url=f"http://{address}/")
        # Starting Chromium is no part of any refusal.
        project.slowest = 0

    def do(self, action: str, **arguments: object) -> Answer:
        return self.client.call(f"browser__{action}", {"browser": "b", **arguments})

    def button(self) -> str:
        return str(re.findall(r"\be\d+", self.do("inspect").text)[0])


def tabs(project: Project, count: int) -> Seen:
    return Browser(project, "").client.repeat("browser__open", [{"browser": "b"}] * (count - 1))


def disabled_button(project: Project, seconds: int) -> Seen:
    browser = Browser(project, "<button id=b disabled>Go</button>")
    button = browser.button()
    browser.do("eval", script=f"setTimeout(() => b.disabled = false, {seconds * 1000})")
    answer = browser.do("click", ref=button)
    return unless(answer.ok, answer)


def action_time(project: Project, seconds: int) -> Seen:
    script = f"new Promise(done => setTimeout(() => done(6 * 7), {seconds * 1000}))"
    return Browser(project, "").do("eval", script=script).unless_it_has("42")


def script_seconds(project: Project, seconds: int) -> Seen:
    return Browser(project, "").do("eval", script="6 * 7", seconds=seconds).unless_it_has("42")


def script_result(project: Project, size: int) -> Seen:
    return Browser(project, "").do("eval", script=f"'x'.repeat({size})").unless_it_has("x" * size)


def outline_bytes(project: Project, size: int) -> Seen:
    page = f"<p>{'x' * 990}</p>" * (size // 1000) + "<p>the end</p>"
    return Browser(project, page).do("inspect").unless_it_has("the end")


def outline_levels(project: Project, levels: int) -> Seen:
    page = "<div role=group aria-label=g>" * levels + "the middle"
    browser = Browser(project, page)
    browser.do("inspect")
    return browser.do("inspect", offset=levels - 20).unless_it_has("the middle")


def frames(project: Project, levels: int) -> Seen:
    return Browser(project, f'<iframe src="/{levels}"></iframe>').do("inspect").unless_it_has("the middle")


def pictured(project: Project, width: int, height: int) -> Seen:
    browser = Browser(project, f'<body style="margin: 0; width: {width}px; height: {height}px">')
    answer = browser.do("screenshot", output="a.png", full_page=True)
    size = answer.ok and struct.unpack(">II", (project.root / "a.png").read_bytes()[16:24])
    return unless(size == (width, height), answer)


def screenshot_side(project: Project, height: int) -> Seen:
    return pictured(project, 1280, height)


def screenshot_pixels(project: Project, count: int) -> Seen:
    return pictured(project, 5000, count // 5000)


def uploads(project: Project, count: int) -> Seen:
    browser = Browser(project, "<input id=i type=file multiple>")
    files = [project.write(f"{n}.txt", "x").name for n in range(count)]
    answer = browser.do("upload", ref=browser.button(), files=files)
    return unless(str(count) in browser.do("eval", script="i.files.length").text.split(), answer)


def applet(project: Project, name: str = "a", page: str = "<h1>Hello</h1>", **keys: int) -> Json:
    project.write(f"{name}.noodlet/noodlet.json", compact({"title": "A", **keys}))
    project.write(f"{name}.noodlet/index.html", page)
    return {"from": "workspace", "folder": f"{name}.noodlet"}


def width(project: Project, pixels: int) -> Seen:
    script = {"script": "innerWidth"}
    return project.call("applet__eval", applet(project, width=pixels) | script).unless_it_has(str(pixels))


def open_applets(project: Project, count: int) -> Seen:
    applets, client = [applet(project, str(n)) for n in range(count)], Client(project)
    client.repeat("applet__eval", [own | {"script": "window.mark = 'kept'"} for own in applets])
    return client.call("applet__eval", applets[0] | {"script": "window.mark ?? 'anew'"}).unless_it_has("kept")


def brokers(project: Project, count: int) -> Seen:
    answers = [project.call("applet__inspect", applet(project)) for _ in range(count)]
    return answers[-1].unless_it_has("Hello")


def applet_file(project: Project, size: int) -> Seen:
    project.write("a.noodlet/data", "", size)
    folder = applet(project, page='<h1>Hello</h1><img src="data">')["folder"]
    answer = project.call("applet__validate", {"folder": folder})
    return unless(answer.ok, answer)


def presented(project: Project) -> Seen:
    project.run("conversation", "create", "c", "--member", "coder")
    return project.call("applet__present", {"folder": "a.noodlet", "conversation": "c"}).unless_it_has(
        "Posted"
    )


def presented_bytes(project: Project, size: int) -> Seen:
    folder = project.root / applet(project)["folder"]
    project.write("a.noodlet/data", "", size - sum(own.stat().st_size for own in folder.iterdir()))
    return presented(project)


def presented_files(project: Project, count: int) -> Seen:
    applet(project)
    for n in range(count - 2):
        project.write(f"a.noodlet/{n}", "")
    return presented(project)


def logged(project: Project, script: str) -> Answer:
    own, client = applet(project), Client(project)
    client.call("applet__eval", own | {"script": script})
    return client.call("applet__logs", own)


def log_entries(project: Project, count: int) -> Seen:
    return logged(project, f"for (let n = 0; n < {count}; n++) console.log('n' + n)").unless_it_has('"n0"')


def log_characters(project: Project, count: int) -> Seen:
    return logged(project, f"console.log('x'.repeat({count}))").unless_it_has("x" * count)


def listed_applets(project: Project, count: int) -> Seen:
    for n in range(count):
        applet(project, str(n))
    answer = project.call("applet__list", {"folder": "."})
    return unless(answer.text.count(".noodlet") == count, answer)


of_browser = partial(Limit, "browser", needs="chromium")
of_applets = partial(Limit, "applets", needs="chromium")
LIMITS = [
    of_browser("one browser | 20", 20, tabs, "20 tabs"),
    of_browser("uncovered | 5 seconds", 3, disabled_button, "disabled", step=5, waits=5),
    of_browser("one action | 30 seconds", 28, action_time, "30 seconds", step=4, waits=30),
    of_browser("`wait` up to 100", 100, script_seconds, "100"),
    of_browser("40 KB a call", 39_000, script_result, "x…", step=2000),
    of_browser("an outline is paged", 39_000, outline_bytes, "inspect with offset", step=3000),
    of_browser("200 elements", 195, outline_levels, "nested too deeply", step=10),
    of_browser("8 frames", 8, frames, "frame"),
    of_browser("16,384 pixels a side", 16_384, screenshot_side, "cut to 1280 by 16384"),
    of_browser("40 million in all", 40_000_000, screenshot_pixels, "cut to 5000 by 8000", step=5000),
    of_browser("100 files", 100, uploads, "100"),
    of_applets("200 to 4,096", 4096, width, "4,?096"),
    of_applets("200 to 4,096", 200, width, "200", step=-1),
    of_applets("one bot | 4", 4, open_applets, "anew"),
    of_applets("refused after 6 seconds", 1, brokers, "(?i)another", waits=6),
    of_applets("one file | 32 MiB", 32 * MIB, applet_file, "32 MiB"),
    of_applets("a presented applet | 32 MiB", 32 * MIB, presented_bytes, "32 MiB"),
    of_applets("2,000 files and folders", 2000, presented_files, "2000 files"),
    of_applets("the last 500 entries", 500, log_entries, '(?s)"n1".*"n500"'),
    of_applets("of 2,000 characters", 2000, log_characters, "x{2000}"),
    of_applets("`list` | 200", 200, listed_applets, "There are more"),
]
