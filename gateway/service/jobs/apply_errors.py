"""The checks speak of flags, or only of a value. A file's reader needs the key."""

import re

from cron.definition.define import field_name, options
from cron.support.errors import Refusal
from gateway.jobfile.tables import Fields, about
from gateway.service.core import Service
from gateway.service.jobs.validation import validated

_FLAG = re.compile(r"(?<![\w'-])--([a-z][a-z-]*)")
_SOUND_JOB = {"schedule": "manual", "prompt": "Report."}


def in_file_words(text: str) -> str:
    """`--monitor-url` becomes `monitor_url`, except in a quoted command."""

    def key(match: re.Match[str]) -> str:
        name, is_quoted = field_name(match[1]), text.count("`", 0, match.start()) % 2
        return name if name in options() and not is_quoted else match[0]

    return _FLAG.sub(key, text)


async def at_its_key(service: Service, name: str, fields: Fields, refusal: Refusal) -> Refusal:
    """The key at fault is the one that alone gets the same refusal from a sound job."""
    text = in_file_words(str(refusal))
    for key, value in fields.items():
        is_filter = key.startswith("monitor_") and key != "monitor_script"
        source = {"monitor_url": "http://localhost/"} if is_filter else {}
        try:
            await validated(service, _SOUND_JOB | source | {key: value}, None)
        except Refusal as alone:
            if str(alone) == str(refusal):
                return about(name, key, text.removeprefix(f"{key}: "))
    return about(name, None, text)
