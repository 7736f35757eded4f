"""A month's events from a calendar of 10,000, through `noodle serve` and by recurring-ical-events."""

import re
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from calendar_peer import random_calendar, rows
from icalendar import Calendar
from served import Served, target

ZONE = ZoneInfo("Europe/Berlin")
# Each is asked for once, so that neither side can answer from a cache. Most of the series have begun by then.
MONTHS = [[datetime(2027, month + end, 1, tzinfo=ZONE) for end in (0, 1)] for month in range(1, 12)]
CONFIGURATION = """assigned = { calendar = ["*"] }
[providers.calendar]
timezone = "Europe/Berlin"
[resources.calendar.file]
path = "../../file"
[resources.calendar.folder]
path = "../../folder"
"""


def write(root: Path, text: str) -> None:
    """The calendar as one file, and as a file for each event."""
    (root / "file").mkdir()
    (root / "file/all.ics").write_text(text)
    (root / "folder").mkdir()
    events: dict[str, str] = {}
    for event, number in re.findall(r"(BEGIN:VEVENT\r\nUID:(\d+).*?END:VEVENT\r\n)", text, re.DOTALL):
        events[number] = events.get(number, "") + event
    for number, event in events.items():
        (root / f"folder/{number}.ics").write_text(f"BEGIN:VCALENDAR\r\n{event}END:VCALENDAR\r\n")


def main(root: Path) -> None:
    text = random_calendar(10_000, seed=2)
    write(root, text)
    start = time.perf_counter()
    peer = recurring_ical_events.of(Calendar.from_ical(text))
    print(f"recurring-ical-events, loading: {(time.perf_counter() - start) * 1000:.0f} ms")
    served = Served(root / "project", CONFIGURATION)

    def ours(calendar: str, month: list[datetime]) -> tuple[float, Any]:
        span = {"from": month[0].isoformat(), "to": month[1].isoformat()}
        seconds, found = served.call("calendar__events", calendar=calendar, limit=10_000, **span)
        return seconds, sorted([event["start"], event["end"], event["title"]] for event in found["events"])

    times: dict[str, list[float]] = {"file": [], "folder": [], "peer": []}
    before = [datetime(2026, 11, 1, tzinfo=ZONE), datetime(2026, 12, 1, tzinfo=ZONE)]
    peer.between(*before)
    for calendar in ("file", "folder"):
        print(f"noodle, {calendar}, loading and a first month: {ours(calendar, before)[0] * 1000:.0f} ms")
    same, count = 0, 0
    for month in MONTHS:
        start = time.perf_counter()
        events = peer.between(*month)
        times["peer"].append(time.perf_counter() - start)
        answers = {calendar: ours(calendar, month) for calendar in ("file", "folder")}
        for calendar, (seconds, _) in answers.items():
            times[calendar].append(seconds)
        same += answers["file"][1] == answers["folder"][1] == rows(events, ZONE)
        count += len(events)
    served.close()

    file, folder, theirs = (median(seconds) * 1000 for seconds in times.values())
    print(f"{count // len(MONTHS)} occurrences in a month; recurring-ical-events: {theirs:.0f} ms")
    target("a month of 10,000 events in one file", f"{file:.1f} ms", "under 50 ms", file < 50)
    target("a month of 10,000 events in 10,000 files", f"{folder:.1f} ms", "under 50 ms", folder < 50)
    target("speed beside recurring-ical-events", f"{theirs / file:.1f}x", "at least 10x", theirs >= 10 * file)
    target("months with the same occurrences", str(same), str(len(MONTHS)), same == len(MONTHS))


with tempfile.TemporaryDirectory() as temporary:
    main(Path(temporary))
