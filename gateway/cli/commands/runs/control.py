"""Commands that start, dry-run and cancel runs."""

from argparse import Namespace

from cron.support.errors import Refusal
from cron.support.units import counted, dollars
from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command, switch
from gateway.cli.flags import JobFlags, fields_given
from gateway.cli.one_liner import COMMAND, with_command
from gateway.cli.screen import status_of
from gateway.cli.selection import JOB_OR_TAG, TAG, chosen
from gateway.service.client import Client, Json

_FORCE = switch("--force", "open closed gates; source errors and budgets still apply")
_CONTEXT = arg("--context", metavar="TEXT", help="given to the script and the model, this once")
# A dry run lasts as long as its scripts do, and they have their own limits.
_DRY_RUN_TIMEOUT = 4 * 3600


@command(
    "cron run",
    'cron run repo --context "We are about to release."\ncron run --tag shop',
    JOB_OR_TAG,
    TAG,
    _FORCE,
    _CONTEXT,
    switch("--no-wait", "return as soon as it has started"),
    manages_jobs=True,
)
def run_now(client: Client, args: Namespace) -> Result:
    """Run a job once, now, even if it is paused. Its next time does not move.

    --tag leaves out the jobs that are paused or completed.
    """
    given = chosen(args.job, args.tag) | {"force": args.force, "context": args.context}
    answer = client.post("/api/crons/run", **given)
    runs, warnings = answer["runs"], answer["warnings"]
    if not answer["ok"]:
        who = "Each of these jobs" if args.tag else f"Job '{runs[0]['job_name']}'"
        raise Refusal(f"{who} is already running. Wait, or use `wakegate cron cancel`.")
    if args.no_wait and client.is_local:
        warnings.append("With no gateway to hand it to, the run was waited for.")
    if client.is_local or not args.no_wait:
        runs = [_wait_for(client, run) for run in runs]
    failed = int(any(run["outcome"] in ("failed", "interrupted", "cancelled") for run in runs))
    if args.tag:
        own = [f"{run['job_name']}: {text}" for run in runs for text in run["warnings"]]
        return Result({"runs": runs, "warnings": own + warnings}, _show_runs, failed)
    return Result({"run": runs[0], "warnings": runs[0]["warnings"] + warnings}, _show_run, failed)


def _show_runs(data: Json) -> None:
    rows = [
        (run["job_name"], status_of(run), run["error"] or run["message"]) for run in data["runs"]
    ]
    screen.table(("JOB", "OUTCOME", "DETAIL"), rows, status=1)
    screen.say(f"{counted(len(rows), 'job')} in all.")


def _wait_for(client: Client, run: Json) -> Json:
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
    JobFlags(),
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
        name.startswith(("script", "collect_", "monitor_", "after")) for name in fields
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
