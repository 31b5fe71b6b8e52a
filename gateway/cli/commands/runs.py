"""Commands that start runs, and that read the ledger."""

from argparse import Namespace

from cron.support.errors import Refusal
from cron.support.units import counted, dollars
from gateway.cli import screen
from gateway.cli.command import ANY_JOB, JOB, Result, UsageError, arg, command, switch
from gateway.cli.flags import fields_given, job_flags
from gateway.cli.one_liner import COMMAND, with_command
from gateway.cli.screen import moment, status_of
from gateway.service.client import Client, Json

_FORCE = switch("--force", "open closed gates; source errors and budgets still apply")
_CONTEXT = arg("--context", metavar="TEXT", help="given to the script and the model, this once")
# A dry run lasts as long as its scripts do, and they have their own limits.
_DRY_RUN_TIMEOUT = 4 * 3600


@command(
    "cron run",
    'cron run repo --context "We are about to release."',
    JOB,
    _FORCE,
    _CONTEXT,
    switch("--no-wait", "return as soon as it has started"),
    manages_jobs=True,
)
def run_now(client: Client, args: Namespace) -> Result:
    """Run a job once, now, even if it is paused. Its next time does not move."""
    answer = client.post("/api/crons/run", job_id=args.job, force=args.force, context=args.context)
    run, warnings = answer["run"], answer["warnings"]
    if not answer["ok"]:
        raise Refusal(
            f"Job '{run['job_name']}' is already running. Wait, or use `wakegate cron cancel`."
        )
    if args.no_wait and client.is_local:
        warnings.append("With no gateway to hand it to, the run was waited for.")
    if client.is_local or not args.no_wait:
        run = await_run(client, run)
    failed = run["outcome"] in ("failed", "interrupted", "cancelled")
    return Result({"run": run, "warnings": run["warnings"] + warnings}, _show_run, int(failed))


def await_run(client: Client, run: Json) -> Json:
    while run["outcome"] is None:
        run = client.get("/api/crons/wait", run_id=run["id"])["run"]
    return run


def _show_run(data: Json) -> None:
    run = data["run"]
    screen.say(f"{run['job_name']}: {status_of(run)}", screen.colour_of(status_of(run)))
    tokens = (
        f"{run['input_tokens']:,} in, {run['output_tokens']:,} out, cost {dollars(run['cost_usd'])}"
    )
    screen.fields(
        [
            *_gates(run),
            ("tokens", tokens if run["model_calls"] else None),
            ("mail", ", ".join(f"{each['channel']} {each['state']}" for each in run["deliveries"])),
            ("file", run["output_file"]),
        ]
    )
    told = [run["message"]] + [
        notice["text"] for notice in run["notices"] if notice["kind"] == "recovery"
    ]
    for text in filter(None, told):
        screen.say(f"\n{text}")


def _gates(run: Json) -> list[tuple[str, str]]:
    return [(step["gate"], f"{step['verdict']}: {step['detail']}") for step in run["gates"]]


@command(
    "cron test",
    'cron test repo\ncron test 5m "Is it down?" --monitor-url http://localhost:8080/status',
    arg("job", metavar="JOB|SCHEDULE", nargs="?", help="a job, or what `cron create` takes"),
    arg("prompt", metavar="PROMPT", nargs="?"),
    _FORCE,
    _CONTEXT,
    switch("--paused", "accepted, so that a `cron create` line can be tested as it is"),
    arg("--paused-reason", metavar="TEXT", help="likewise"),
    COMMAND,
    job_flags(),
    manages_jobs=True,
)
def test(client: Client, args: Namespace) -> Result:
    """Dry-run a job: each gate's input and verdict, and the exact prompt.

    Scripts really run, but no model is called and nothing is stored or sent.
    Flags beside a JOB try out an edit.
    """
    fields = ({"prompt": args.prompt} if args.prompt else {}) | fields_given(args)
    with with_command(client.home, args, fields, keep=False) as fields:
        if not (args.job or fields):
            raise UsageError("Name a job, or give the flags of `cron create`.")
        if args.job:
            fields |= _job_or_other(client, args.job, fields)
        client.timeout = _DRY_RUN_TIMEOUT
        answer = client.post("/api/crons/test", **fields, force=args.force, context=args.context)
    return Result(answer, _show_dry_run, int(answer["outcome"] == "failed"))


def _job_or_other(client: Client, word: str, fields: Json) -> Json:
    """A lone word is a job. Beside flags it may instead be a new job's schedule, or its prompt."""
    guesses = (("/api/crons/show", "job_id"), ("/api/crons/when", "schedule"))
    for path, key in guesses if fields else ():
        try:
            client.get(path, **{key: word})
        except Refusal:
            continue
        return {key: word}
    has_source = any(
        name.startswith(("script", "collect_from", "monitor_", "after")) for name in fields
    )
    if "prompt" in fields and has_source:
        return {"schedule": word}
    return {"prompt": word} if has_source and " " in word else {"job_id": word}


def _show_dry_run(data: Json) -> None:
    verdict = (
        "The gates would wake the model."
        if data["outcome"] is None
        else f"The run would end as {status_of(data)}."
    )
    screen.say(
        f"{verdict} This was a dry run: no model was called, and nothing was stored.", "bold"
    )
    screen.fields(_gates(data))
    screen.section("Monitor output", data["monitor_output"] and data["monitor_output"][:8000])
    screen.section("Monitor change", data["monitor_diff"])
    screen.section("Script output", data["script_output"])
    screen.section("Verdicts that the judge has given before", data["screened"])
    screen.section("Judge's prompt", data["screen_prompt"])
    screen.section(
        "Prompt" if data["outcome"] is None else "Prompt, once a model is set up", data["prompt"]
    )
    screen.section("Message", data["message"])
    screen.section("Error", data["error"])


@command("cron cancel", "cron cancel repo", JOB, manages_jobs=True)
def cancel(client: Client, args: Namespace) -> Result:
    """Cancel a job's live run. What it found is kept for the next slot."""
    return Result(client.post("/api/crons/cancel", job_id=args.job), _show_run)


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
        about = "".join(stuck) + (run["error"] or run["message"] or missed or gate)
        started = moment(run["started_at"], run["timezone"])
        return [run["id"], started, run["job_name"], run["trigger"], status_of(run), tokens, about]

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

    return Result(client.get("/api/crons/costs", job_id=args.job, since=args.since), show)


def _role_rows(roles: list[Json]) -> list[list[object]]:
    """None where every call was a wake."""
    counts = ("model_calls", "input_tokens", "output_tokens")
    return [
        [f"└ {r['role']}", "", "", *(f"{r[key]:,}" for key in counts), dollars(r["cost_usd"]), ""]
        for r in roles
        if any(each["role"] != "wake" for each in roles)
    ]
