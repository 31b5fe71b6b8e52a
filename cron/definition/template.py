"""The placeholders of a --message template."""

import re

from cron.support.errors import Refusal, did_you_mean

PLACEHOLDERS = ("name", "finding", "url", "time")


PLACEHOLDER = re.compile(r"\{\{|\}\}|\{\s*(\w+)\s*\}")


def check_template(template: str) -> None:
    for match in PLACEHOLDER.finditer(template):
        if match[1] and match[1].lower() not in PLACEHOLDERS:
            hint = did_you_mean(match[1], PLACEHOLDERS)
            raise Refusal(
                f"--message has no placeholder {{{match[1]}}}.{hint} "
                "It takes {name}, {finding}, {url} and {time}; write {{ and }} for braces."
            )
