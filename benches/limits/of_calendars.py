"""Calendars, in a folder."""

from datetime import date, datetime, timedelta

from rig import MIB, Answer, Json, Limit, Project, Seen, unless

FIRST = date(2030, 1, 1)


def calendar(*events: str) -> str:
    """Each event is given by its further lines, and starts at 09:00 on the first day."""
    start = f"DTSTART:{FIRST:%Y%m%d}T090000Z\nDURATION:PT1S\nSUMMARY:Event"
    parts = [f"BEGIN:VEVENT\nUID:{n}\n{start}\n{lines}END:VEVENT\n" for n, lines in enumerate(events)]
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(parts)}END:VCALENDAR\n"


def ask(project: Project, text: str, tool: str, days: int, arguments: Json) -> Answer:
    project.write(".noodle/state/calendar/a.ics", text)
    resource = '[resources.calendar.c]\npath = "state/calendar"'
    project.configure(f'assigned = {{ calendar = ["c"] }}\n{resource}')
    span = {"from": str(FIRST), "to": str(FIRST + timedelta(days - 1)), "timezone": "UTC"}
    return project.call(f"calendar__{tool}", span | arguments)


def shows(project: Project, text: str, count: int, days: int = 1, **more: int) -> Seen:
    answer = ask(project, text, "events", days, {"calendar": "c", **more})
    is_whole = len(answer.data.get("events", [])) == count and not answer.data.get("problems")
    return unless(is_whole, {**answer.data, "events": "…"} if answer.ok else answer)


def file_bytes(project: Project, size: int) -> Seen:
    return shows(project, calendar(f"X-A:{'x' * (size - len(calendar('X-A: ')))}\n"), 1)


def components(project: Project, levels: int) -> Seen:
    return shows(project, calendar("BEGIN:X-A\n" * (levels - 2) + "END:X-A\n" * (levels - 2)), 1)


def rule_count(project: Project, count: int) -> Seen:
    return shows(project, calendar(f"RRULE:FREQ=DAILY;COUNT={count}\n"), 3, days=3)


def times_a_day(project: Project, count: int) -> Seen:
    hours, minutes = (",".join(map(str, range(n))) for n in (24, 60))
    seconds = ",".join(map(str, range(-(-count // 1440))))
    rule = f"RRULE:FREQ=DAILY;BYHOUR={hours};BYMINUTE={minutes};BYSECOND={seconds}\n"
    return shows(project, calendar(rule), 15 * 60, limit=2000)


def rules(project: Project, count: int) -> Seen:
    lines = "".join(f"RRULE:FREQ=DAILY;BYHOUR={9 + n}\n" for n in range(count))
    return shows(project, calendar(lines), count)


def one_series(project: Project, count: int) -> Seen:
    return shows(project, calendar("RRULE:FREQ=DAILY\n"), count, days=count, limit=10_000)


def all_series(project: Project, count: int) -> Seen:
    text = calendar(*["RRULE:FREQ=DAILY\n"] * (count // 5000), *[""] * (count % 5000))
    return shows(project, text, 1, days=5000, skip=count - 1)


def default_items(project: Project, count: int) -> Seen:
    return shows(project, calendar(*[""] * count), count)


def most_items(project: Project, count: int) -> Seen:
    return shows(project, calendar(*[""] * count), count, limit=count)


def gaps(project: Project, count: int, days: int, calendars: int = 1, **more: str) -> Seen:
    answer = ask(project, calendar(""), "free", days, {"calendars": ["c"] * calendars, **more})
    free = answer.data.get("free", [])
    is_whole = len(free) == count and datetime.fromisoformat(free[0]["end"]).hour == 9
    return unless(is_whole, {**answer.data, "free": "…"} if answer.ok else answer)


def free_calendars(project: Project, count: int) -> Seen:
    return gaps(project, 2, 1, count)


def free_days(project: Project, days: int) -> Seen:
    return gaps(project, 2, days)


def free_times(project: Project, count: int) -> Seen:
    return gaps(project, count, count, hours="08:00-09:00")


LIMITS = [
    Limit("calendars", "a file, or a server's answer | 64 MiB", 64 * MIB, file_bytes, "64 MiB"),
    Limit("calendars", "nested components | 16", 16, components, "nest"),
    Limit("calendars", "a `COUNT` of 100,000", 100_000, rule_count, "100000"),
    Limit("calendars", "1,440 times a day", 1440, times_a_day, "1440"),
    Limit("calendars", "8 rules in an item", 8, rules, "8 rules"),
    Limit("calendars", "10,000 of one series", 10_000, one_series, "10000"),
    Limit("calendars", "500,000 in all", 500_000, all_series, "500000"),
    Limit("calendars", "items in a result | 100", 100, default_items, "skip"),
    Limit("calendars", "up to 10,000 with `limit`", 10_000, most_items, "10000"),
    Limit("calendars", "50 calendars", 50, free_calendars, "50"),
    Limit("calendars", "3,660 days", 3660, free_days, "3660 days"),
    Limit("calendars", "200 in a result", 200, free_times, "more"),
]
