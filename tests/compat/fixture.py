"""A home that one format version wrote: its archive, and what could be read from it then."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from cron.store.migrate import newest_format
from gateway.service.dispatch import dispatch

FIXTURES = Path(__file__).with_name("fixtures")
CURRENT = FIXTURES / f"v{newest_format()}"
# Worded when they are read, so a later version may say them better.
_NOT_STORED = ("warnings", "meaning", "note")


def pack(home, folder):
    database = home.root / "compact.db"
    with closing(sqlite3.connect(home.database)) as db:
        db.execute("VACUUM INTO ?", (str(database),))
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    with tarfile.open(folder / "home.tar.gz", "w:gz") as archive:
        archive.add(database, home.database.relative_to(home.root), filter=_anonymous)
        for path in (home.config, home.dotenv, home.scripts, home.skills, home.output):
            archive.add(path, path.relative_to(home.root), filter=_anonymous)


def _anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def unpack(folder, root):
    with tarfile.open(folder / "home.tar.gz") as archive:
        archive.extractall(root, filter="data")


async def ask(service, method, path, given):
    status, body = await dispatch(service, method, path, given)
    assert status == 200, body
    text = body.decode().replace(str(service.home.root), "$HOME")
    # A file's time belongs to the copy.
    reply = json.loads(text, object_hook=lambda fields: _without(fields, ["modified"]))
    return _without(reply, _NOT_STORED)


def _without(fields, keys):
    return {key: value for key, value in fields.items() if key not in keys}


async def record(service, folder):
    """A line with the time, then one for each request and its reply."""
    lines = [{"now": service.clock.now()}]

    async def note(name, **given):
        request = ["GET", f"/api/crons/{name}".rstrip("/"), given]
        lines.append({"request": request, "reply": await ask(service, *request)})
        return lines[-1]["reply"]

    for name in ("costs", "month", "outbox"):
        await note(name)
    await note("incidents", all=True)
    for job in (await note(""))["jobs"]:
        for name in ("show", "state", "notepad", "history"):
            await note(name, job_id=job["id"])
        for run in (await note("runs", job_id=job["id"], limit=1000))["runs"]:
            if run["outcome"] not in ("no_change", "silent", "skipped"):
                await note("detail", job_id=job["id"], run_id=run["id"])
        if job["last_outcome"] == "ok":
            await note("markdown", job_id=job["id"])
    (folder / "replies.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def recorded(folder):
    """The time at which it was left, and the requests with their replies."""
    first, *rest = map(json.loads, (folder / "replies.jsonl").read_text().splitlines())
    return first["now"], rest
