"""Commands that say whether all is well."""

from argparse import Namespace

from cron.support.errors import WakegateError
from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import Result, command
from gateway.cli.screen import moment
from gateway.service.client import Client, GatewayFrozen, Json

_FROZEN_AFTER = 3.0
_FOR_WORKERS = 30.0


@command("cron status", "cron status", aliases=("gateway status",))
def status(client: Client, args: Namespace) -> Result:
    """Show the heartbeat, live runs and the next due job. Exits 0 only if the ticker is well."""
    client.timeout = _FROZEN_AFTER
    try:
        answer = client.get("/api/gateway/status")
    except GatewayFrozen as error:
        answer = {"running": True, "healthy": False, "pid": client.home.gateway_pid()}
        answer |= {"heartbeat_age_seconds": None, "error": str(error)}
    if answer.get("pools"):
        client.timeout = _FOR_WORKERS
        answer["workers"] = client.get("/api/workers")["pools"]
    return Result(answer, _show_status, int(not answer["healthy"]))


def _show_status(data: Json) -> None:
    _show_health(data)
    if "jobs" in data:
        screen.fields(_status_fields(data))


def _show_health(data: Json) -> None:
    if not data["running"]:
        screen.say("The gateway is not running.", "red")
    elif data["healthy"] and data.get("reload_error"):
        screen.say(
            f"The gateway is running (pid {data['pid']}), but its last reload failed, and the old "
            f"config is in force. {data['reload_error']} Correct it, then run "
            "`wakegate gateway reload`.",
            "red",
        )
    elif data["healthy"]:
        screen.say(f"The gateway is running and healthy (pid {data['pid']}).", "green")
    else:
        cause = data["error"] or (
            "It is stopping." if data["stopping"] else "Its ticker has stalled."
        )
        screen.say(f"The gateway is running, but NOT healthy. {cause}", "red")


def _status_fields(data: Json) -> list[tuple[str, str | None]]:
    age, due, mail = data["heartbeat_age_seconds"], data["next_due"], data["outbox"]
    jobs = [f"{data['jobs'][state]} {state}" for state in ("scheduled", "paused", "completed")]
    live = [
        f"{run['job_name']}, since {moment(run['started_at'], run['timezone'])}"
        for run in data["live_runs"]
    ]
    next_due = f"{due['name']}, at {moment(due['at'], due['timezone'])}" if due else "nothing"
    unsent = f"{mail['pending']} pending, {mail['failed']} failed"
    incidents, panel = data["open_incidents"], data.get("public_url") or data["panel_url"]
    return [
        ("Heartbeat", None if age is None else f"{age:.1f} s ago"),
        ("Jobs", ", ".join(jobs)),
        ("Live runs", "\n".join(live) or "none"),
        ("Next due", next_due),
        ("Outbox", f"{unsent}; see `wakegate cron outbox`" if any(mail.values()) else None),
        ("Incidents", f"{incidents} open; see `wakegate cron incidents`" if incidents else None),
        ("Disk", _disk(data["disk"])),
        ("Pools", "\n".join(map(_pool, data.get("workers", ())))),
        ("Backup", _backup(data.get("backup"), data["timezone"])),
        ("Panel", data["panel_url"] and f"{panel}; `wakegate panel` gives the link"),
    ]


def _disk(disk: Json) -> str:
    parts = ", ".join(f"{name} {size / 1e6:,.1f}" for name, size in disk.items() if size)
    return f"{sum(disk.values()) / 1e6:,.1f} MB ({parts})"


def _pool(pool: Json) -> str:
    workers = [
        each["problem"] or f"{each['name']} ({counted(each['tasks'], 'task')})"
        for each in pool["workers"]
    ]
    return f"{pool['name']}: {', '.join(workers) or pool['problem']}"


def _backup(backup: Json | None, zone: str) -> str | None:
    if not backup:
        return None
    last = f"last at {moment(backup['last_at'], zone)}" if backup["last_at"] else "none yet"
    then = "failing" if backup["error"] else f"next at {moment(backup['next_at'], zone)}"
    return f"{last}, in {backup['folder']}; {then}"


@command("cron doctor", "cron doctor")
def doctor(client: Client, args: Namespace) -> Result:
    """Look for anything that could keep you from hearing of a change. Changes nothing."""
    try:
        answer = client.get("/api/crons/doctor")
    except WakegateError as error:
        fix = "Correct this first, then run `wakegate cron doctor` again."
        problem = {"job_id": None, "job_name": None, "message": str(error), "fix": fix, "count": 1}
        answer = {"problems": [problem], "notes": []}

    def show(data: Json) -> None:
        for label, colour, entries in (
            ("problem", "red", data["problems"]),
            ("note", None, data["notes"]),
        ):
            for entry in entries:
                who, others = entry["job_name"] or "gateway", entry["count"] - 1
                who += f" and {counted(others, 'other job')}" if others else ""
                screen.say(f"{label}: {who}: {entry['message']}", colour)
                screen.say(f"  {'fix: ' if colour else ''}{entry['fix']}")
        found = len(data["problems"])
        screen.say(f"{counted(found, 'problem')} found." if found else "No problems found.", "bold")

    return Result(answer, show, int(bool(answer["problems"])))
