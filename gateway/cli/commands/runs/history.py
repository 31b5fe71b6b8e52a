"""Commands that read the ledger."""

from argparse import Namespace

from cron.support.text import gist
from cron.support.units import counted, dollars
from gateway.cli import screen
from gateway.cli.command import ANY_JOB, JOB, Result, arg, command, switch
from gateway.cli.screen import moment, status_of
from gateway.cli.selection import TAG
from gateway.service.client import Client, Json


@command(
    "cron runs",
    "cron runs repo --limit 50",
    ANY_JOB,
    arg("--limit", metavar="N", help="default: 20"),
    switch("--no-quiet", "leave out quiet ticks"),
    aliases=("cron history",),
)
def runs(client: Client, args: Namespace) -> Result:
    """Show the ledger, newest first, quiet ticks too."""

    def row(run: Json) -> list[object]:
        missed = run["missed_slots"] and f"{counted(run['missed_slots'], 'slot')} not run"
        stuck = [
            f"[{d['channel']}: {d['state']}] " for d in run["deliveries"] if d["state"] != "sent"
        ]
        gate = run["gates"][-1]["detail"] if run["gates"] else ""
        tokens = run["input_tokens"] + run["output_tokens"]
        about = "".join(stuck) + (run["error"] or gist(run["message"] or "") or missed or gate)
        started = moment(run["started_at"], run["timezone"])
        job = run["job_name"] + (f" on {run['worker']}" if run["worker"] else "")
        return [run["id"], started, job, run["trigger"], status_of(run), tokens, about]

    def show(data: Json) -> None:
        if not data["runs"]:
            screen.say("There are no runs yet.")
            return
        header = ("RUN", "STARTED", "JOB", "TRIGGER", "OUTCOME", "TOKENS", "DETAIL")
        screen.table(header, map(row, data["runs"]), status=4)
        if folded := sum(span["count"] for span in data["spans"]):
            screen.say(f"{counted(folded, 'older quiet run')} folded into spans.", "dim")

    answer = client.get(
        "/api/crons/runs", job_id=args.job, limit=args.limit, quiet=not args.no_quiet
    )
    return Result(answer, show)


@command(
    "cron output", "cron output repo", JOB, arg("--run", metavar="ID", help="default: the newest")
)
def output(client: Client, args: Namespace) -> Result:
    """Print a run's markdown."""
    answer = client.get("/api/crons/markdown", job_id=args.job, run_id=args.run)
    return Result(answer, lambda data: screen.say(data["content"].rstrip("\n")))


@command(
    "cron costs",
    "cron costs --since 7d",
    ANY_JOB,
    TAG,
    arg("--since", metavar="TIME", help="such as 7d or 2027-01-01 (default: 30d)"),
)
def costs(client: Client, args: Namespace) -> Result:
    """Show ticks, wakes, tokens and dollars, and an estimate of what the gates saved."""

    def row(name: str, sums: Json) -> list[object]:
        counts = ("ticks", "wakes", "model_calls", "input_tokens", "output_tokens")
        spent = dollars(sums["cost_usd"]) + (
            " + unknown" if sums["cost_usd"] and sums["unpriced_wakes"] else ""
        )
        return [name, *(f"{sums[key]:,}" for key in counts), spent, dollars(sums["saved_usd"])]

    def show(data: Json) -> None:
        named = [(job["name"] or f"(removed {job['job_id']})", job) for job in data["jobs"]]
        rows = []
        for name, sums in (*named, ("Total", data["total"])):
            rows += [row(name, sums), *_role_rows(sums["roles"])]
        header = (
            "JOB",
            "TICKS",
            "WAKES",
            "CALLS",
            "TOKENS IN",
            "TOKENS OUT",
            "SPENT",
            "SAVED (ESTIMATE)",
        )
        screen.table(header, rows)
        screen.say(
            f"Since {data['since']}. Each tick that a gate stopped saves one average wake.",
            "dim",
        )

    return Result(
        client.get("/api/crons/costs", job_id=args.job, tag=args.tag, since=args.since), show
    )


def _role_rows(roles: list[Json]) -> list[list[object]]:
    """None where every call was a wake."""
    counts = ("model_calls", "input_tokens", "output_tokens")
    return [
        [f"└ {r['role']}", "", "", *(f"{r[key]:,}" for key in counts), dollars(r["cost_usd"]), ""]
        for r in roles
        if any(each["role"] != "wake" for each in roles)
    ]
