"""For each parser: the pieces that its inputs are made of, and what must hold for any input."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from cron.gates.reply import read_reply, without_reasoning
from cron.gates.wake_line import MAX_STATE, read_wake_line
from cron.support.errors import Refusal
from gateway.delivery.text.split import MAX_PARTS, split
from tests.cron.schedule import test_any_text as schedules
from tests.gateway.delivery import test_split as splitting

_BLANKS = [" ", "\n", "\r\n", "\r", "\t", "\u2028", "\x85", "\ufeff", "\0", "\ufffd"]


@dataclass(frozen=True)
class Parser:
    """`floods` are (start, unit, end): the unit is repeated up to the size of the largest input."""

    name: str
    check: Callable[[str], object]
    samples: list
    pieces: list
    floods: list


def check_gate_line(text):
    try:
        line = read_wake_line(text)
    except Refusal:
        assert len(text) > MAX_STATE / 6, "a small state was refused"
        return
    assert line.closed == _closes(text), f"closed is {line.closed}"
    json.dumps([line.text, line.key, line.state, line.warning], ensure_ascii=False).encode()
    if line.state is not None:
        assert len(line.state.encode()) <= MAX_STATE
        json.loads(line.state)


def _closes(text):
    """The rule as the manual gives it, written apart from the parser."""
    lines = (line.strip() for line in reversed(re.split(r"[\r\n]", text.removeprefix("\ufeff"))))
    with suppress(ValueError, RecursionError):
        value = json.loads(next(filter(None, lines), ""))
        return isinstance(value, dict) and value.get("wakeAgent") is False
    return False


def check_reply(text):
    # No marker has this word, so outside `loose` it is delivered wherever it is.
    news = without_reasoning(text).count("outage")
    for silence in ("loose", "exact", "never"):
        reading = read_reply(text, silence)
        assert reading.meaning != "report" or reading.text.strip(), "a blank report"
        assert silence != "never" or reading.meaning != "silent", "silent under `never`"
        if "</think>" not in text and reading.text.count("outage") < news:
            is_warned = silence == "loose" and reading.warning
            assert is_warned, f"text was lost with no warning under `{silence}`"
    assert read_reply(text, "loose", cut_off=True).meaning != "silent", "a cut reply is silent"


def check_split(text):
    limit = splitting.LIMITS[len(text) % len(splitting.LIMITS)]
    parts = split(text, limit, "/rest")
    assert len(parts) <= MAX_PARTS, "too many parts"
    assert all(part.strip() and limit.fits(part) for part in parts), "a part is blank or too long"
    sent, note, _ = "".join(parts).partition("… The rest is in /rest")
    sent, written = (re.sub(r"[\s`]", "", each) for each in (sent, text[: 10**6]))
    # A reopened block repeats its language, so the text need only be in there, in order.
    letters = iter(sent)
    assert note or all(letter in letters for letter in written), "text was lost"


# fmt: off
PARSERS = [
    Parser(
        "Gate line", check_gate_line,
        samples=[
            '{"wakeAgent": false}', 'news\n{"wakeAgent": true, "state": {"seen": [1, 2.5]}}',
            '{"wakeAgent": false, "state": "\\ud800", "key": "disk", "urgent": true}\r\n',
            "{'wakeAgent': False}", '{\n"wakeAgent": false\n}', '{"context": {"a": null}}',
            '{"wakeAgent": false, "state": 1}\ntrailing',
        ],
        pieces=[
            *_BLANKS, *'{}[]":,\\', '"wakeAgent"', '"state":', '"key":', '"context":', "false",
            "true", "null", "NaN", "1e999", "-0", "9" * 5000, "\\ud800", "\\u0000", "é", "🎉",
            '"wakeAgent": false,', '"key": [],', '"key": {"a": 0},', "wake_agent=", "[" * 990,
        ],
        floods=[
            ("", "\n", "x"), ("x", " ", "x"), ("", "{", ""), ("", '{"a":', ""), ("", "{ ", ""),
            ('{"wakeAgent": false, "state": ', "[", ""), ('{"wakeAgent": ', "9", "}"),
            ('{"wakeAgent": false, "a": [', "[],", "0]}"), ('{"key": "', "\\ud800", '"}'),
            ("", '{"wakeAgent": false, "state": 1}\n', "x"), ('"wakeAgent" "state"', "\n{", ""),
            ('"wakeAgent" "state"', "\nx", ""), ("", '"wakeAgent', ""), ('"wakeAgent"', " ", "x"),
            ('"wakeAgent" "state"\n', '{"":' * 1000 + "\n", ""), ("{", " ", "x"),
        ],
    ),
    Parser(
        "Reply", check_reply,
        samples=[
            "[SILENT]", "**NO_REPLY**", "An outage began.\n[SILENT]", "[SILENT] An outage.",
            "<think>hm</think>\nAn outage. [SILENT]", "[CRON_FAILURE]\nAn outage.", "静默",
            "```text\nSILENT\n```", "hm</think>An outage.",
        ],
        pieces=[
            *_BLANKS, *"[]【】*_`\"'.:-", "SILENT", "[SILENT]", "no reply", "沉默", " outage. ",
            "[CRON_FAILURE]", "<think>", "</think>", "<THINKING>", "</thinking>", "```", "İ", "ſ",
        ],
        floods=[
            ("", "<think>", ""), ("", "<think></think>", "x"), ("", "</think>", ""),
            ("<think>", "</thin", ""), ("", "[SILENT]\n", ""), ("", "[SILENT] ", ""),
            ("", "*", "SILENT"), ("x", " ", "x"), ("[SILENT]", " ", "x"), ("```", "a", ""),
            ("", ". ", "[SILENT]"), ("", "\n", "x"),
        ],
    ),
    Parser(
        "Schedule", schedules.check, schedules.VALID, schedules.PIECES,
        floods=[
            (start, unit, "") for start in ("", "every ", "0 0 * * ")
            for unit in ("1", "1,", "1m ", " ", "monday and ")
        ],
    ),
    Parser(
        "Message splitting", check_split,
        samples=[
            "word " * 900, "```\n" + "code\n" * 1200 + "```\nend", "👩‍👩‍👧" * 700, "a\n\n" * 2000,
        ],
        pieces=[*splitting.PIECES, "\n~~~\n", "\n```py\n", "\u200d", "\u0301", "🇩", "x" * 2500],
        floods=[
            ("", unit, "x")
            for unit in ("x", "\n", "```\n", "`", "\u200d", "\u0301", "🇩", "@", " ", "&\n")
        ],
    ),
]
# fmt: on
