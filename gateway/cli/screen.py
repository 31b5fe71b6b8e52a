"""Printing: aligned and coloured on a terminal, plain in a pipe, and never a stranger's escapes."""

import os
import sys
from collections.abc import Iterable, Sequence

from cron.support.controls import printable
from gateway.config.terminal import paint

_COLOURS = {
    **dict.fromkeys(("ok", "open", "scheduled", "sent"), "green"),
    **dict.fromkeys(("failed", "interrupted", "error"), "red"),
    **dict.fromkeys(("held", "paused", "pending", "cancelled", "forced", "skipped"), "yellow"),
    **dict.fromkeys(("silent", "no_change", "closed", "completed"), "dim"),
    "running": "cyan",
}
# By reason. The ledger files what an owner did as a `cancelled` run, though none was cancelled.
_ACTIONS = {"action": "by hand", "dropped": "dropped"}


def colour_of(status: str) -> str | None:
    return _COLOURS.get(status.partition(" ")[0])


def say(text: str = "", colour: str | None = None) -> None:
    print(paint(printable(text), colour))


def say_all(lines: Iterable[tuple[str, str | None]]) -> None:
    """Each with its colour, in one write."""
    shown = paint if sys.stdout.isatty() else lambda text, colour: text
    sys.stdout.write("".join(f"{shown(printable(text), colour)}\n" for text, colour in lines))


def warn(text: str, label: str = "warning") -> None:
    sys.stdout.flush()
    colour = "red" if label == "error" else "yellow"
    print(f"{paint(f'{label}:', colour, sys.stderr)} {printable(text)}", file=sys.stderr)


def ask(question: str) -> str:
    try:
        return input(f"\n{question} ").strip().lower()
    except EOFError:
        return ""


def section(title: str, text: str | None) -> None:
    if text:
        say(f"\n{title}", "bold")
        say(text)


def fields(rows: Iterable[tuple[str, object]]) -> None:
    shown = [(printable(label), str(value)) for label, value in rows if value not in (None, "", [])]
    width = max((len(label) for label, _ in shown), default=0) + 2
    for label, value in shown:
        text = printable(value).replace("\n", "\n" + " " * (width + 2))
        print(f"  {paint(label.ljust(width), 'dim')}{text}")


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], status: int | None = None
) -> None:
    """`status` is the column to colour. On a terminal the last column is cut to fit."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    screen = os.get_terminal_size().columns if sys.stdout.isatty() else 0
    room = max(screen - sum(widths[:-1]) - 2 * len(widths), 20) if screen else 200
    for number, (*row, last) in enumerate(cells):
        padded = [
            text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=False)
        ]
        padded.append(last if len(last) <= room else last[: room - 1] + "…")
        if number and status is not None:
            padded[status] = paint(padded[status], colour_of(padded[status]))
        print(paint("  ".join(padded).rstrip(), None if number else "bold"))


def _cell(value: object) -> str:
    return "-" if value is None else printable(" ".join(str(value)[:2000].split()))


def _width(text: str) -> int:
    if text.removesuffix("…").isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(int(wcswidth(text)), 0)


def moment(iso: str | None, zone: str | None = None) -> str | None:
    """The service gives times in the job's zone already."""
    return iso and f"{iso[:10]} {iso[11:19]} {zone or ''}".strip()


def status_of(run: dict[str, object]) -> str:
    if action := _ACTIONS.get(str(run["reason"])):
        return action
    return f"{run['outcome'] or 'running'}" + (f" ({run['reason']})" if run["reason"] else "")
