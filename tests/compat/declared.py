"""The names that the code declares, as (place, name) pairs."""

from typing import Literal, get_args

import msgspec
from msgspec import inspect

from cron.records import (
    approval,
    call,
    chat,
    conversation,
    finding,
    incident,
    item,
    job,
    judgement,
    reasons,
    run,
)
from cron.store.changes import EventReason
from cron.store.tables.outbox import Entry, MailState
from gateway.cli.commands import all_commands
from gateway.cli.parser import whole_parser
from gateway.config.settings import Config
from gateway.service import dispatch  # noqa: F401  (importing it registers the operations)
from gateway.service.operation import OPERATIONS

# What each table's JSON columns hold.
RECORDS = {
    ("jobs", "record"): job.Job,
    ("runs", "record"): run.Run,
    ("runs", "detail"): run.Detail,
    ("findings", "record"): finding.Finding,
    ("items", "record"): item.ItemRow,
    ("item_changes", "record"): item.ItemChange,
    ("judgements", "record"): judgement.Judgement,
    ("calls", "record"): call.Call,
    ("incidents", "record"): incident.Incident,
    ("approvals", "record"): approval.Approval,
    ("approvals", "wake"): approval.PausedWake,
    ("conversations", "record"): conversation.SavedConversation,
    ("follow_ups", "record"): approval.FollowUp,
    ("buttons", "record"): chat.Button,
    ("inbox", "record"): chat.Received,
    ("outbox", "record"): Entry,
}
_VOCABULARY = {
    "outcomes": run.Outcome,
    "triggers": run.Trigger,
    "gates": run.Gate,
    "verdicts": reasons.Verdict,
    "hold reasons": Literal["backoff", "budget", "cooldown", "outside_hours", "settling"],
    "reasons": reasons.Reason,
    "call roles": call.Role,
    "run states": run.RunState,
    "job states": job.State,
    "incident stages": incident.Stage,
    "mail kinds": run.MailKind,
    "mail states": MailState,
    "event reasons": EventReason,
}


def is_promised(path):
    return not path.startswith("/api/panel/")


def _words(kind):
    return get_args(kind) or map(str, kind)


def declared_names():
    words = {(place, word) for place, kind in _VOCABULARY.items() for word in _words(kind)}
    return {*words, *_commands(), *_inputs(), *_keys("config", inspect.type_info(Config))}


def parser_of(words, root):
    for word in words.split():
        root = root._subparsers._group_actions[0].choices[word]
    return root


def _commands():
    root = whole_parser()
    yield from (("flags of wakegate", flag) for flag in root._option_string_actions)
    for command in all_commands():
        yield "commands", command.words
        yield from ((f"aliases of {command.words}", alias) for alias in command.aliases)
        for action in parser_of(command.words, root)._actions:
            yield from ((f"flags of {command.words}", flag) for flag in action.option_strings)
            name = "".join(action.option_strings[:1]) or "its argument"
            yield from ((f"choices of {command.words}, {name}", c) for c in action.choices or ())


def _inputs():
    yield from _keys("job options", inspect.type_info(job.JobSpec))
    for (method, path), operation in OPERATIONS.items():
        if is_promised(path):
            yield from _keys(f"input of {method} {path}", inspect.type_info(operation.input_type))


def _inner(kind):
    """The structs and literals in a type, however they are wrapped."""
    if isinstance(kind, inspect.StructType | inspect.LiteralType):
        yield kind
        return
    wrapped = (getattr(kind, name, None) for name in ("type", "item_type", "value_type"))
    for each in filter(None, (*wrapped, *getattr(kind, "types", ()))):
        yield from _inner(each)


def _keys(place, kind):
    for each in _inner(kind):
        if isinstance(each, inspect.LiteralType):
            yield from ((f"values of {place}", value) for value in each.values)
            continue
        for field in each.fields:
            yield place, field.encode_name
            yield from _keys(f"{place}.{field.encode_name}", field.type)


def stored_defaults():
    """`name=default` for each field of a stored record, or `name` if it has none."""
    found = set()
    for (table, column), record in RECORDS.items():
        found.update(_defaults(f"{table}.{column}", inspect.type_info(record), set()))
    return found


def _defaults(place, kind, seen):
    for struct in _inner(kind):
        if isinstance(struct, inspect.LiteralType) or struct.cls in seen:
            continue
        seen.add(struct.cls)
        here = f"{place}({struct.tag})" if struct.tag else place
        for field in struct.fields:
            yield here, field.encode_name + ("" if field.required else f"={_default(field)}")
            yield from _defaults(f"{here}.{field.encode_name}", field.type, seen)


def _default(field):
    made = field.default_factory
    value = field.default if made is msgspec.NODEFAULT else made()
    return msgspec.json.encode(value, enc_hook=float).decode()
