"""Commands that show jobs, and what a schedule means."""

from argparse import Namespace

from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import JOB, Result, arg, command, switch
from gateway.cli.commands.jobs.manage import timing_fields
from gateway.cli.flags import option_table
from gateway.cli.screen import moment
from gateway.cli.selection import TAG
from gateway.service.client import Client, Json

_SHOWN_AS = {"True": "on", "''": "''"}


def _held(job: Json) -> str | None:
    return f"{job['held']} held ({job['held_reason'] or 'waking'})" if job["held"] else None


@command(
    "cron list",
    "cron list\ncron list --tag shop",
    TAG,
    switch("--all", "accepted for habit: all jobs are always listed"),
)
def list_jobs(client: Client, args: Namespace) -> Result:
    """List the jobs, paused and finished ones too."""

    def row(job: Json) -> list[object]:
        mail = job["last_delivery_error"] and f"mail stuck: {job['last_delivery_error']}"
        troubles = (mail, job["last_error"], *job["doubts"][:1])
        notes = "; ".join(filter(None, (job["paused_reason"], _held(job), *troubles)))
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
        header = ("ID", "NAME", "SCHEDULE", "STATE", "NEXT RUN", "LAST", "NOTES")
        if data["jobs"]:
            screen.table(header, map(row, data["jobs"]), status=3)
        elif args.tag:
            screen.say("No job has that tag.")
        else:
            screen.say("There are no jobs yet. `wakegate watch URL` sets one up.")
        if tags := ", ".join(f"{tag} ({count:,})" for tag, count in data["tags"].items()):
            screen.say(f"{counted(data['total'], 'job')} listed. Tags: {tags}", "dim")

    return Result(client.get("/api/crons", tag=args.tag), show)


@command("cron show", "cron show repo", JOB)
def show_job(client: Client, args: Namespace) -> Result:
    """Show a job: its options, its next times, and what it holds."""

    def show(data: Json) -> None:
        job, zone = _with_names(client, data["job"]), data["job"]["timezone"]
        screen.say(f"{job['name']} ({job['id']})", "bold")
        screen.fields([*timing_fields(data), *_status_fields(job), *_option_fields(job)])
        for finding in data["findings"]:
            screen.section(f"Held since {moment(finding['at'], zone)}", finding["text"])

    return Result(client.get("/api/crons/show", job_id=args.job), show)


def _status_fields(job: Json) -> list[tuple[str, object]]:
    zone, who, items = job["timezone"], job["answered_by"], job["item_status"]
    done, allowed = job["repeat"]["completed"], job["repeat"]["times"]
    last_at, repair = moment(job["last_run_at"], zone), job["repair_status"]
    return [
        ("Slots run", f"{done} of {allowed}" if allowed else done),
        ("Last run", last_at and f"{last_at}, {job['last_outcome']}"),
        ("Last error", job["last_error"]),
        ("Cannot tell", "\n".join(job["doubts"]) or None),
        ("Repair", repair and f"{repair['state']}\n{repair['changes']}"),
        ("Mail", job["last_delivery_error"]),
        ("Items", items and f"{items['count']:,}, {items['keyed_by']}"),
        ("Reports", job["max_reports"] and f"{job['reports']} of {job['max_reports']}"),
        ("Held", _held(job)),
        ("Waiting runs", job["waiting_runs"] or None),
        ("Snoozed until", moment(job["snoozed_until"], zone)),
        ("Released at", moment(job["held_until"], zone)),
        ("Answered by", " ".join(filter(None, who.values())) if who else "no model"),
    ]


def _option_fields(job: Json) -> list[tuple[str, object]]:
    """The options that differ from their defaults, but for those shown above them."""
    return [
        (option["flag"], _as_text(value))
        for option in option_table()
        if option["name"] not in ("name", "schedule", "repeat")
        and (value := job[option["name"]]) != option["default"]
    ]


def _as_text(value: object) -> object:
    return "\n".join(value) if isinstance(value, list) else _SHOWN_AS.get(repr(value), value)


def _with_names(client: Client, job: Json) -> Json:
    """The job, with names in place of the ids of the jobs that it links to."""
    links = [option["name"] for option in option_table() if option["metavar"] == "JOB"]
    return job | {
        link: [client.get("/api/crons/show", job_id=other)["job"]["name"] for other in job[link]]
        for link in links
    }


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
