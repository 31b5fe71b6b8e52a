"""Seeded sources whose bytes change on nearly every tick, and whose meaning seldom does."""

import json
import random
import uuid
from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import NamedTuple

TICKS = 500
HTML = "text/html; charset=utf-8"


class Tick(NamedTuple):
    body: bytes
    content_type: str
    real_change: bool


def timeline(rng: random.Random, minutes: int) -> Iterator[tuple[datetime, bool]]:
    """Each tick's time, and whether something happens. Every run crosses a new year's midnight."""
    now = datetime(2027, 1, 1, tzinfo=UTC) - timedelta(minutes=minutes * rng.randint(60, 400))
    events = set(rng.sample(range(1, TICKS), 20))
    for tick in range(TICKS):
        yield now + timedelta(minutes=minutes * tick, seconds=rng.random() * 3), tick in events


def ago(age: timedelta) -> str:
    seconds = int(age.total_seconds())
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)):
        if seconds >= max(size, 5):
            return f"{seconds // size} {unit}{'s' if seconds // size > 1 else ''} ago"
    return "just now"


def other(rng: random.Random, choices, present):
    return rng.choice([choice for choice in choices if choice != present])


def status_page(seed: int) -> Iterator[Tick]:
    """Real: a component's state, or a new incident. Noise: clock, ages, latencies, nonces."""
    rng = random.Random(seed)
    states = dict.fromkeys(["API", "Dashboard", "Webhooks", "Search", "EU region 2"], "Operational")
    kinds = ["Operational", "Degraded performance", "Partial outage", "Under maintenance"]
    incidents = []
    for now, happens in timeline(rng, 5):
        incidents = incidents or [("Delayed emails", now - timedelta(minutes=40))]
        if happens and rng.random() < 0.3:
            title = f"Elevated errors on shard {len(incidents)}"
            incidents.insert(0, (title, now))
        elif happens:
            name = rng.choice(list(states))
            states[name] = other(rng, kinds, states[name])
        rows = ""
        for name, state in states.items():
            ms = rng.lognormvariate(4.5 if state == "Operational" else 6.8, 0.5)
            latency = f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"
            rows += f"<tr><td>{name}</td><td>{state}</td><td>{latency}</td></tr>\n"
        history = "".join(f"<li>{t} <time>{ago(now - at)}</time></li>" for t, at in incidents[:4])
        page = f"""<!doctype html><html><head><title>Acme status</title>
<meta name="csrf-token" content="{b64encode(rng.randbytes(24)).decode()}">
<script nonce="{rng.randbytes(8).hex()}">window.now = {now.timestamp():.0f}</script></head>
<body><h1>Acme status</h1><p>Uptime target: 99.95%. Support answers within 4 hours.</p>
<table><tr><th>Component</th><th>State</th><th>Response</th></tr>
{rows}</table><h2>Incidents</h2><ul>{history}</ul>
<footer>Last checked {now:%A, %B} {now.day}, {now:%Y at %I:%M %p} UTC ·
refreshed {ago(timedelta(seconds=rng.randint(0, 90)))} · Ray ID {rng.randbytes(8).hex()}</footer>
</body></html>"""
        yield Tick(page.encode(), HTML, happens)


def json_api(seed: int) -> Iterator[Tick]:
    """Real: a version, a replica count, health. Noise: ids, times, counters, array order."""
    rng = random.Random(seed)
    services = [
        {"id": n, "name": name, "version": f"2.{n}.0", "replicas": 3, "healthy": True}
        for n, name in enumerate(["auth", "billing", "mail", "search", "media", "queue"], 101)
    ]
    served = rng.randint(100, 900)
    for tick, (now, happens) in enumerate(timeline(rng, 1)):
        if happens:
            service = rng.choice(services)
            key = rng.choice(["version", "replicas", "healthy"])
            service[key] = {
                "version": f"2.{service['id']}.{tick}",
                "replicas": other(rng, range(1, 9), service["replicas"]),
                "healthy": not service["healthy"],
            }[key]
        served += rng.randint(0, 400)
        items = [
            service
            | {
                "cpu": round(rng.random(), 2),
                "last_seen": (now - timedelta(seconds=rng.randint(0, 30))).isoformat(),
            }
            for service in rng.sample(services, len(services))
        ]
        meta = {
            "request_id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            "timestamp": int(now.timestamp() * 1000),
            "took": round(rng.expovariate(1 / 20), 1),
            "served_by": f"api-{rng.randint(1, 6)}",
            "requests_served": served,
            "page_size": 50,
        }
        body = json.dumps({"meta": meta, "services": items}, separators=(",", ":"))
        yield Tick(body.encode(), "application/json", happens)


def feed(seed: int) -> Iterator[Tick]:
    """Real: a new post. Noise: build date, comment counts, a tracking token in each link."""
    rng = random.Random(seed)
    topics = ["Release notes", "Security advisory", "Roadmap", "Community call", "Deprecations"]
    posts = []
    for now, happens in timeline(rng, 15):
        for _ in range(happens if posts else 10):
            posts.insert(0, [4000 + len(posts), rng.choice(topics), now, 0])
        for post in posts[:10]:
            post[3] += rng.random() < 0.2
        visit = rng.randbytes(6).hex()
        items = "".join(
            f"<item><title>{title}</title><link>https://blog.example/p/{n}?v={visit}</link>"
            f"<pubDate>{format_datetime(at)}</pubDate>"
            f"<description>&lt;p&gt;{comments} comments&lt;/p&gt;</description></item>\n"
            for n, title, at, comments in posts[:10]
        )
        body = f"""<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel><title>Acme blog</title><link>https://blog.example/</link>
<lastBuildDate>{format_datetime(now)}</lastBuildDate>
{items}</channel></rss><!-- generated in {rng.random():.3f} seconds -->"""
        yield Tick(body.encode(), "application/rss+xml", happens)


