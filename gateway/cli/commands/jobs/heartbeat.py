"""The command that shows a heartbeat's secret URL."""

from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import JOB, Result, command, switch
from gateway.service.client import Client, Json


@command(
    "cron heartbeat",
    "cron heartbeat backup",
    JOB,
    switch("--new-url", "replace the URL; the old one stops working"),
    manages_jobs=True,
)
def heartbeat(client: Client, args: Namespace) -> Result:
    """Show a heartbeat's secret ping URL, and how it stands."""

    def show(data: Json) -> None:
        screen.say(data["url"])
        screen.fields(heartbeat_fields(data, data["timezone"]))

    return Result(client.post("/api/crons/heartbeat", job_id=args.job, new_url=args.new_url), show)


def heartbeat_fields(status: Json | None, zone: str) -> list[tuple[str, object]]:
    if not status:
        return []
    return [
        ("Heartbeat", status["state"]),
        ("Expected", status["expects"]),
        ("Last ping", screen.moment(status["last_ping_at"], zone)),
        ("Late at", screen.moment(status["late_at"], zone)),
    ]


def with_ping_url(client: Client, saved: Json, fields: Json) -> Json:
    """The reply of a create or an edit, with the URL if it has set a heartbeat."""
    if not (fields.get("heartbeat") and saved["job"]["heartbeat"]):
        return saved
    answer = client.post("/api/crons/heartbeat", job_id=saved["job"]["id"])
    warnings = list(dict.fromkeys(saved["warnings"] + answer["warnings"]))
    return saved | {"heartbeat_url": answer["url"], "warnings": warnings}
