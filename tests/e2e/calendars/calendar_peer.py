"""A second opinion on calendars, from programs that share no code with Noodle.

random FILE COUNT SEED   writes a calendar, of which a tenth repeats
events FILE FROM TO ZONE prints its occurrences, by recurring-ical-events
put URL FILE             makes a calendar on a CalDAV server, with that event in it
get URL FROM TO ZONE     prints the occurrences and the documents that the server has
"""

import json
import random
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from caldav.davclient import DAVClient
from dateutil.rrule import rrulestr  # type: ignore[import-untyped]
from icalendar import Calendar

ZONES = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata", "America/Santiago"]
RULES = [
    "FREQ=DAILY;INTERVAL=3",
    "FREQ=WEEKLY",
    "FREQ=WEEKLY",
    "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR",
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,SU;WKST=SU",
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,SU",
    "FREQ=MONTHLY",
    "FREQ=MONTHLY;BYMONTHDAY=31,-3",
    "FREQ=MONTHLY;INTERVAL=2;BYDAY=2WE,-1FR",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
    "FREQ=YEARLY",
    "FREQ=YEARLY;BYMONTH=3,10;BYDAY=-1SU",
    "FREQ=YEARLY;BYWEEKNO=1,13,53;BYDAY=MO",
    "FREQ=YEARLY;BYYEARDAY=60,-1",
]


def random_event(number: int, chance: random.Random) -> list[str]:
    """The lines of one event, and of the occurrences that differ from it."""
    clock = chance.choice([*ZONES, "utc", "floating", "date"])
    # No event spans a change of the clocks, where the peer counts hours on the wall.
    start = datetime(2025, 1, 1, chance.randint(5, 19), chance.choice([0, 15, 30]))
    start += timedelta(days=chance.randrange(3 * 365))

    def utc(time: datetime) -> str:
        placed = time.replace(tzinfo=ZoneInfo(clock)).astimezone(UTC) if clock in ZONES else time
        return f"{placed:%Y%m%dT%H%M%SZ}"

    def line(name: str, time: datetime, may_be_utc: bool = False) -> str:
        if clock == "date":
            return f"{name};VALUE=DATE:{time:%Y%m%d}"
        if clock == "floating":
            return f"{name}:{time:%Y%m%dT%H%M%S}"
        if clock == "utc" or (may_be_utc and chance.random() < 0.3):
            return f"{name}:{utc(time)}"
        return f"{name};TZID={clock}:{time:%Y%m%dT%H%M%S}"

    def event(title: str, time: datetime, more: list[str]) -> list[str]:
        length = timedelta(days=chance.randint(1, 3)) if clock == "date" else timedelta(minutes=45)
        times = [line("DTSTART", time), line("DTEND", time + length)]
        return ["BEGIN:VEVENT", f"UID:{number}@example.org", f"SUMMARY:{title}", *times, *more, "END:VEVENT"]

    if number % 10:
        return event(f"Event {number}", start, [f"LOCATION:Room {chance.randrange(99)}"])
    rule = chance.choice(RULES)
    times = list(rrulestr(f"{rule};COUNT={chance.randint(4, 40)}", dtstart=start))
    last = line("", times[-1]).split(":")[1] if clock in ("date", "floating") else utc(times[-1])
    more = ["RRULE:" + rule + chance.choice(["", "", f";COUNT={len(times)}", f";UNTIL={last}"])]
    removed, moved, beside = chance.sample(times, 3)
    if chance.random() < 0.5:
        more.append(line("EXDATE", removed, may_be_utc=True))
    if chance.random() < 0.2 and clock != "date":
        more.append(line("RDATE", beside + timedelta(hours=1)))
    lines = event(f"Series {number}", times[0], more)
    if chance.random() < 0.5:
        elsewhere = moved + timedelta(days=chance.randint(-40, 40))
        lines += event(f"Moved {number}", elsewhere, [line("RECURRENCE-ID", moved, may_be_utc=True)])
    return lines


def random_calendar(count: int, seed: int) -> str:
    chance = random.Random(seed)
    events = [line for number in range(count) for line in random_event(number, chance)]
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:peer", *events, "END:VCALENDAR", ""])


def rows(events: list[Any], zone: ZoneInfo) -> list[list[str]]:
    """Start, end and title, as Noodle shows them."""

    def shown(time: date) -> str:
        if isinstance(time, datetime):
            time = time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
        return time.isoformat()

    return sorted([shown(e["DTSTART"].dt), shown(e["DTEND"].dt), str(e["SUMMARY"])] for e in events)


def occurrences(texts: list[str], start: str, end: str, zone: str) -> list[list[str]]:
    span = [datetime.fromisoformat(time).replace(tzinfo=ZoneInfo(zone)) for time in (start, end)]
    queries = [recurring_ical_events.of(Calendar.from_ical(text)) for text in texts]
    return rows([event for query in queries for event in query.between(*span)], ZoneInfo(zone))


def client(url: str) -> Any:  # noqa: ANN401 (its methods have no types)
    return DAVClient(url.rsplit("/", 3)[0], username="ada", password="s3cret")


def main() -> None:
    match sys.argv[1:]:
        case ["random", file, count, seed]:
            Path(file).write_text(random_calendar(int(count), int(seed)))
        case ["events", file, start, end, zone]:
            print(json.dumps(occurrences([Path(file).read_text()], start, end, zone)))
        case ["put", url, file]:
            made = client(url).principal().make_calendar(cal_id=url.split("/")[-2])
            made.save_event(Path(file).read_text())
        case ["get", url, start, end, zone]:
            calendar = client(url).calendar(url=url)
            texts = [event.data for event in calendar.events()]
            todos = [todo.data for todo in calendar.todos(include_completed=True)]
            print(json.dumps({"events": occurrences(texts, start, end, zone), "texts": texts + todos}))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