def directory_listing(seed: int) -> Iterator[Tick]:
    """`ls -l`. Real: a file comes, goes or is replaced. Noise: a growing log, a heartbeat file."""
    rng = random.Random(seed)
    files = {}
    log_size = rng.randint(2000, 9000)
    for tick, (now, happens) in enumerate(timeline(rng, 10)):
        if not files:
            for n in range(6):
                files[f"export-{n:03}.csv"] = (
                    rng.randint(10**4, 10**7),
                    now - timedelta(days=n + 1),
                )
        if happens:
            action = rng.choice(["add", "add", "replace", "remove"]) if len(files) > 3 else "add"
            name = f"export-{tick + 10:03}.csv" if action == "add" else rng.choice(list(files))
            files[name] = (rng.randint(10**4, 10**7), now)
            if action == "remove":
                del files[name]
        log_size += rng.randint(100, 4000)
        listed = files | {"sync.log": (log_size, now), "heartbeat": (0, now)}
        width = max(len(str(size)) for size, _ in listed.values())
        lines = [f"total {sum(-(-size // 4096) * 4 for size, _ in listed.values())}"]
        lines += [
            f"-rw-r--r-- 1 sync sync {size:>{width}} {at:%b} {at.day:>2} {at:%H:%M} {name}"
            for name, (size, at) in sorted(listed.items())
        ]
        yield Tick("\n".join([*lines, ""]).encode(), "text/plain", happens)


def log_tail(seed: int) -> Iterator[Tick]:
    """The last 40 lines. Real: an error, a 5xx or a deploy. Noise: routine traffic."""
    rng = random.Random(seed)

    def request(status):
        path = rng.choice(["/health", "/login", "/api/orders", f"/api/items/{rng.randint(1, 999)}"])
        method = rng.choice(["GET", "GET", "GET", "POST"])
        return f"INFO  http: {method} {path} {status} {rng.randint(2, 300)}ms"

    def routine():
        user = rng.choice(["ana", "bo", "chen", "dev", "eli", "fay", "gus", "hal", "ida", "jo"])
        return rng.choices(
            [
                request(rng.choice([200, 200, 200, 201, 304])),
                f"INFO  worker-{rng.randint(1, 4)}: job {rng.randbytes(4).hex()} done, exit 0",
                f"DEBUG pool: {rng.randint(0, 20)} idle of 20 connections",
                f"INFO  auth: session opened for {user} from 10.0.{rng.randint(0, 9)}.7",
            ],
            weights=[5, 2, 2, 1],
        )[0]

    def event():
        return rng.choice(
            [
                "ERROR db: connection refused",
                "WARN  disk: /var is nearly full",
                request(rng.choice([500, 503])),
                f"INFO  worker-2: job {rng.randbytes(4).hex()} done, exit 137",
                f"INFO  deploy: now running 3.{rng.randint(0, 40)}.1",
            ]
        )

    lines = []
    for now, happens in timeline(rng, 1):
        messages = [routine() for _ in range(rng.randint(1, 9) if lines else 40)]
        if happens:
            messages.insert(rng.randint(0, len(messages)), event())
        for n, message in enumerate(messages):
            at = now - timedelta(seconds=len(messages) - n)
            lines.append(f"{at:%Y-%m-%d %H:%M:%S},{rng.randint(0, 999):03} {message}\n")
        yield Tick("".join(lines[-40:]).encode(), "text/plain", happens)


def price_page(seed: int) -> Iterator[Tick]:
    """Real: the price or the stock. Noise: viewers, a countdown, views, recommendations."""
    rng = random.Random(seed)
    others = ["Steel kettle", "Burr grinder", "Milk jug", "Paper filters", "Tamper", "Cup warmer"]
    others += ["Descaling kit", "Travel mug", "Digital scale", "Knock box", "Bean jar", "Dripper"]
    related = [(name, rng.randint(5, 90)) for name in others]
    price, stock, views = 349, 14, rng.randint(300, 800)
    for now, happens in timeline(rng, 5):
        if happens and rng.random() < 0.6:
            price = other(rng, range(279, 400, 10), price)
        elif happens:
            stock = other(rng, range(20), stock)
        views += rng.randint(1, 30)
        left = (17 * 60 - now.hour * 60 - now.minute) % 1440
        countdown = f"{left // 60} hrs {left % 60} mins" if left >= 60 else f"{left} mins"
        cards = "".join(
            f"<li><h3>{name}</h3><p>${cost}.99</p></li>" for name, cost in rng.sample(related, 3)
        )
        page = f"""<!doctype html><html><head><title>Espresso machine X200</title></head><body>
<nav><a href="/cart?sid={rng.randbytes(12).hex()}">Cart (0)</a></nav>
<h1>Espresso machine X200</h1><p>4.6 out of 5 · {views:,} views</p>
<p><b>${price}.00</b> · {rng.randint(2, 40)} people are looking at this</p>
<p>{f"{stock} in stock" if stock else "Sold out"} as of {now:%H:%M}</p>
<p>Order within {countdown} for next-day delivery. Returns within 30 days.</p>
<form><input type="hidden" name="csrf" value="{rng.randbytes(16).hex()}"><button>Buy</button></form>
<h2>Customers also viewed</h2><ul>{cards}</ul>
<footer>Page built in {rng.uniform(0.01, 0.4):.3f}s</footer></body></html>"""
        yield Tick(page.encode(), HTML, happens)


SOURCES: dict[str, Callable[[int], Iterator[Tick]]] = {
    "status page": status_page,
    "JSON API": json_api,
    "feed": feed,
    "directory listing": directory_listing,
    "log tail": log_tail,
    "price page": price_page,
}
