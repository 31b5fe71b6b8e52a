"""A message that code can act on, and each door can word, without reading its sentence."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from string import Formatter
from typing import Self

# From an option's flag to what a door calls it.
Spelling = Callable[[str], str]

_LED = "{}: {}"


class Code(StrEnum):
    """Stored with runs, so a value never changes."""

    EMPTY_OUTPUT = "empty_output"
    FALLBACK = "fallback"
    GATE_LINE = "gate_line"
    NO_PRICE = "no_price"
    SHELL_RISK = "shell_risk"
    SWALLOWED = "swallowed"


class Notice(str):
    """In the template, `{--grace}` is a job option. Any other field is a value, or a notice.

    As a `str` it names options by their flags, and that is what is stored. `+` keeps its
    parameters, and an f-string does not. Only its `code` may decide anything.
    """

    __slots__ = ("by_name", "code", "template", "values")
    code: Code | None
    template: str
    values: tuple[object, ...]
    by_name: dict[str, object]

    def __new__(
        cls, template: str, /, *values: object, code: Code | None = None, **by_name: object
    ) -> Self:
        values = tuple(message_of(v) if isinstance(v, Exception) else v for v in values)
        self = super().__new__(cls, _filled(template, values, by_name, str))
        self.code, self.template, self.values, self.by_name = code, template, values, by_name
        return self

    def __add__(self, other: str) -> "Notice":
        return Notice("{}{}", self, other)

    def __radd__(self, other: str) -> "Notice":
        return Notice("{}{}", other, self)

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[object, ...]]:
        return partial(type(self), code=self.code, **self.by_name), (self.template, *self.values)


def _filled(
    template: str, values: Sequence[object], by_name: Mapping[str, object], spell: Spelling
) -> str:
    def shown(value: object) -> object:
        return worded(value, spell) if isinstance(value, Notice) else value

    names = filter(None, (name for _, name, _, _ in Formatter().parse(template)))
    words = {name: spell(name) if name[0] == "-" else shown(by_name[name]) for name in names}
    return template.format(*map(shown, values), **words)


def message_of(said: object) -> str:
    """An error's text, with its parameters if it has any."""
    if isinstance(said, Exception) and len(said.args) == 1:
        cause = said.args[0]
        return message_of(cause) if isinstance(cause, Notice | Exception) else str(said)
    return said if isinstance(said, Notice) else str(said)


def worded(said: object, spell: Spelling) -> str:
    text = message_of(said)
    if not isinstance(text, Notice):
        return text
    return _filled(text.template, text.values, text.by_name, spell)


def joined(separator: str, parts: Sequence[str]) -> Notice:
    return Notice(separator.join(["{}"] * len(parts)), *parts)


def led(subject: str, problem: object) -> Notice:
    """`subject: problem`, from which a door that shows the subject itself can take the problem."""
    return Notice(_LED, subject, problem)


def problem_in(said: object) -> str:
    text = message_of(said)
    return (
        message_of(text.values[1]) if isinstance(text, Notice) and text.template == _LED else text
    )


def code_of(warning: str) -> Code | None:
    return warning.code if isinstance(warning, Notice) else None
