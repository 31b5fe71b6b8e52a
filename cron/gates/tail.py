"""Which of a log's new lines are news. Runs in a worker."""

import re

from cron.definition.spec import JobSpec
from cron.formats.charset import decode_body
from cron.formats.lines import line_items
from cron.formats.options import Filters
from cron.gates.items.condition import Condition
from cron.gates.items.fields import require_fields
from cron.support.text import split_lines

# Fewer lines than this may all be of a kind that lacks a field.
_ENOUGH_TO_TELL = 20
_TRACEBACK = "Traceback (most recent call last)"
_GOES_ON = re.compile(rf"\s|Caused by: |{re.escape(_TRACEBACK)}")


def news_in(spec: JobSpec, raw: bytes) -> str:
    """A line that is repeated is news each time. Raises FilterError."""
    text = Filters(spec.monitor_ignore).blank(decode_body(raw, "text/plain; charset=utf-8"))
    lines = [line for line in split_lines(text.replace("\ufeff", "")) if line.strip()]
    if not spec.when:
        return "\n".join(lines)
    condition, items = Condition(spec.when), line_items("\n".join(lines))
    if len(items) >= _ENOUGH_TO_TELL:
        require_fields(items, condition.names, "--when")
    kept, follows, in_traceback = [], False, False
    for line, item in zip(lines, items, strict=True):
        # A stack trace goes with the line above it. Python's ends in a line that is not indented.
        goes_on = bool(_GOES_ON.match(line))
        follows = (follows and (goes_on or in_traceback)) or condition.holds(item)
        in_traceback = line.startswith(_TRACEBACK) or (in_traceback and goes_on)
        if follows:
            kept.append(line)
    return "\n".join(kept)
