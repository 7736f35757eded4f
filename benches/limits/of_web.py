"""Pages from a site on loopback, and pictures."""

import gzip
import struct
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import MIB, Answer, Limit, Project, Seen, unless

Reply = tuple[int, dict[str, str], bytes]
PLAIN, HTML = {"content-type": "text/plain"}, {"content-type": "text/html"}


def site(project: Project, reply_to: Callable[[str], Reply]) -> str:
    """Starts a site, and gives its host and port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, headers, body = reply_to(self.path[1:])
            with suppress(ConnectionError):
                self.send_response_only(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

    server = project.cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    project.cleanup.callback(server.shutdown)
    return f"127.0.0.1:{server.server_port}"


def fetch(project: Project, reply_to: Callable[[str], Reply], page: int = 1) -> Answer:
    address = site(project, reply_to)
    bot = 'grants = ["web"]\nassigned = { site = ["127.0.0.1"] }'
    project.configure(f'{bot}\n[providers.web]\nallow = ["{address}"]')
    return project.call("web__fetch", {"url": f"http://{address}/0", "page": page})


def text_of(size: int) -> bytes:
    return b"the start".ljust(size, b"x")


def document(project: Project, size: int) -> Seen:
    return fetch(project, lambda _: (200, PLAIN, text_of(size))).unless_it_has("the start")


def unpacked(project: Project, size: int) -> Seen:
    packed = gzip.compress(text_of(size), 1)
    return fetch(project, lambda _: (200, PLAIN | {"content-encoding": "gzip"}, packed)).unless_it_has(
        "the start"
    )


def page_bytes(project: Project, size: int) -> Seen:
    return fetch(project, lambda _: (200, PLAIN, text_of(size))).unless_it_has(text_of(size).decode())


def elements_deep(project: Project, levels: int) -> Seen:
    # `html` and `body` are two.
    page = b"<div>" * (levels - 2) + b"the middle"
    return fetch(project, lambda _: (200, HTML, page)).unless_it_has("the middle")


def nodes(project: Project, count: int) -> Seen:
    return fetch(project, lambda _: (200, HTML, b"the start" + b"<!>" * count)).unless_it_has("the start")


def redirects(project: Project, count: int) -> Seen:
    def reply_to(path: str) -> Reply:
        return (
            (302, {"location": f"/{int(path) + 1}"}, b"") if int(path) < count else (200, PLAIN, b"arrived")
        )

    return fetch(project, reply_to).unless_it_has("arrived")


def silence(project: Project, seconds: int) -> Seen:
    def reply_to(_: str) -> Reply:
        time.sleep(seconds)
        return 200, PLAIN, b"at last"

    return fetch(project, reply_to).unless_it_has("at last")


def white_png(width: int, height: int) -> bytes:
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\xff" * width) * height, 1),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(own) - 4) + own + struct.pack(">I", zlib.crc32(own)) for own in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def scanned(project: Project, picture: bytes, size: int | None = None) -> Seen:
    project.write("a.png", picture, size)
    answer = project.call("vision__barcodes", {"image": "a.png"})
    return unless(answer.data.get("barcodes") == [], answer)


def pixels(project: Project, count: int) -> Seen:
    return scanned(project, white_png(10_000, count // 10_000))


def side(project: Project, width: int) -> Seen:
    return scanned(project, white_png(width, 20))


def picture_bytes(project: Project, size: int) -> Seen:
    return scanned(project, white_png(20, 20), size)


def languages(project: Project, count: int) -> Seen:
    project.write("a.png", white_png(200, 200))
    answer = project.call("vision__ocr", {"image": "a.png", "languages": ["eng"] * count})
    return unless(answer.data.get("text") == "", answer)


PAGE = "web-and-vision"
LIMITS = [
    Limit(PAGE, "`fetch` | 16 MiB", 16 * MIB, document, "16 MiB"),
    Limit(PAGE, "16 MiB, also when unpacked", 16 * MIB, unpacked, "16 MiB"),
    Limit(PAGE, "40,000 bytes", 40_000, page_bytes, "(?i)page.{0,8}2"),
    Limit(PAGE, "256 elements deep", 256, elements_deep, "nested"),
    Limit(PAGE, "about 2 million nodes", 1_900_000, nodes, "too large", step=3_000_000, waits=20),
    Limit(PAGE, "redirects | 10", 10, redirects, "redirect"),
    Limit(PAGE, "a silent server | 30 seconds", 28, silence, "30 seconds|timed out", step=4, waits=30),
    Limit(PAGE, "70 megapixels", 70_000_000, pixels, "70 megapixels", step=10_000),
    Limit(PAGE, "32,000 pixels a side", 32_000, side, "32000 a side"),
    Limit(PAGE, "128 MiB", 128 * MIB, picture_bytes, "128 MiB"),
    Limit(PAGE, "languages in one call | 8", 8, languages, "8", needs="tesseract"),
]
