"""Commands that define jobs."""

from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command, switch
from gateway.cli.commands.heartbeat import heartbeat_fields, with_ping_url
from gateway.cli.flags import fields_given, job_flags, option_table
from gateway.cli.one_liner import COMMAND, with_command
from gateway.cli.screen import moment
from gateway.service.client import Client, Json

PAUSED = switch("--paused", "do not start it yet")
PAUSED_REASON = arg("--paused-reason", metavar="TEXT", help="why it is paused")
_SHOWN_AS = {"True": "on", "''": "''"}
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
    job_flags(without=("schedule",)),
    aliases=("cron add",),
    manages_jobs=True,
)
def create(client: Client, args: Namespace) -> Result:
    """Create a job."""
    fields = {"schedule": args.schedule, "prompt": args.prompt} | fields_given(args)
    if args.prompt not in (None, fields["prompt"]):
        raise UsageError("The prompt was given twice. Give PROMPT or --prompt, not both.")
    with with_command(client.home, args, fields) as fields:
        answer = client.post("/api/crons/create", **fields, **standing(args))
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
    job_flags(),
    manages_jobs=True,
)
def edit(client: Client, args: Namespace) -> Result:
    """Change a job. An empty string clears a field, and the other fields stay."""
    fields = ({"skills": ""} if args.clear_skills else {}) | fields_given(args) | standing(args)
    fields |= {"add_skill": args.add_skill, "remove_skill": args.remove_skill}
    if args.command is None and all(value is None for value in fields.values()):
        raise UsageError("Give a flag to change. See `wakegate cron edit --help`.")
    with with_command(client.home, args, fields) as fields:
        answer = client.post("/api/crons/update", job_id=args.job, **fields)
    return Result(with_ping_url(client, answer, fields), lambda data: show_saved("Saved", data))


def standing(args: Namespace) -> Json:
    return {"paused": args.paused or None, "paused_reason": args.paused_reason}


def show_saved(verb: str, data: Json) -> None:
    job = data["job"]
    screen.say(f"{verb} job '{job['name']}' ({job['id']}).", "bold")
    screen.fields(_timing(data))
    if url := data.get("heartbeat_url"):
        screen.say(
            f"\nHave the sender run this when it succeeds. The URL is secret.\n{_CURL} {url}"
        )


def _timing(data: Json) -> list[tuple[str, object]]:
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


def _held(job: Json) -> str | None:
    return f"{job['held']} held ({job['held_reason'] or 'waking'})" if job["held"] else None


@command(
    "cron list", "cron list", switch("--all", "accepted for habit: all jobs are always listed")
)
def list_jobs(client: Client, args: Namespace) -> Result:
    """List the jobs, paused and finished ones too."""

    def row(job: Json) -> list[object]:
        mail = job["last_delivery_error"] and f"mail stuck: {job['last_delivery_error']}"
        notes = "; ".join(filter(None, (job["paused_reason"], _held(job), mail, job["last_error"])))
        state = "running" if job["live_run_id"] else job["state"]
        due = moment(job["next_run_at"], job["timezone"])
        return [
            job["id"],
            job["name"],
            job["schedule_display"],
            state,
            due,
            job["last_outcome"],
            notes,
        ]

    def show(data: Json) -> None:
        if not data["jobs"]:
            screen.say("There are no jobs yet. `wakegate watch URL` sets one up.")
            return
        header = ("ID", "NAME", "SCHEDULE", "STATE", "NEXT RUN", "LAST", "NOTES")
        screen.table(header, map(row, data["jobs"]), status=3)

    return Result(client.get("/api/crons"), show)


@command("cron show", "cron show repo", JOB)
def show_job(client: Client, args: Namespace) -> Result:
    """Show a job: its options, its next times, and what it holds."""

    def show(data: Json) -> None:
        job, zone = _with_names(client, data["job"]), data["job"]["timezone"]
        who, repeat = job["answered_by"], job["repeat"]
        screen.say(f"{job['name']} ({job['id']})", "bold")
        options = [
            (
                option["flag"],
                "\n".join(value) if isinstance(value, list) else _SHOWN_AS.get(repr(value), value),
            )
            for option in option_table()
            if option["name"] not in ("name", "schedule", "repeat")
            and (value := job[option["name"]]) != option["default"]
        ]
        screen.fields(
            [
                *_timing(data),
                (
                    "Slots run",
                    f"{repeat['completed']}"
                    + (f" of {repeat['times']}" if repeat["times"] else ""),
                ),
                (
                    "Last run",
                    job["last_run_at"]
                    and f"{moment(job['last_run_at'], zone)}, {job['last_outcome']}",
                ),
                ("Last error", job["last_error"]),
                ("Mail", job["last_delivery_error"]),
                (
                    "Items",
                    (items := job["item_status"]) and f"{items['count']:,}, {items['keyed_by']}",
                ),
                ("Reports", job["max_reports"] and f"{job['reports']} of {job['max_reports']}"),
                ("Held", _held(job)),
                ("Waiting runs", job["waiting_runs"] or None),
                ("Snoozed until", moment(job["snoozed_until"], zone)),
                ("Released at", moment(job["held_until"], zone)),
                ("Answered by", " ".join(filter(None, who.values())) if who else "no model"),
                *options,
            ]
        )
        for finding in data["findings"]:
            screen.section(f"Held since {moment(finding['at'], zone)}", finding["text"])

    return Result(client.get("/api/crons/show", job_id=args.job), show)


def _with_names(client: Client, job: Json) -> Json:
    """The job, with names in place of the ids of the jobs that it links to."""
    links = [option["name"] for option in option_table() if option["metavar"] == "JOB"]
    return job | {
        link: [client.get("/api/crons/show", job_id=other)["job"]["name"] for other in job[link]]
        for link in links
    }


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


@command(
    "cron when",
    'cron when "weekdays at 9am" --tz Europe/Berlin',
    arg("schedule", metavar="SCHEDULE"),
    arg("--tz", metavar="ZONE", help="default: the config's zone"),
    arg("--from", dest="start", metavar="TIME", help="default: now; with no offset, in that zone"),
    arg("--count", metavar="N", help="default: 3"),
)
def when(client: Client, args: Namespace) -> Result:
    """Explain a schedule, and show its next times."""

    def show(data: Json) -> None:
        times = "\n".join(f"{moment(time)} {time[-6:]}" for time in data["next"])
        screen.fields(
            [("Schedule", data["display"]), ("Meaning", data["meaning"]), ("Next", times)]
        )

    query = {"schedule": args.schedule, "tz": args.tz, "start": args.start, "count": args.count}
    return Result(client.get("/api/crons/when", **query), show)
