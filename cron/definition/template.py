"""The placeholders of a --message template."""

import re
from functools import lru_cache

from cron.support.errors import Refusal, did_you_mean

PLACEHOLDERS = ("name", "finding", "full", "url", "time")
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{\s*(\w+(?:[. -]\w+)*)\s*\}")


def field_named(placeholder: str) -> tuple[str, bool]:
    """The item's field, and whether its old value is meant. `item.name` is not the job's name."""
    head, _, rest = placeholder.partition(".")
    is_prefixed = bool(rest) and head.lower() in ("item", "old")
    return (rest, head.lower() == "old") if is_prefixed else (placeholder, False)


@lru_cache(64)
def fields_in(template: str | None) -> tuple[str, ...]:
    names = (name for name in PLACEHOLDER.findall(template or "") if name)
    return tuple(dict.fromkeys(field_named(n)[0] for n in names if n.lower() not in PLACEHOLDERS))


def check_template(template: str) -> None:
    """For a job with no items. Several words in braces are only text to it."""
    for name in PLACEHOLDER.findall(template):
        if re.fullmatch(r"\w+", name) and name.lower() not in PLACEHOLDERS:
            raise Refusal.of(
                "{--message} has no placeholder {{{}}}.{} It takes {{name}}, {{finding}}, "
                "{{full}}, {{url}} and {{time}}, and with {--monitor-items} an item's fields. "
                "Write {{{{ and }}}} for braces.",
                name,
                did_you_mean(name, PLACEHOLDERS),
            )
