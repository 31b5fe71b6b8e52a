"""Commands that copy a whole home."""

from argparse import Namespace
from pathlib import Path

from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import Result, UsageError, arg, command, switch
from gateway.service.client import Client, Json


@command(
    "backup",
    "backup ~/wakegate.tar.gz",
    arg("file", metavar="FILE", help="a .tar.gz to write; an earlier backup there is replaced"),
    switch("--include-secrets", "also save .env and the panel's token"),
)
def backup(client: Client, args: Namespace) -> Result:
    """Save the config, scripts, skills, jobs and history. The gateway may keep running."""
    from msgspec.structs import asdict

    from gateway.backup.save import save

    def show(data: Json) -> None:
        secrets = ", secrets included" if data["includes_secrets"] else ""
        screen.say(f"Saved {_contents(data)} to {data['file']} ({data['bytes']:,} bytes{secrets}).")

    _clear_up_if_stopped()
    saved = save(client.home, _path(args), include_secrets=args.include_secrets)
    return Result(asdict(saved), show)


@command(
    "restore",
    "restore ~/wakegate.tar.gz",
    arg("file", metavar="FILE", help="made by `wakegate backup`"),
    manages_jobs=True,
)
def restore(client: Client, args: Namespace) -> Result:
    """Restore a backup into an empty home."""
    from msgspec.structs import asdict

    from gateway.backup.restore import restore

    def show(data: Json) -> None:
        taken = screen.moment(data["created_at"], "UTC")
        screen.say(f"Restored {_contents(data)}, as of {taken}, to {data['home']}.")
        screen.say("Next: stop the old home's gateway, then `wakegate cron doctor`.")

    _clear_up_if_stopped()
    return Result(asdict(restore(client.home, _path(args))), show)


def _clear_up_if_stopped() -> None:
    """SIGTERM then ends the command as Ctrl-C does, which removes its draft."""
    import signal

    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _path(args: Namespace) -> Path:
    if args.file.strip() in ("", "-"):
        raise UsageError("Name a file, such as wakegate.tar.gz.")
    return Path(args.file)


def _contents(data: Json) -> str:
    return f"{counted(data['jobs'], 'job')} and {counted(data['runs'], 'run')}"
