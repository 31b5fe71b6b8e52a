"""The last gate: what a model's reply means."""

import re
from typing import Literal

from msgspec import Struct

from cron.definition.spec import Silence
from cron.support.notice import Code, Notice
from cron.support.text import one_line

CUT_NOTE = "[This reply was cut off at the model's output or context limit.]"

_MARKERS = {"silent", "noreply", "静默", "沉默"}
_LONGEST_MARKER_LINE = 60
_WRAPPING = r"[*_`\"'“”~]{0,6}"
_BRACKETED = rf"{_WRAPPING}[\[【] ?(?:silent|no[_ ]reply|静默|沉默) ?[\]】]{_WRAPPING}"
_LEADING = re.compile(rf"{_BRACKETED}[ \t]*(?:[:.,;–—]|- )?", re.I)
_TRAILING = re.compile(rf"(?<=[.!?。]) ?{_BRACKETED}\.?\Z", re.I)
_TAG = r"(?:[a-z]{1,12}:)?(?:think|thinking|thought|reasoning)"
_THOUGHT = re.compile(rf"[ \t]*(?:<({_TAG})>|<\|channel>thought\b|(\[THINK\]))", re.I)
_THOUGHT_LINE = re.compile(f"^{_THOUGHT.pattern}", re.I | re.M)
_LONE_CLOSING = re.compile(r"</(?:[a-z]{1,12}:)?think>|<channel\|>")
_ANY_OPENING = re.compile(r"<(?:[a-z]{1,12}:)?think>|<\|channel>")
# At the start of a line, or straight after another tag or a sentence. Elsewhere it is quoted.
_FINAL = re.compile(r"(?:^[ \t]*|(?<=[>.!?。]) ?)<final>", re.I | re.M)
_FINAL_END = re.compile("</final>", re.I)
_HARMONY_FINAL = "<|channel|>final<|message|>"


class Reading(Struct, frozen=True):
    meaning: Literal["report", "silent", "failure", "empty"]
    text: str = ""
    warning: str | None = None


def read_reply(reply: str, silence: Silence, *, cut_off: bool = False) -> Reading:
    text = without_reasoning(reply).strip()
    first, _, rest = text.partition("\n")
    if not text:
        return Reading("empty")
    if first.strip() == "[CRON_FAILURE]":
        return Reading("failure", rest.strip())
    remainder = _without_markers(text)
    if cut_off:
        return Reading("report", f"{remainder or text}\n\n{CUT_NOTE}")
    if not remainder:
        return Reading("empty" if silence == "never" else "silent")
    if silence == "loose" and remainder != text:
        warning = (
            f"A silence marker swallowed other text: “{one_line(remainder, 120)}”. "
            "Use --silence exact to have such replies delivered."
        )
        return Reading("silent", warning=Notice("{}", warning, code=Code.SWALLOWED))
    # Under `loose`, a marker after a sentence on the same line counts as mid-sentence.
    trailing = (
        None if silence == "loose" else _TRAILING.search(remainder, max(len(remainder) - 40, 0))
    )
    return Reading("report", remainder[: trailing.start()] if trailing else remainder)


def without_reasoning(reply: str) -> str:
    """The answer alone, from a reply that may have a model's markup for reasoning in it."""
    if reply.lstrip().startswith(("<|channel|>", "<|start|>")):  # gpt-oss, through a bare server
        return re.split(r"<\|(?:return|end)\|>", reply.partition(_HARMONY_FINAL)[2])[0]
    return _final_part(_without_thoughts(reply))


def _final_part(text: str) -> str:
    """What is inside <final>, if that ends the reply. Followed by more, it is quoted markup."""
    opening = _FINAL.search(text)
    if not opening and text.rstrip().lower().endswith("</final>"):
        opening = re.search("<final>", text, re.I)
    if not opening or text.count("```", 0, opening.start()) % 2:
        return text
    *parts, after = _FINAL_END.split(text[opening.end() :])
    if not parts:  # It was cut off, or the closing tag was the stop word.
        return after
    if after.strip() and text[: opening.start()].strip():
        return text
    return "\n".join(re.sub(r"(?i)\A\s*<final>", "", part) for part in [*parts, after]).strip()


def _without_thoughts(reply: str) -> str:
    """Drops thoughts that start a line. A tag inside a sentence is part of the answer."""
    kept, start = [], 0
    while opening := _THOUGHT.match(reply, start) or _THOUGHT_LINE.search(reply, start):
        end = f"</{opening[1]}>" if opening[1] else "[/THINK]" if opening[2] else "<channel|>"
        closing = re.compile(re.escape(end), re.I).search(reply, opening.end())
        kept.append(reply[start : opening.start()])
        if not closing:
            if final := _FINAL.search(reply, opening.end()):
                return reply[final.start() :]
            # After some answer, a tag that is never closed may as well be quoted text.
            return "".join(kept) + (reply[opening.start() :] if "".join(kept).strip() else "")
        start = closing.end()
    # Some chat templates put the opening tag in the prompt, so only the closing one comes back.
    if not start and (closing := _LONE_CLOSING.search(reply)):
        thought = reply[: closing.start()]
        if not _ANY_OPENING.search(thought) and not thought.endswith("`"):
            return reply[closing.end() :]
    return "".join(kept) + reply[start:]


def _is_marker(line: str) -> bool:
    letters = re.sub(r"[\W_]", "", line).casefold() if len(line) <= _LONGEST_MARKER_LINE else ""
    return letters in _MARKERS


def _without_markers(text: str) -> str:
    if _is_marker(text) or _is_marker(re.sub(r"\A```[a-z]*\n", "", text)):
        return ""
    first, _, rest = text.partition("\n")
    if _is_marker(first):
        text = rest.strip()
    elif leading := _LEADING.match(text):
        text = text[leading.end() :].strip()
    above, _, last = text.rpartition("\n")
    return above.strip() if _is_marker(last) else text
