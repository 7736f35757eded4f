"""Tries each limit at its figure, where the answer must be whole, and just past it, where it must say so."""

import re
import resource
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import of_calendars
import of_chromium
import of_connections
import of_files
import of_http
import of_policy
import of_web
from rig import Limit, Project, Seen

AREAS = [of_policy, of_files, of_connections, of_http, of_calendars, of_web, of_chromium]
DOCS = Path(__file__).resolve().parents[2] / "docs"
QUICK_SECONDS = 10


def attempt(limit: Limit, size: int) -> tuple[Seen, Project]:
    with ExitStack() as cleanup:
        project = Project(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
        return limit.trial(project, size), project


def brief(seen: str) -> str:
    text = " ".join(seen.split())
    return text if len(text) <= 300 else f"{text[:150]} … {text[-150:]}"


def judge(limit: Limit) -> tuple[bool, str]:
    if limit.stated not in " ".join((DOCS / f"{limit.page}.md").read_text().split()):
        return False, "the page no longer says so"
    if limit.needs and not shutil.which(limit.needs):
        return False, f"not tried: it needs {limit.needs}"
    try:
        within, below = attempt(limit, limit.most)
        past, above = attempt(limit, limit.most + limit.step)
    except (OSError, LookupError, ValueError) as error:
        return False, f"the trial broke off: {brief(repr(error))}"
    costs = " | ".join(f"{side.slowest:.2f} s, {side.peak_kib >> 10} MiB" for side in (below, above))
    if within is not None:
        return False, f"{costs} | at {limit.most:,}: {brief(within)}"
    if past is None:
        return False, f"{costs} | it is not enforced at {limit.most + limit.step:,}"
    if not re.search(limit.says, past):
        return False, f"{costs} | past it, nothing says /{limit.says}/: {brief(past)}"
    if above.slowest > limit.waits + QUICK_SECONDS:
        return False, f"{costs} | the refusal is slow"
    return True, costs


def label(limit: Limit) -> str:
    return f"{limit.page}: {limit.stated.replace(' | ', ': ')} ({limit.trial.__name__.replace('_', ' ')})"


def main(words: list[str]) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    limits = [limit for area in AREAS for limit in area.LIMITS]
    limits = [limit for limit in limits if not words or any(word in label(limit) for word in words)]
    print("verdict | limit | the slowest answer, and the broker's peak memory, at it | and past it")
    held = 0
    # Those that only wait do so beside the others, which take turns.
    with ThreadPoolExecutor() as pool:
        waiting = {limit: pool.submit(judge, limit) for limit in limits if limit.waits}
        for limit in sorted(limits, key=lambda limit: limit in waiting):
            holds, detail = waiting[limit].result() if limit in waiting else judge(limit)
            held += holds
            print(f"{'holds' if holds else 'FAILS'} | {label(limit)} | {detail}", flush=True)
    verdict = "met" if limits and held == len(limits) else "missed"
    print(f"target: stated limits that hold on both sides | {held} of {len(limits)} | all | {verdict}")


if __name__ == "__main__":
    main(sys.argv[1:])
