"""Markdown from the code's own help texts."""

import re

# Flags, and what Markdown would read as a link or as mathematics.
_LITERAL = re.compile(r"`[^`]*`|(?<![\w-])--[a-z][\w-]*|\$\{\w+\}|\$\w+|\[\w+\]|\{\w+\}")


def code(text):
    return f"`{text}`"


def prose(text):
    return _LITERAL.sub(lambda match: code(match[0].strip("`")), " ".join((text or "").split()))


def sentence(text):
    """A help text, which has no capital or full stop, as a sentence."""
    first = text.split()[0]
    is_word = first.rstrip(",:;").isalpha()
    return f"{text[0].upper() if is_word else text[0]}{text[1:]}."


def either(values):
    *others, last = map(code, values)
    return f"{', '.join(others)} or {last}" if others else last


def definition(name, default, meaning):
    return f"- {name} ({default}): {meaning}" if default else f"- {name}: {meaning}"


def sections(titles, entries, gap):
    """`entries` are (a key of `titles`, text). They come out in the order of `titles`."""
    found = {title: [] for title in titles.values()}
    for key, text in entries:
        found[titles[key]].append(text)
    return "\n\n".join(f"## {title}\n\n{gap.join(texts)}" for title, texts in found.items())
