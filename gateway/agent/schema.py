"""Replies that are JSON of a given shape, from servers that enforce it and from the rest."""

import dataclasses
import json
import re

from msgspec.structs import replace

from cron.gates.reply import without_reasoning
from cron.ports import Wake
from cron.records.conversation import Reply

_FENCED = re.compile(r"^```(?:json)?[ \t]*\r?\n(.*)\n```", re.S | re.M | re.I)


def with_schema_stated(wake: Wake) -> Wake:
    """The wake with no tools, and the schema in its prompt: a grammar alone is not seen."""
    schema = json.dumps(wake.prompt.schema, ensure_ascii=False, separators=(",", ":"))
    system = f"{wake.prompt.system}\n\nReply with JSON alone, which fits this schema: {schema}"
    return dataclasses.replace(
        wake, prompt=replace(wake.prompt, system=system), spec=replace(wake.spec, tools=())
    )


def bare_json(reply: Reply) -> Reply:
    """The reply without the reasoning and the code fence that an unconstrained model adds."""
    text = without_reasoning(reply.text).strip()
    fenced = _FENCED.search(text) if text.count("\n```") in (1, 2) else None
    return replace(reply, text=fenced[1].strip() if fenced else text)
