"""Errors that a user can act on. Their text names the cause and the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from cron.support.notice import Notice, led


class WakegateError(Exception):
    """Shown as a message, never as a traceback."""

    @classmethod
    def of(cls, template: str, *values: object, **details: Any) -> Self:
        """With a `Notice` as its message, for one that names an option or quotes another error."""
        return cls(Notice(template, *values), **details)


class Refusal(WakegateError):
    """The input or the request is wrong; nothing was changed. `field` is the key at fault."""

    def __init__(self, message: object, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    """The request is fine, but not in the job's present state."""


class Overloaded(Refusal):
    """A queue is full; the same request may work later."""


class Unreadable(WakegateError):
    pass


class StoreError(WakegateError):
    """The database is locked, full, damaged or too new."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class about_field:
    """Refusals from the block are about this field, unless they name another."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if isinstance(error, Refusal):
            error.field = error.field or self._name


@contextmanager
def labelled(label: object) -> Iterator[None]:
    """Refusals from the block start with the label, such as a file or a key."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(led(str(label), refusal)) from None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a refusal, or nothing if no choice is near."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word[:100].casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def first_error(error: BaseException) -> BaseException:
    """The error itself, or the first of those that a task group has wrapped."""
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


class PoolDown(WakegateError):
    """No worker of a job's pool could be given its reading."""


class WorkerLost(WakegateError):
    """A worker took a job's reading, and never answered."""


class SourceError(WakegateError):
    """A script or URL gave no answer. `may_pass`: trying again soon could work."""

    def __init__(
        self, message: str, *, timed_out: bool = False, may_pass: bool = False, printed: bytes = b""
    ) -> None:
        super().__init__(message)
        self.timed_out, self.may_pass, self.printed = timed_out, may_pass, printed
