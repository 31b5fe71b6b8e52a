"""Commands that create, edit, pause and remove jobs."""

from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command, switch
from gateway.cli.commands.jobs.heartbeat import heartbeat_fields, with_ping_url
from gateway.cli.flags import JobFlags, fields_given
from gateway.cli.one_liner import COMMAND, with_command
from gateway.cli.screen import moment
from gateway.service.client import Client, Json

PAUSED = switch("--paused", "do not start it yet")
PAUSED_REASON = arg("--paused-reason", metavar="TEXT", help="why it is paused")
_CURL = "curl -fsS -m 10 --retry 5"
_JOBS = arg("jobs", metavar="JOB", nargs="*")


@command(
    "cron create",
    'cron create "every 15m" "Summarise the new commits." --script repo_watch.py --workdir .\n'
    'cron create 1h "Did a price fall?" --monitor-url https://example.com --monitor-css .price\n'
    'cron create "in 20m" --message Pizza',
    arg("schedule", metavar="SCHEDULE", help="'every 30m', '0 9 * * 1-5', 'in 2h' or 'manual'"),
    arg("prompt", metavar="PROMPT", nargs="?", help="what the model is asked on a wake"),
    PAUSED,
    PAUSED_REASON,
    COMMAND,
    JobFlags(without=("schedule",)),
    aliases=("cron add",),
    manages_jobs=True,
)
def create(client: Client, args: Namespace) -> Result:
    """Create a job."""
    fields = {"schedule": args.schedule, "prompt": args.prompt} | fields_given(args)
    if args.prompt not in (None, fields["prompt"]):
        raise UsageError("The prompt was given twice. Give PROMPT or --prompt, not both.")
    with with_command(client.home, args, fields) as fields:
        answer = client.post("/api/crons/create", **fields, **pause_fields(args))
    return Result(with_ping_url(client, answer, fields), lambda data: show_saved("Created", data))


@command(
    "cron edit",
    'cron edit repo --schedule "every 5m" --cooldown 1h --deliver ""',
    JOB,
    PAUSED,
    PAUSED_REASON,
    COMMAND,
    arg("--add-skill", metavar="NAME", action="append", help="load this skill too"),
    arg("--remove-skill", metavar="NAME", action="append", help="stop loading this skill"),
    switch("--clear-skills", "load no skills"),
    JobFlags(),
    manages_jobs=True,
)
def edit(client: Client, args: Namespace) -> Result:
    """Change a job. An empty string clears a field, and the other fields stay."""
    fields = ({"skills": ""} if args.clear_skills else {}) | fields_given(args) | pause_fields(args)
    fields |= {"add_skill": args.add_skill, "remove_skill": args.remove_skill}
    if args.command is None and all(value is None for value in fields.values()):
        raise UsageError("Give a flag to change. See `wakegate cron edit --help`.")
    with with_command(client.home, args, fields) as fields:
        answer = client.post("/api/crons/update", job_id=args.job, **fields)
    return Result(with_ping_url(client, answer, fields), lambda data: show_saved("Saved", data))


def pause_fields(args: Namespace) -> Json:
    return {"paused": args.paused or None, "paused_reason": args.paused_reason}


def show_saved(verb: str, data: Json) -> None:
    job = data["job"]
    screen.say(f"{verb} job '{job['name']}' ({job['id']}).", "bold")
    screen.fields(timing_fields(data))
    if url := data.get("heartbeat_url"):
        screen.say(
            f"\nHave the sender run this when it succeeds. The URL is secret.\n{_CURL} {url}"
        )


def timing_fields(data: Json) -> list[tuple[str, object]]:
    job = data["job"]
    times = "\n".join(moment(time, job["timezone"]) or "" for time in data["next"])
    return [
        ("Schedule", job["schedule_display"]),
        ("Meaning", data["meaning"]),
        ("State", None if job["state"] == "scheduled" else _state(job)),
        ("If resumed" if job["paused"] else "Next", times),
        *heartbeat_fields(job["heartbeat_status"], job["timezone"]),
    ]


def _state(job: Json) -> str:
    until = moment(job["paused_until"], job["timezone"])
    reason = f": {job['paused_reason']}" if job["paused_reason"] else ""
    return f"{job['state']}{f' until {until}' if until else ''}{reason}"


@command(
    "cron pause",
    'cron pause repo --reason "outage" --for 2h',
    _JOBS,
    switch("--all", "every scheduled job"),
    arg("--reason", metavar="TEXT", help="shown wherever the job is"),
    arg("--for", dest="duration", metavar="TIME", help="resume by itself after this long"),
    manages_jobs=True,
)
def pause(client: Client, args: Namespace) -> Result:
    """Pause jobs. No further model call is made, and held findings are kept."""
    answer = client.post(
        "/api/crons/pause", **_chosen(args), reason=args.reason, duration=args.duration
    )
    return Result(answer, _show_states)


@command(
    "cron resume", "cron resume repo", _JOBS, switch("--all", "every paused job"), manages_jobs=True
)
def resume(client: Client, args: Namespace) -> Result:
    """Resume jobs from now, with no backlog."""
    return Result(client.post("/api/crons/resume", **_chosen(args)), _show_states)


def _chosen(args: Namespace) -> Json:
    if bool(args.jobs) == args.all:
        raise UsageError("Name one or more jobs, or give --all.")
    return {"job_ids": args.jobs, "all": args.all}


def _show_states(data: Json) -> None:
    for job in data["jobs"]:
        due = moment(job["next_run_at"], job["timezone"])
        screen.say(f"'{job['name']}' is {_state(job)}{f', and next runs at {due}' if due else ''}.")
    if not data["jobs"]:
        screen.say("No job was changed.")


@command(
    "cron remove", "cron remove repo", JOB, aliases=("cron rm", "cron delete"), manages_jobs=True
)
def remove(client: Client, args: Namespace) -> Result:
    """Cancel a job's live run, and remove it with its history."""
    answer = client.post("/api/crons/delete", job_id=args.job)
    return Result(answer, lambda data: screen.say(f"Removed job '{data['name']}'."))
