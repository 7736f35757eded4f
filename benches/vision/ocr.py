"""`vision ocr`, confined behind `noodle serve`, beside the `tesseract` command on the same file."""

import os
import subprocess
import tempfile
import time
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median

from served import Served, target

# The file, its size in CSS pixels, the scale, and how many words are on it.
PICTURES = [
    ("label.png", "400,220", 1, 6),
    ("screen.webp", "1280,720", 1, 150),
    ("page.jpeg", "827,1169", 3, 400),
]
ROUNDS = 5


def draw(file: Path, size: str, scale: int, words: int) -> None:
    prose = Path("/usr/share/common-licenses/Apache-2.0").read_text().split()[20:][:words]
    page = file.with_suffix(".html")
    page.write_text(f"<body style='font: 17px/1.5 serif; margin: 40px; color: #124'>{' '.join(prose)}")
    flags = ["--headless", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    flags += [f"--user-data-dir={file.parent}/profile", f"--force-device-scale-factor={scale}"]
    flags += [f"--window-size={size}", f"--screenshot={file}"]
    subprocess.run(["chromium", *flags, page.as_uri()], check=True, capture_output=True)


def tesseract(file: Path) -> tuple[float, str]:
    # One thread, as the tool has it, which is also the command's fastest.
    start, env = time.perf_counter(), {**os.environ, "OMP_THREAD_LIMIT": "1"}
    ran = subprocess.run(["tesseract", file, "stdout"], env=env, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, ran.stdout


def main(project: Path) -> None:
    served = Served(project)
    for name, size, scale, words in PICTURES:
        draw(project / name, size, scale, words)
        rounds = [(served.call("vision__ocr", image=name), tesseract(project / name)) for _ in range(ROUNDS)]
        ours, theirs = median(own[0] for own, _ in rounds), median(other[0] for _, other in rounds)
        (_, reading), (_, text) = rounds[0]
        alike = SequenceMatcher(None, reading["text"].split(), text.split(), autojunk=False).ratio()
        assert len(text.split()) > words * 0.9 and alike > 0.95, (reading["text"], text)
        codes, _ = served.call("vision__barcodes", image=name)
        print(f"{name}: {ours * 1000:.0f} ms, tesseract {theirs * 1000:.0f} ms, words {alike:.0%} alike")
        print(f"{name}: {codes * 1000:.0f} ms to find that it has no barcode")
        target(
            f"OCR of {name} beside tesseract", f"{ours / theirs:.2f}x", "at most 1.2x", ours <= 1.2 * theirs
        )
    served.close()


with tempfile.TemporaryDirectory() as temporary:
    main(Path(temporary))
