"""The command that shows, accepts and undoes a watch's repair."""

from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, command, switch
from gateway.service.client import Client, Json


@command(
    "cron repair",
    "cron repair shop\ncron repair shop --apply",
    JOB,
    switch("--apply", "accept the repair that it offers"),
    switch("--undo", "go back to the options before its last repair"),
    manages_jobs=True,
)
def repair(client: Client, args: Namespace) -> Result:
    """Show how a watch has mended itself after a redesign, or how it could."""
    if args.apply and args.undo:
        raise UsageError("Give --apply or --undo, not both.")
    if args.undo:
        done = client.post("/api/crons/repair/undo", job_id=args.job)
        return Result(done, lambda data: screen.say("The repair is undone.", "green"))
    if args.apply:
        return accepted(client, args.job)

    def show(data: Json) -> None:
        if status := data["job"]["repair_status"]:
            show_repair(status)
            screen.say(
                "--apply accepts it." if status["state"] == "offered" else "--undo undoes it."
            )
        else:
            screen.say("The job has made no repair, and offers none.")

    return Result(client.post("/api/crons/repair/find", job_id=args.job), show)


def accepted(client: Client, job: str, repair_id: str | None = None) -> Result:
    def show(data: Json) -> None:
        screen.say(data["job"]["repair_status"]["changes"])
        screen.say("The repair is saved. The next run tells what happened meanwhile.", "green")

    return Result(client.post("/api/crons/repair/accept", job_id=job, id=repair_id), show)


def show_repair(status: Json) -> None:
    is_offer = status["state"] == "offered"
    screen.say("This may mend the job:" if is_offer else "The job was mended:", "bold")
    screen.say(f"{status['changes']}\n{status['evidence']}")
