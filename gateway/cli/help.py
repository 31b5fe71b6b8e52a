"""Help that fits one screen, for the commands that take a job's many flags."""

from argparse import Action, ArgumentParser

_MANY_FLAGS = 25
_COMMON = (
    "--name --script --command --monitor-url --monitor-css --monitor-json --message --deliver "
    "--cooldown --force"
)
_GENERAL = "general"


def topic_asked(words: list[str]) -> str | None:
    """The word after --help, which may be none. None if no help was asked for."""
    flags = words[: words.index("--")] if "--" in words else words
    for word, following in zip(flags, [*flags[1:], ""], strict=False):
        if word in ("-h", "--help"):
            return following.lower()
    return None


def shorten(parser: ArgumentParser, topic: str) -> None:
    """Leaves the examples and the common flags, or else the flags of a group or with a word."""
    positional, general, *others = parser._action_groups
    flags = [action for group in (general, *others) for action in group._group_actions]
    if len(flags) < _MANY_FLAGS:
        return
    parser.usage = " ".join(["%(prog)s", *map(_usage, positional._group_actions), "[flags]"])
    parser.description, parser.epilog = f"{parser.description}\n\n{parser.epilog}", None
    general.title, positional.title = _GENERAL, "arguments"
    if topic == "all":
        return
    groups = {str(group.title): group._group_actions for group in (general, *others)}
    if found := groups.get(topic) or [flag for flag in flags if _mentions(flag, topic)]:
        general.title, general._group_actions = f"flags for '{topic}'", found
        parser.description, parser._action_groups = None, [general]
    elif topic:
        parser.description, parser._action_groups = f"No flag mentions '{topic}'.", []
    else:
        by_name = {flag.option_strings[0]: flag for flag in flags}
        common = [by_name[name] for name in _COMMON.split() if name in by_name]
        general.title, general._group_actions = "common flags", common
        parser._action_groups = [positional, general]
    more = f"More flags: --help all, --help WORD or --help TOPIC.\nTopics: {', '.join(groups)}."
    parser.epilog = more


def _usage(argument: Action) -> str:
    return f"[{argument.metavar}]" if argument.nargs == "?" else str(argument.metavar)


def _mentions(flag: Action, word: str) -> bool:
    return bool(word) and word in f"{flag.option_strings} {flag.help}".lower()
