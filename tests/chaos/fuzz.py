"""Seeded fuzzing for crashes, wrong answers and hangs."""

import random
import signal
import time
from contextlib import contextmanager

from tests.chaos.parsers import PARSERS
from tests.chaos.report import Report

# Processor time, so that a busy machine is not taken for a hang.
HANG = 10.0


class Hung(BaseException):
    """Not an Exception, which a parser might catch."""


def fuzz(seed, count, flood_size, parsers=PARSERS, hang=HANG):
    table, verdicts = [("Parser", "Inputs", "Floods", "Slowest (s)")], {}
    for parser in parsers:
        chance, breaches, slowest = random.Random(seed), [], 0.0
        for text in _inputs(parser, chance, count, flood_size):
            began = time.process_time()
            try:
                with _at_most(hang):
                    parser.check(text)
            except (Exception, Hung) as error:
                breaches.append(f"{error!r:.150} on {len(text):,} characters: {text!a:.200}")
            slowest = max(slowest, time.process_time() - began)
        table.append((parser.name, count, len(parser.floods), slowest))
        verdicts[f"{parser.name}: no crash, hang or wrong answer"] = breaches
    lead = (
        f"Inputs are mutated samples and random strings of tokens. A flood is one awkward pattern "
        f"repeated to {flood_size:,} characters. The time includes the check's own."
    )
    return Report("Fuzzing", lead, table, verdicts)


def _inputs(parser, chance, count, flood_size):
    for _ in range(count):
        text = chance.choice(parser.samples) if chance.random() < 0.7 else ""
        for _ in range(chance.randint(1, 3 if text else 10)):
            start = chance.choice([0, len(text), *[chance.randint(0, len(text))] * 3])
            piece = chance.choice([*parser.pieces, *parser.samples, ""])
            piece *= chance.choice([1] * 20 + [2, 3, 50])
            text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 4]) :]
        yield text
    for start, unit, end in parser.floods:
        yield start + unit * (flood_size // len(unit)) + end


@contextmanager
def _at_most(seconds):
    def give_up(*signal_and_frame):
        raise Hung(f"still running after {seconds:g} s")

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
