"""`--command`: a shell one-liner, saved as a script. No other door may write a script."""

import re
import zlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from gateway.cli.command import UsageError, arg
from gateway.config.home import Home
from gateway.service.client import Json

COMMAND = arg(
    "--command", metavar="'SHELL'", help="save this one-liner in scripts/, as the --script"
)


@contextmanager
def with_command(home: Home, args: Namespace, fields: Json, *, keep: bool = True) -> Iterator[Json]:
    """The fields with the saved script, which stays only with `keep` and if the block works."""
    if args.command is None:
        yield fields
        return
    if fields.get("script") or not args.command.strip():
        raise UsageError("Give either --script FILE, or --command with a shell command.")
    if fields.get("run_on"):
        raise UsageError(
            "--command saves a script on this machine, where a worker cannot run it. Put it in "
            "the worker's scripts/ and give --script, or use --monitor-command."
        )
    text = (args.command.replace("\r\n", "\n").strip() + "\n").encode(errors="surrogateescape")
    stem = re.sub(r"[\W_]+", "-", fields.get("name", "").lower(), flags=re.ASCII).strip("-")[:40]
    home.create()
    # Named by its content, so that it can never replace the script of another job.
    path = home.scripts / f"{stem or 'command'}-{zlib.crc32(text):08x}.sh"
    while path.exists() and path.read_bytes() != text:
        path = path.with_stem(f"{path.stem}-2")
    is_new, is_used = not path.exists(), False
    try:
        if is_new:
            path.touch(0o600)
            path.write_bytes(text)
        yield fields | {"script": path.name}
        is_used = keep
    finally:
        if is_new and not is_used:
            path.unlink(missing_ok=True)
