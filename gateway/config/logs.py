"""structlog: readable on a terminal, with priorities for the journal, and JSON otherwise."""

import atexit
import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from cron.store import Changes
from cron.support.controls import printable
from cron.support.credentials import URL_IN_TEXT, without_credentials
from cron.support.text import clip
from gateway.config.terminal import paint

_QUEUED_LINES = 10_000
_PRIORITY = {"debug": 7, "info": 6, "warning": 4}
_COLOURS = {"debug": "dim", "info": "green", "warning": "yellow"}

log = structlog.get_logger()


class _Writer:
    """Writes on a thread of its own, so that a full pipe never stalls a tick.

    Lines that find no room are dropped, and counted in a line of their own.
    """

    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(_QUEUED_LINES)
        self._dropped = 0
        self._thread = threading.Thread(target=self._drain, name="log", daemon=True)
        self._thread.start()
        atexit.register(self._close)

    def msg(self, line: str) -> None:
        try:
            self._lines.put_nowait(line)
        except queue.Full:
            self._dropped += 1

    debug = info = warning = error = exception = critical = msg

    def _drain(self) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError):
                os.write(2, f"{line}\n".encode(errors="replace"))
            if self._dropped and self._lines.empty():
                count, self._dropped = self._dropped, 0
                log.error("log_lines_dropped", count=count)

    def _close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(None)
        self._thread.join(1)


class _FromLibraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.warning(
            "library", name=record.name, error=record.getMessage(), exc_info=record.exc_info
        )


def configure(style: str, level: int, mask: Callable[[str], str] = str) -> None:
    """`style` is `auto`, `console` or `json`."""

    def masked(_logger: Any, _method: str, event: EventDict) -> EventDict:
        return {k: mask(v) if isinstance(v, str) else v for k, v in event.items() if v is not None}

    render: list[Processor] = [
        structlog.processors.TimeStamper("iso"),
        structlog.processors.JSONRenderer(),
    ]
    if style == "console" or (style == "auto" and sys.stderr.isatty()):
        render = [_for_people]
    elif style == "auto" and os.environ.get("JOURNAL_STREAM", "").endswith(
        f":{os.fstat(2).st_ino}"
    ):
        render = [_for_the_journal]
    writer = _Writer()
    structlog.configure(
        [structlog.processors.add_log_level, structlog.processors.format_exc_info, masked, *render],
        structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: writer,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_FromLibraries()], force=True)


def _for_people(_logger: Any, _method: str, event: EventDict) -> str:
    name, colour = event.pop("event"), _COLOURS.get(event.pop("level"), "red")
    event.pop("run", None)
    long = [
        printable(str(event.pop(key))) for key in ("message", "error", "exception") if key in event
    ]
    pairs = printable("  ".join(f"{key}={value}" for key, value in event.items()))
    below = "".join(f"\n         | {line}" for text in long for line in text.split("\n"))
    return f"{time.strftime('%H:%M:%S')} {paint(f'{name:<12}', colour, sys.stderr)} {pairs}{below}"


def _for_the_journal(_logger: Any, _method: str, event: EventDict) -> str:
    name, priority = event.pop("event"), _PRIORITY.get(event.pop("level"), 3)
    return f"<{priority}>{name} " + " ".join(f"{key}={value!r}" for key, value in event.items())


def run_logger(*, quiet_too: bool) -> Callable[[Changes], None]:
    """One line per finished run. The ledger has the quiet ones, so a service's log need not."""

    def hear(changes: Changes) -> None:
        for event in changes.events:
            job, run = event.job, event.run
            if job and run and run.outcome and (quiet_too or not run.is_quiet):
                is_bad = run.outcome in ("failed", "interrupted")
                say = log.debug if run.is_quiet else log.warning if is_bad else log.info
                told = run.message or "\n".join(notice.text for notice in run.notices)
                # A report's links may need a token, which nobody needs in a log.
                told = URL_IN_TEXT.sub(lambda url: without_credentials(url[0]), clip(told, 2000))
                say(
                    "quiet_tick" if run.is_quiet else "wake" if run.outcome == "ok" else "run",
                    job=job.name,
                    run=run.id,
                    outcome=run.outcome,
                    reason=run.reason,
                    provider=run.spend.provider,
                    tokens=run.spend.input_tokens + run.spend.output_tokens,
                    message=told or None,
                )

    return hear
