"""Whether a slot is noise, a value that someone would watch, or neither."""

import re
from itertools import pairwise
from typing import Literal

from cron.propose.noise.rule import habitual, often
from cron.propose.noise.slots import Slot
from cron.propose.noise.tokens import STATUS_WORD, TROUBLE_WORD

# "doubtful" is hidden with a warning; "watched" changes as often, but is left in.
Verdict = Literal["noise", "doubtful", "watched"]

NOISY_LABEL = re.compile(
    r"\b(?:latency|ms|took|elapsed|duration|uptime|age|time|timestamp|ts|now|epoch|nonce|seq"
    r"|requests?|views?|viewing|viewed|viewers|visitors?|visits|hits|online|watching|ttl|ping"
    r"|load|cpu|rtt|generated|rendered|served|checked|heartbeat|ratelimit|seconds|trace|token"
    r"|session|cached?|queries|points?|comments?|likes?|downloads?)\b"
)
WATCHED_LABEL = re.compile(
    r"\b(?:price|prices|cost|amount|balance|bid|ask|usd|eur|gbp|chf|stock|qty|quantity|inventory"
    r"|seats|tickets|left|version|release|commit|revision|score)\b"
)
CURRENCY = re.compile(r"[$€£¥₹]")
TIME_LIKE = ("time", "ago", "span")


def label(slot: Slot) -> str:
    """The words that name the value, in lower case: those next to it, up to another value."""
    _, line, _, token = slot.sightings[-1]
    left = re.split(r"\d\W|[|·;]|, ", line[max(token.start - 40, 0) : token.start])[-1]
    right = re.split(r"[\d,;|·(.\"]", line[token.end : token.end + 30])[0]
    if right.rstrip().endswith((":", "=", "$")):  # it names the next value
        right = ""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", left)[-3:] + re.findall(r"[A-Za-z]+", right)[:3]
    return " ".join(words).lower()


def numbers(slot: Slot) -> list[float]:
    found = (re.search(r"\d{1,30}(?:\.\d+)?", value.replace(",", "")) for value in slot.values)
    return [float(match[0]) if match else 1 for match in found]


def never_falls(slot: Slot) -> bool:
    return all(a <= b for a, b in pairwise(numbers(slot)))


def is_epoch(slot: Slot) -> bool:
    """Unix time, in seconds or in thousandths, millionths or billionths of one."""
    return all(re.fullmatch(r"[12]\d{9}(?:\d{3})*(?:\.\d+)?", value) for value in slot.values)


def judge(slot: Slot) -> Verdict | None:
    changes, kind = len(slot.changed_at), slot.kind
    if not changes or _scrolls(slot):
        return None
    if kind in ("ago", "span") and _ages(slot):
        return "noise"
    if kind in TIME_LIKE:
        return "noise" if habitual(changes, slot.chances, 0.6) or _regular(slot) else None
    if kind in ("number", "size", "latency"):
        return _judge_number(slot)
    if kind == "word" and re.search(r"\bcached?$|^cache", label(slot)):  # a hit or a miss
        return "noise" if often(changes, slot.chances, 0.2) else None
    fresh = len(set(slot.values)) > 0.8 * changes
    if not (habitual if kind == "token" else often)(changes, slot.chances, 0.6 if fresh else 0.4):
        return None
    if kind == "version" or WATCHED_LABEL.search(label(slot)):
        return "watched"
    if kind == "word" and any(STATUS_WORD.search(value) for value in slot.values):
        return "watched"
    return "noise" if kind == "token" else "doubtful"


def _judge_number(slot: Slot) -> Verdict | None:
    changes, name = len(slot.changed_at), label(slot)
    _, line, _, token = slot.sightings[-1]
    before, after = line[max(token.start - 2, 0) : token.start], line[token.end : token.end + 2]
    money = CURRENCY.search(before) or (CURRENCY.search(after) and not CURRENCY.search(before))
    if slot.kind == "latency" or is_epoch(slot):
        share = 0.3 if slot.kind == "latency" else 0.6
        return "noise" if habitual(changes, slot.chances, share) or _regular(slot) else None
    noisy = NOISY_LABEL.search(name)
    if money or (WATCHED_LABEL.search(name) and not noisy) or _http_codes(slot):
        return "watched" if often(changes, slot.chances) else None
    if TROUBLE_WORD.search(name) and never_falls(slot):
        return "watched" if often(changes, slot.chances) else None
    if re.fullmatch(r"total \S+", line):  # `ls -l` adds up the sizes below it
        return "noise" if often(changes, slot.chances, 0.1) else None
    if noisy and not WATCHED_LABEL.search(name):
        return "noise" if often(changes, slot.chances, 0.3) or _regular(slot) else None
    counts_up = changes >= 7 and never_falls(slot)
    return "doubtful" if often(changes, slot.chances, 0.35 if counts_up else 0.6) else None


def _http_codes(slot: Slot) -> bool:
    values = set(slot.values)
    return "200" in values and all(re.fullmatch(r"[2-5][0-2]\d", value) for value in values)


def _scrolls(slot: Slot) -> bool:
    """A list that gains an item on every tick pushes new values through each of its places."""
    changes = len(slot.changed_at)
    lasting = slot.kind not in ("ago", "span", "latency")
    return lasting and slot.scrolled >= 0.9 * changes and len(set(slot.values)) > 0.9 * changes


def _ages(slot: Slot) -> bool:
    """An age that steps up by one is time passing, however seldom the sample caught it."""
    steps = [b - a for a, b in pairwise(numbers(slot)) if a != b]
    if slot.kind == "ago":
        return 1 in steps
    aged = re.search(r"\b(?:up|uptime|age|for|since|running|elapsed)\b", label(slot))
    return set(steps) == {1} and (len(steps) >= 3 or bool(aged))


def _regular(slot: Slot) -> bool:
    """A clock slower than the schedule, or a cached page, changes on every nth tick."""
    ticks = slot.changed_at
    if len(ticks) < 3:
        return False
    gaps = [b - a for a, b in pairwise(ticks)]
    edges = (ticks[0] - slot.sightings[0].tick, slot.sightings[-1].tick - ticks[-1])
    return max(*gaps, *edges) <= min(gaps) + 1
