"""Commands that experiment on a job's history, and explain it."""

import shlex
from argparse import Namespace

from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command, switch
from gateway.cli.flags import JobFlags, fields_given
from gateway.service.client import Client, Json, refuse_inside_a_run

# Longer than the gateway's own deadlines together, so that its explanation arrives.
_TIMEOUT = 200.0
_DROPPED_SHOWN, _KINDS_SHOWN, _HIDES_SHOWN = 5, 10, 15


@command(
    "cron noise",
    "cron noise status-page --apply\ncron noise status-page --apply 3",
    arg("job", metavar="JOB", nargs="?", help="an id, or a name in any letter case"),
    arg(
        "--apply",
        metavar="N",
        nargs="?",
        const=True,
        default=False,
        help="save proposal N, or the recommended one",
    ),
)
def noise(client: Client, args: Namespace) -> Result:
    """Find a job's lists and what keeps changing in them, and propose filters that wake less."""
    job, apply = _job_and_number(args)
    if apply:
        refuse_inside_a_run()

    def show(data: Json) -> None:
        for found in data["lists"]:
            _show_list(found)
        if data["note"]:
            screen.say(data["note"] + "\n" * bool(data["suggestions"]))
        for suggestion in data["suggestions"]:
            _show_suggestion(job, suggestion)
        if data["applied"]:
            which = "The recommended filters" if apply is True else f"The filters of {apply}"
            screen.say(f"{which} are saved.", "green")
        elif any(suggestion["recommended"] for suggestion in data["suggestions"]):
            screen.say(
                "Nothing was changed. --apply saves the recommended filters, --apply N others."
            )
        elif data["suggestions"] or apply:
            screen.say("Nothing was changed." + " --apply N saves one." * bool(data["suggestions"]))

    client.timeout = _TIMEOUT
    return Result(client.post("/api/crons/noise", job_id=job, apply=apply), show)


def _job_and_number(args: Namespace) -> tuple[str, bool | int]:
    """In `--apply JOB`, the word after the flag is the job."""
    if args.job is None and isinstance(args.apply, str):
        return args.apply, True
    if args.job is None:
        raise UsageError("Give the JOB. See `wakegate cron noise --help`.")
    if isinstance(args.apply, str) and not (args.apply.isdecimal() and int(args.apply[:9]) > 0):
        raise UsageError("--apply takes a proposal's number, or nothing for the recommended one.")
    return args.job, int(args.apply[:9]) if isinstance(args.apply, str) else args.apply


def _show_list(found: Json) -> None:
    if not found["changes"]:
        return
    key = ", ".join(found["key"]) or "their whole content"
    screen.say(f"{found['name']}: {counted(found['count'], 'item')}, keyed by {key}", "bold")
    names = {"added": "new item", "removed": "removed item"}
    rows = (
        [c["field"] or names[c["kind"]], f"{c['count']:,}", f"{c['ticks']:,}", c["example"]]
        for c in found["changes"][:_KINDS_SHOWN]
    )
    screen.table(("CHANGE", "TIMES", "TICKS", "SUCH AS"), rows)
    if (more := len(found["changes"]) - _KINDS_SHOWN) > 0:
        screen.say(f"… and {counted(more, 'rarer field')}", "dim")
    screen.say()


def _show_suggestion(job: str, suggestion: Json) -> None:
    rank = "Recommended" if suggestion["recommended"] else "Alternative"
    screen.say(f"{suggestion['number']}. {suggestion['name']}", "bold")
    screen.say(f"  {rank}: {suggestion['summary']}\n  {suggestion['why']}")
    hides, more = suggestion["hides"][:_HIDES_SHOWN], len(suggestion["hides"]) - _HIDES_SHOWN
    if hides:
        screen.say("".join(f"\n  - {line}" for line in hides + [f"and {more} more"] * (more > 0)))
    show_flags(job, suggestion["flags"])


def show_flags(job: str, flags: list[str]) -> None:
    """As a command to paste."""
    lines = [f"wakegate cron edit {shlex.quote(job)}"]
    for word in flags:
        if word.startswith("--"):
            lines.append(shlex.quote(word))
        else:
            lines[-1] += f" {shlex.quote(word)}"
    screen.say("\n  " + " \\\n    ".join(lines) + "\n", "cyan")


@command(
    "cron backtest",
    "cron backtest status-page --monitor-css main --cooldown 1h",
    JOB,
    switch("--all", f"show more than {_DROPPED_SHOWN} of the dropped changes"),
    JobFlags(groups=("filter", "items", "hold")),
)
def backtest(client: Client, args: Namespace) -> Result:
    """Replay a job's history with other filters or holds. It changes nothing."""
    fields = fields_given(args)

    def show(data: Json) -> None:
        screen.say(data["summary"], "bold")
        if fields:
            show_dropped(data, show_all=args.all)

    client.timeout = _TIMEOUT
    return Result(client.post("/api/crons/backtest", job_id=args.job, **fields), show)


def show_dropped(data: Json, *, show_all: bool) -> None:
    total = len(data["dropped"]) + data["dropped_more"]
    if not total:
        if data["observations"]:
            screen.say("No change would have been dropped.")
        return
    screen.say(f"You would not have heard of {counted(total, 'change')}, the rarest kind first:")
    shown = data["dropped"] if show_all else _one_of_each_kind(data["dropped"], total)
    for change in shown:
        alike = f" (one of {change['alike']:,} alike)" if change["alike"] > 1 else ""
        screen.say(f"\n{screen.moment(change['at'], data['timezone'])}{alike}", "bold")
        screen.say("  " + change["diff"].replace("\n", "\n  "))
    if total > len(shown):
        hint = "" if show_all else f" `cron backtest --all` shows {len(data['dropped'])}."
        screen.say(f"\n… and {total - len(shown):,} more.{hint}")


def _one_of_each_kind(dropped: list[Json], total: int) -> list[Json]:
    """The list starts with one of each kind, so their counts add up where the repeats begin."""
    shown, covered = [], 0
    for change in dropped[:_DROPPED_SHOWN]:
        if covered < total:
            shown.append(change)
            covered += change["alike"]
    return shown


@command(
    "cron why",
    'cron why status-page --at "yesterday 14:30"',
    JOB,
    arg("--at", metavar="TIME", help="such as 14:30 or '2h ago', in the job's zone; default: now"),
)
def why(client: Client, args: Namespace) -> Result:
    """Say why the model did or did not wake."""

    def show(data: Json) -> None:
        screen.say(data["summary"], "bold")
        for detail in data["details"]:
            screen.say("  - " + detail.replace("\n", "\n      "))

    return Result(client.get("/api/crons/why", job_id=args.job, at=args.at), show)
