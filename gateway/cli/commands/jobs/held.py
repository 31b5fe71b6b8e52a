"""Commands on the findings that a job holds, and those that its judge has hidden."""

from argparse import Namespace

from cron.support.text import gist
from cron.support.units import counted, roughly
from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command, switch
from gateway.cli.screen import moment
from gateway.cli.selection import JOB_OR_TAG, TAG, chosen
from gateway.service.client import Client, Json


@command(
    "cron held",
    "cron held repo\ncron held repo 12",
    JOB,
    arg("id", metavar="ID", type=int, nargs="?", help="print all of this finding"),
)
def held(client: Client, args: Namespace) -> Result:
    """List the findings that a job holds, and why they wait."""

    def show(data: Json) -> None:
        if args.id is not None:
            screen.say(data["findings"][0]["text"])
        elif data["findings"]:
            _table(data["findings"])
        else:
            screen.say("The job holds no findings.")

    return Result(client.get("/api/crons/held", job_id=args.job, id=args.id), show)


@command(
    "cron drop",
    "cron drop repo\ncron drop repo 12 14",
    JOB,
    arg("ids", metavar="ID", type=int, nargs="*", help="from `cron held`; all if none is given"),
    manages_jobs=True,
)
def drop(client: Client, args: Namespace) -> Result:
    """Discard findings that a job holds, and show which. The history records it."""

    def show(data: Json) -> None:
        if data["findings"]:
            _table(data["findings"])
        count = data["dropped_triggers"]
        also = f" and {counted(count, 'waiting trigger')}" if count else ""
        screen.say(f"Dropped {counted(data['dropped'], 'finding')}{also}.")

    return Result(client.post("/api/crons/drop", job_id=args.job, ids=args.ids or None), show)


@command(
    "cron snooze",
    "cron snooze repo 8h\ncron snooze repo off\ncron snooze --tag shop 2d",
    JOB_OR_TAG,
    TAG,
    arg("duration", metavar="TIME", help="such as 1h or 2d; `off` ends a snooze"),
    manages_jobs=True,
)
def snooze(client: Client, args: Namespace) -> Result:
    """Hold a job's findings for a time. Its gates keep running, and nothing is lost."""

    def show(data: Json) -> None:
        job, count = data["job"], len(data["jobs"])
        until = None if is_off else moment(job["snoozed_until"], job["timezone"])
        who = f"'{job['name']}' is" if count == 1 else f"{count:,} jobs are"
        screen.say(f"{who} {f'snoozed until {until}' if until else 'not snoozed'}.")

    if args.job is None and not args.tag:
        raise UsageError("Name a job or give --tag, and give a TIME.")
    is_off = args.duration.strip().lower() == "off"
    duration = None if is_off else args.duration
    return Result(
        client.post("/api/crons/snooze", **chosen(args.job, args.tag), duration=duration), show
    )


@command(
    "cron screened",
    "cron screened news --all",
    JOB,
    switch("--all", "what passed, too"),
    arg("--limit", metavar="N", help="default: 50"),
)
def screened(client: Client, args: Namespace) -> Result:
    """List what the judge of --if has hidden lately, and why."""

    def show(data: Json) -> None:
        for each in data["judgements"]:
            verdict = "passed" if each["passed"] else "hidden"
            screen.say(gist(each["text"], 160), "bold")
            screen.say(f"  {moment(each['at'], data['timezone'])}, {verdict}: {each['reason']}")
        if not data["judgements"]:
            screen.say(
                "The judge has given no verdict." if args.all else "The judge has hidden nothing."
            )

    answer = client.get("/api/crons/screened", job_id=args.job, all=args.all, limit=args.limit)
    return Result(answer, show)


def _table(findings: list[Json]) -> None:
    rows = [
        (
            f["id"],
            f["kind"],
            f"{f['size']:,}",
            roughly(f["age"]),
            f["reason"] or "waking",
            gist(f["text"], 60),
        )
        for f in findings
    ]
    screen.table(("ID", "KIND", "SIZE", "AGE", "WHY", "TEXT"), rows)
