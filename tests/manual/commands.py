"""Every command, from its own parser."""

import inspect
import re

from gateway.cli.commands import commands_by_task
from gateway.cli.parser import whole_parser
from gateway.service import dispatch  # noqa: F401  (importing it registers the operations)
from gateway.service.operation import OPERATIONS
from tests.manual.markdown import code, either, prose, sections


def commands():
    root, tasks, told = whole_parser(), commands_by_task(), {}
    entries = [
        (task, _entry(each, parser_of(each.words, root), told))
        for task, listed in tasks.items()
        for each in listed
    ]
    return sections({task: task for task in tasks}, entries)


def parser_of(words, root):
    for word in words.split():
        root = root._subparsers._group_actions[0].choices[word]
    return root


def _routes(command):
    calls = re.findall(r'\.(get|post)[(,]\s*"(/api/[^"]+)"', inspect.getsource(command.run))
    routes = dict.fromkeys((method.upper(), path) for method, path in calls)
    return [code(" ".join(route)) for route in routes if route in OPERATIONS]


def _entry(command, parser, told):
    actions = [action for action in parser._actions if action.dest not in ("help", "json")]
    own = [action for action in actions if not action.dest.startswith("field_")]
    usage = " ".join([command.words, *(_usage(each) for each in own if not each.option_strings)])
    about = [prose(command.help)]
    if command.aliases:
        about.append(f"Also written {either(command.aliases)}.")
    if own != actions:
        which = "" if any(each.dest == "field_name" for each in actions) else " that a replay uses"
        about.append(f"It takes the [job options](job-options.md){which}.")
    # What JOB means is said once, above the commands.
    described = [action for action in own if action.help and action.metavar != "JOB"]
    lines = _arguments(command, described, told)
    if routes := _routes(command):
        lines.append(f"- Calls {', '.join(routes)}")
    return "\n\n".join(filter(None, (f"### {code(usage)}", " ".join(about), "\n".join(lines))))


def _arguments(command, actions, told):
    """`told` has the command that first described each argument, so that none is told twice."""
    lines, shared = [], {}
    for action in actions:
        first = told.setdefault((_name(action), action.help), command.words)
        if first == command.words:
            lines.append(f"- {code(_name(action))}: {prose(action.help)}")
        else:
            shared.setdefault(first, []).append(code(_name(action)))
    return lines + [f"- {', '.join(names)}: as for {code(to)}" for to, names in shared.items()]


def _value(action):
    return action.metavar or "|".join(action.choices or ())


def _usage(argument):
    forms = {None: "{}", "?": "[{}]", "*": "[{}…]", "+": "{}…"}
    return forms[argument.nargs].format(_value(argument))


def _name(action):
    if not action.option_strings:
        return _value(action)
    value = f"[{_value(action)}]" if action.nargs == "?" else _value(action)
    return f"{action.option_strings[0]} {value}".strip()
