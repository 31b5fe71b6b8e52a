"""The wake gate: the last line of a script's output."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from cron.records.look import WakeLine
from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.support.units import KIB

MAX_STATE = 16 * KIB
_LONGEST_KEY = 200
_CONTROL = ("state", "key", "urgent")
_GATE_KEY = re.compile(r"""["'{]\s*(wake[-_ ]?ag[a-z]{1,4})["']?\s*[:=]""", re.I)
_CORRECT = 'The last line must be {"wakeAgent": false} to close the gate.'
_TAIL_SEARCHED = 64 * KIB


def read_wake_line(stdout: str, mask: Callable[[str], str] = str) -> WakeLine:
    """`state` is the script's own, and is not masked. Raises Refusal if it is too large."""
    line = _read(stdout)
    key, warning = line.key and _short_key(mask(line.key)), line.warning and mask(line.warning)
    return replace(line, text=mask(line.text), key=key, warning=warning)


def _read(stdout: str) -> WakeLine:
    output = stdout.removeprefix("\ufeff").strip()
    start = max(output.rfind("\n"), output.rfind("\r")) + 1
    above, last = output[:start], output[start:].strip()
    gate = _gate_object(last)
    if gate is None:
        return WakeLine(_without_state(output), warning=_near_miss(output, last))
    if not (above or gate.keys() & ("wakeAgent", "context")):
        # With nothing else printed, `{"state": "down"}` is more likely the finding than a cursor.
        return WakeLine(output, warning='The only line has no "wakeAgent", so it is plain output.')
    if gate.keys() & _CONTROL:
        rest = {name: value for name, value in gate.items() if name not in _CONTROL}
        says_nothing = rest.keys() <= {"wakeAgent"}
        last = "" if says_nothing and above else _dump(rest or {"wakeAgent": True})
    value, key = gate.get("wakeAgent", True), gate.get("key")
    wrong_type = f"wakeAgent is {one_line(_dump(value), 40)}, which is not a boolean. {_CORRECT}"
    return WakeLine(
        (_without_state(above) + last).strip(),
        closed=value is False,
        state=encode_state(gate["state"]) if "state" in gate else None,
        key=None
        if key in (None, "", False)
        else key
        if isinstance(key, str) and key.isprintable()
        else _dump(key),
        urgent=gate.get("urgent") is True,
        warning=None if isinstance(value, bool) else wrong_type,
    )


def _short_key(key: str) -> str:
    """Two long keys that differ only at their ends must stay different."""
    digest = hashlib.sha256(key.encode()).hexdigest()[:12]
    return key if len(key) <= _LONGEST_KEY else f"{key[: _LONGEST_KEY - 13]}…{digest}"


def encode_state(value: object) -> str:
    state = _dump(value, separators=(",", ":"))
    if (size := len(state.encode())) > MAX_STATE:
        raise Refusal(
            f"The gate state is {size:,} bytes, and the limit is {MAX_STATE:,}. "
            "Keep a cursor or a hash in it, not the data."
        )
    return state


def _dump(value: object, separators: tuple[str, str] | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=separators)
    # A lone surrogate is legal in JSON and not in UTF-8; this writes it as its JSON escape.
    return text.encode(errors="backslashreplace").decode()


def _gate_object(line: str) -> dict[str, Any] | None:
    """Other JSON, such as an API's `{"id": 7, "state": "open"}`, is ordinary output."""
    if not line.startswith("{"):
        return None
    try:
        value = json.loads(line)
        _dump(value)
    except (ValueError, RecursionError):
        return None
    is_gate = "wakeAgent" in value or (value and value.keys() <= {"context", *_CONTROL})
    return value if is_gate else None


def _without_state(output: str) -> str:
    """A misplaced gate line commits nothing, but its state still stays out of prompts."""

    def strip(match: re.Match[str]) -> str:
        gate = _gate_object(match[0].strip()) if _has_state(match[0]) else None
        if not gate or "wakeAgent" not in gate or gate.pop("state", gate) is gate:
            return match[0]
        return _dump(gate)

    return re.sub(r"[^\r\n]{20,}", strip, output) if _has_state(output) else output


def _has_state(text: str) -> bool:
    return '"wakeAgent"' in text and '"state"' in text


def _near_miss(output: str, last: str) -> str | None:
    tail = output[-_TAIL_SEARCHED:]
    mentions = list(_GATE_KEY.finditer(tail))
    if not mentions:
        return None
    key, in_last_line = mentions[-1][1], mentions[-1].start() >= len(tail) - len(last)
    if key != "wakeAgent":
        mistake = f"The key '{key}' is misspelt."
    elif in_last_line and re.search(r"\b(False|True|None)\b", last):
        mistake = "The gate line has Python's False or True, not JSON: print it with json.dumps."
    elif in_last_line:
        mistake = "The gate line is not one valid JSON object on a line of its own."
    elif last.endswith("}") and not last.startswith("{"):
        mistake = "The gate's JSON is spread over several lines: print it on one."
    else:
        mistake = "The gate line is not the last line of the output."
    return f"{mistake} {_CORRECT}"
