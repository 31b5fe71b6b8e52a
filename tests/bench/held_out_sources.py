"""Three noisy sources that the noise finder was not developed against.

They were written after the finder, without sight of it or of the other sources. To keep the
test honest, never tune either to the other: add a new source instead.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.bench.noisy_sources import Tick

TICKS = 500
CHANGES = 20


def moments(rng: random.Random, minutes: int) -> Iterator[tuple[datetime, bool]]:
    """Each tick's time, and whether something real happens at it."""
    start = datetime(2027, 3, 1, tzinfo=UTC) + timedelta(minutes=rng.randrange(60 * 24 * 60))
    changes = set(rng.sample(range(1, TICKS), CHANGES))
    for tick in range(TICKS):
        yield start + timedelta(minutes=minutes * tick, seconds=rng.randrange(4)), tick in changes


def token(rng: random.Random, length: int, alphabet: str = "0123456789abcdef") -> str:
    return "".join(rng.choices(alphabet, k=length))


@dataclass
class Vacancy:
    number: int
    title: str
    city: str
    posted: datetime
    views: int


def posted_ago(age: timedelta) -> str:
    minutes = int(age.total_seconds() // 60)
    if minutes < 60:
        return f"{minutes}m ago"
    return f"{minutes // 60}h ago" if minutes < 1440 else f"{minutes // 1440}d ago"


def job_board(seed: int) -> Iterator[Tick]:
    """A careers page. Real: a vacancy opens, closes or moves to another city.

    Noise: a CSRF token, a script nonce, a search id in every link, ages, view counts, the
    render time, and an asset hash that changes with a deploy every few days.
    """
    rng = random.Random(seed)
    levels = ["Junior", "Senior", "Staff", "Lead"]
    roles = ["Backend Engineer", "Data Analyst", "Product Designer", "Accountant", "Recruiter"]
    cities = ["Lisbon", "Berlin", "Toronto", "Nairobi", "Remote"]
    numbers = iter(range(4410, 9999, 7))

    def vacancy(posted: datetime, views: int) -> Vacancy:
        title = f"{rng.choice(levels)} {rng.choice(roles)}"
        return Vacancy(next(numbers), title, rng.choice(cities), posted, views)

    vacancies: list[Vacancy] = []
    asset = token(rng, 8)
    for now, real in moments(rng, 30):
        if not vacancies:
            hours = sorted(rng.sample(range(2, 500), 9))
            vacancies = [vacancy(now - timedelta(hours=h), h * 3) for h in hours]
        if real:
            event = rng.choice(["open", "open", "close", "move"])
            if event == "open" or len(vacancies) < 4:
                vacancies.insert(0, vacancy(now, 0))
            elif event == "close":
                vacancies.pop(rng.randrange(len(vacancies)))
            else:
                moved = rng.choice(vacancies)
                moved.city = rng.choice([city for city in cities if city != moved.city])
        if rng.random() < 1 / 150:
            asset = token(rng, 8)
        for entry in vacancies:
            entry.views += rng.choice([0, 0, 1, 2, 5])
        yield Tick(careers_page(rng, now, vacancies, asset), "text/html; charset=utf-8", real)


def careers_page(rng: random.Random, now: datetime, vacancies: list[Vacancy], asset: str) -> bytes:
    search = token(rng, 12)
    cards = "\n".join(
        f'<li class="opening">\n  <a href="/jobs/{v.number}?search_id={search}">{v.title}</a>\n'
        f'  <span class="place">{v.city}</span>\n'
        f"  <small>Posted {posted_ago(now - v.posted)} &middot; {v.views:,} views</small>\n</li>"
        for v in vacancies
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<title>Careers at Larkspur</title>
<meta name="csrf-token" content="{token(rng, 40)}">
<link rel="stylesheet" href="/assets/site-{asset}.css">
<script nonce="{token(rng, 16)}">window.boot = {{"servedAt": {int(now.timestamp())}}};</script>
</head>
<body>
<nav><a href="/">Home</a> <a href="/about">About</a> <a href="/jobs">Careers</a></nav>
<main>
<h1>{len(vacancies)} open roles</h1>
<ul id="openings">
{cards}
</ul>
</main>
<footer>&copy; Larkspur. Rendered in {rng.uniform(8, 140):.1f} ms.</footer>
</body>
</html>
""".encode()


@dataclass
class Meeting:
    uid: str
    title: str
    starts: datetime
    room: str
    sequence: int = 0


def calendar(seed: int) -> Iterator[Tick]:
    """An iCalendar export. Real: an event is added, removed, moved in time or to another room.

    Noise: every DTSTAMP is the time of the export, and the events come in no fixed order.
    """
    rng = random.Random(seed)
    titles = ["Board meeting", "Choir practice", "Open evening", "Fire drill", "Budget review"]
    rooms = ["Main hall", "Library", "Room 12", "Room 14", "Annex"]

    def meeting(now: datetime) -> Meeting:
        day = now.replace(minute=0, second=0) + timedelta(days=rng.randint(10, 90))
        starts = day.replace(hour=rng.randint(8, 19))
        return Meeting(token(rng, 26), rng.choice(titles), starts, rng.choice(rooms))

    meetings: list[Meeting] = []
    for now, real in moments(rng, 15):
        meetings = meetings or [meeting(now) for _ in range(8)]
        if real:
            event, chosen = rng.choice(["add", "remove", "time", "room"]), rng.choice(meetings)
            chosen.sequence += event in ("time", "room")
            if event == "time":
                chosen.starts += timedelta(hours=rng.choice([-2, 1, 24, 168]))
            elif event == "room":
                chosen.room = rng.choice([room for room in rooms if room != chosen.room])
            elif event == "remove" and len(meetings) > 3:
                meetings.remove(chosen)
            else:
                meetings.append(meeting(now))
        lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Parish Office//Calendar//EN"]
        for m in rng.sample(meetings, len(meetings)):
            lines += [
                "BEGIN:VEVENT",
                f"DTSTART:{m.starts:%Y%m%dT%H%M%SZ}",
                f"DTEND:{m.starts + timedelta(hours=1):%Y%m%dT%H%M%SZ}",
                f"DTSTAMP:{now:%Y%m%dT%H%M%SZ}",
                f"UID:{m.uid}@calendar.example",
                f"SEQUENCE:{m.sequence}",
                f"SUMMARY:{m.title}",
                f"LOCATION:{m.room}",
                "END:VEVENT",
            ]
        body = "\r\n".join([*lines, "END:VCALENDAR", ""])
        yield Tick(body.encode(), "text/calendar; charset=utf-8", real)


@dataclass
class Pod:
    app: str
    suffix: str
    born: datetime
    running: bool = True
    restarts: int = 0


def pod_age(age: timedelta) -> str:
    """An age in the manner of kubectl: the older, the coarser."""
    seconds = int(age.total_seconds())
    minutes, hours, days = seconds // 60, seconds // 3600, seconds // 86400
    if seconds < 120:
        return f"{seconds}s"
    if minutes < 10:
        return f"{minutes}m{seconds % 60}s" if seconds % 60 else f"{minutes}m"
    if hours < 3:
        return f"{minutes}m"
    if hours < 8:
        return f"{hours}h{minutes % 60}m" if minutes % 60 else f"{hours}h"
    if hours < 48:
        return f"{hours}h"
    return f"{days}d{hours % 24}h" if days < 8 and hours % 24 else f"{days}d"


def pod_table(seed: int) -> Iterator[Tick]:
    """A command's table of pods. Real: a pod restarts, fails, recovers or is replaced.

    Noise: the AGE column, whose unit changes as a pod grows older.
    """
    rng = random.Random(seed)
    letters = "bcdfghjklmnpqrstvwxz2456789"

    def pod(app: str, born: datetime) -> Pod:
        return Pod(app, f"{token(rng, 10, letters)}-{token(rng, 5, letters)}", born)

    pods: list[Pod] = []
    for now, real in moments(rng, 5):
        if not pods:
            apps = ["api", "billing", "frontend", "mailer", "search", "worker"]
            ages = rng.sample([25, 95, 260, 1300, 4400, 19000], len(apps))
            pods = [pod(a, now - timedelta(minutes=m)) for a, m in zip(apps, ages, strict=True)]
        if real:
            event, at = rng.choice(["restart", "fail", "replace"]), rng.randrange(len(pods))
            if failing := [p for p in pods if not p.running]:
                failing[0].running = True
            elif event == "replace":
                pods[at] = pod(pods[at].app, now - timedelta(seconds=rng.randint(20, 280)))
            else:
                pods[at].restarts += 1
                pods[at].running = event == "restart"
        rows = [("NAME", "READY", "STATUS", "RESTARTS", "AGE")]
        for p in pods:
            state = ("1/1", "Running") if p.running else ("0/1", "CrashLoopBackOff")
            rows.append((f"{p.app}-{p.suffix}", *state, str(p.restarts), pod_age(now - p.born)))
        widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
        table = "".join("".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
        yield Tick(table.encode(), "text/plain; charset=utf-8", real)


HELD_OUT = {"job board": job_board, "calendar": calendar, "pod table": pod_table}
