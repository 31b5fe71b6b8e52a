"""Commands that experiment on a job's history, and explain it."""

import shlex
from argparse import Namespace

from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import JOB, Result, arg, command, switch
from gateway.cli.flags import fields_given, job_flags
from gateway.service.client import Client, Json, refuse_inside_a_run

# Longer than the gateway's own deadlines together, so that its explanation arrives.
_PATIENCE = 200.0
_DROPPED_SHOWN = 5


@command(
    "cron noise",
    "cron noise status-page --apply",
    JOB,
    switch("--apply", "save the recommended filters"),
)
def noise(client: Client, args: Namespace) -> Result:
    """Find what changes on nearly every tick, and propose filters that hide it."""
    if args.apply:
        refuse_inside_a_run()

    def show(data: Json) -> None:
        if data["note"]:
            screen.say(data["note"] + "\n" * bool(data["suggestions"]))
        for suggestion in data["suggestions"]:
            _show_suggestion(args.job, suggestion)
        if data["applied"]:
            screen.say("The recommended filters are saved.", "green")
        elif args.apply:
            screen.say("Nothing was changed.")
        elif any(suggestion["recommended"] for suggestion in data["suggestions"]):
            screen.say("Nothing was changed. --apply saves the recommended filters.")

    client.timeout = _PATIENCE
    return Result(client.post("/api/crons/noise", job_id=args.job, apply=args.apply), show)


def _show_suggestion(job: str, suggestion: Json) -> None:
    rank = "Recommended" if suggestion["recommended"] else "Alternative"
    screen.say(f"{rank}: {suggestion['summary']}", "bold")
    screen.say(f"  {suggestion['why']}\n")
    for sample in suggestion["hides"]:
        screen.say(f"  - {sample}")
    lines = [f"wakegate cron edit {shlex.quote(job)}"]
    for word in suggestion["flags"]:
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
    job_flags(groups=("filter", "items", "hold")),
)
def backtest(client: Client, args: Namespace) -> Result:
    """Replay a job's history with other filters or holds. It changes nothing."""
    fields = fields_given(args)

    def show(data: Json) -> None:
        screen.say(data["summary"], "bold")
        total = len(data["dropped"]) + data["dropped_more"]
        if not total:
            if fields and data["observations"]:
                screen.say("No change would have been dropped.")
            return
        screen.say(
            f"You would not have heard of {counted(total, 'change')}, the rarest kind first:"
        )
        shown = data["dropped"] if args.all else _one_of_each_kind(data["dropped"], total)
        for change in shown:
            alike = f" (one of {change['alike']:,} alike)" if change["alike"] > 1 else ""
            screen.say(f"\n{screen.moment(change['at'], data['timezone'])}{alike}", "bold")
            screen.say("  " + change["diff"].replace("\n", "\n  "))
        if total > len(shown):
            hint = "" if args.all else f" --all shows {len(data['dropped'])}."
            screen.say(f"\n… and {total - len(shown):,} more.{hint}")

    client.timeout = _PATIENCE
    return Result(client.post("/api/crons/backtest", job_id=args.job, **fields), show)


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
