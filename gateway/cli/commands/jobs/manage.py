"""Commands that create, edit, pause and remove jobs."""

from argparse import Namespace
from functools import partial

from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import Result, UsageError, arg, command, switch
from gateway.cli.commands.jobs.heartbeat import heartbeat_fields, with_ping_url
from gateway.cli.flags import JobFlags, fields_given
from gateway.cli.one_liner import COMMAND, with_command
from gateway.cli.screen import moment
from gateway.cli.selection import DRY_RUN, JOB_OR_TAG, TAG, YES, chosen, confirmed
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
    'cron edit repo --schedule "every 5m" --cooldown 1h --deliver ""\n'
    "cron edit --tag shop --cooldown 1h",
    arg("job", metavar="JOB", nargs="?", help="without one, every job that has a --tag"),
    YES,
    DRY_RUN,
    arg("--add-tag", metavar="TAG", action="append", help="give it this tag too"),
    arg("--remove-tag", metavar="TAG", action="append", help="take this tag off"),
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
    """Change a job. An empty string clears a field, and the other fields stay.

    Beside a JOB, --tag sets its tags. Without a JOB, it chooses the jobs to change.
    """
    fields: Json = (
        ({"skills": ""} if args.clear_skills else {}) | fields_given(args) | pause_fields(args)
    )
    jobs = chosen(args.job, fields.pop("tags", None) if args.job is None else None)
    fields |= {n: getattr(args, n) for n in ("add_skill", "remove_skill", "add_tag", "remove_tag")}
    if args.command is None and all(value is None for value in fields.values()):
        raise UsageError("Give a flag to change. See `wakegate cron edit --help`.")
    with with_command(client.home, args, fields, keep=not args.dry_run) as fields:
        send = partial(client.post, "/api/crons/update", **jobs, **fields)
        answer = confirmed(client, args, jobs["tag"], "edit", send, _show_changes)

    def show(data: Json) -> None:
        _show_changes(data)
        if data["now_matching"]:
            screen.say(
                f"Now matches, for the next look to report: {'; '.join(data['now_matching'])}"
            )
        if args.dry_run:
            screen.say("This was a dry run, so nothing was changed.")
        elif args.job:
            show_saved("Saved", data)
        else:
            changed = len({change["job_id"] for change in data["changes"]})
            screen.say(f"Saved {counted(data['count'], 'job')}; options changed in {changed:,}.")

    is_saved = args.job and not args.dry_run
    return Result(with_ping_url(client, answer, fields) if is_saved else answer, show)


def _show_changes(data: Json) -> None:
    """A change that several jobs share is one line."""
    jobs: dict[str, list[str]] = {}
    for change in data["changes"]:
        old, new = _as_typed(change["old"]), _as_typed(change["new"])
        if change["old"] == change["new"]:
            new += " (a hidden part changes)"
        jobs.setdefault(f"{change['flag']}: {old} → {new}", []).append(change["name"])
    for line, (first, *others) in jobs.items():
        more = f" and {counted(len(others), 'other')}" if others else ""
        screen.say(line + (f"  ({first}{more})" if data["count"] > 1 else ""))


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_as_typed, value)) or "(none)"
    if isinstance(value, bool):
        return "on" if value else "off"
    return "(none)" if value in (None, "") else str(value).replace("\n", "\\n")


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
    TAG,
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
    "cron resume",
    "cron resume repo",
    _JOBS,
    TAG,
    switch("--all", "every paused job"),
    manages_jobs=True,
)
def resume(client: Client, args: Namespace) -> Result:
    """Resume jobs from now, with no backlog."""
    return Result(client.post("/api/crons/resume", **_chosen(args)), _show_states)


def _chosen(args: Namespace) -> Json:
    if sum(map(bool, (args.jobs, args.tag, args.all))) != 1:
        raise UsageError("Name one or more jobs, or give --tag or --all.")
    return {"job_ids": args.jobs, "tag": args.tag, "all": args.all}


def _show_states(data: Json) -> None:
    for job in data["jobs"]:
        due = moment(job["next_run_at"], job["timezone"])
        screen.say(f"'{job['name']}' is {_state(job)}{f', and next runs at {due}' if due else ''}.")
    if (count := len(data["jobs"])) != 1:
        screen.say(f"{count:,} jobs were changed." if count else "No job was changed.")


@command(
    "cron remove",
    "cron remove repo\ncron remove --tag trial",
    JOB_OR_TAG,
    TAG,
    YES,
    DRY_RUN,
    aliases=("cron rm", "cron delete"),
    manages_jobs=True,
)
def remove(client: Client, args: Namespace) -> Result:
    """Cancel a job's live run, and remove it with its history."""

    def show(verb: str, data: Json) -> None:
        for job in data["removed"]:
            screen.say(f"{verb} job '{job['name']}'.")
        if args.tag:
            screen.say(f"{verb} {counted(data['count'], 'job')} in all.")

    send = partial(client.post, "/api/crons/delete", **chosen(args.job, args.tag))
    answer = confirmed(client, args, args.tag, "remove", send, partial(show, "Would remove"))
    return Result(answer, partial(show, "Would remove" if args.dry_run else "Removed"))
