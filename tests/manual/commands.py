"""Every command, from its own parser."""

from gateway.cli.commands import commands_by_task
from gateway.cli.parser import whole_parser
from tests.manual.markdown import code, either, prose, sections


def commands():
    root, tasks, told = whole_parser(), commands_by_task(), set()
    entries = [
        (task, _entry(each, parser_of(each.words, root), told))
        for task, listed in tasks.items()
        for each in listed
    ]
    return sections({task: task for task in tasks}, entries, "\n\n")


def parser_of(words, root):
    for word in words.split():
        root = root._subparsers._group_actions[0].choices[word]
    return root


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
    new, known = _arguments(described, told)
    usage = " ".join([usage, *(f"[{_name(each)}]" for each in known if each.option_strings)])
    lines = (f"- {code(_name(action))}: {prose(action.help)}" for action in new)
    return "\n".join((f"**{code(usage)}**: {' '.join(about)}", *lines))


def _arguments(actions, told):
    """Those to describe, and those that an earlier command has described in the same words."""
    known = [action for action in actions if (_name(action), action.help) in told]
    told.update((_name(action), action.help) for action in actions)
    return [action for action in actions if action not in known], known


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
