"""APScheduler on SQLite in WAL mode, under its own environment's Python.

`scheduler.py seed DATABASE SCRIPT JOBS` stores the jobs. `scheduler.py serve DATABASE CONCURRENCY`
reads timetables as JSON lines, and prints the time when each is set and when its last script ends.
"""

import asyncio
import json
import sys
import time
from datetime import UTC, datetime
from subprocess import DEVNULL, PIPE

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from sqlalchemy import create_engine, event

# A stored job names its function, so what that function shares lives in the module.
places, exits = asyncio.Queue(), asyncio.Queue()


async def run_script(script, label):
    await places.get()
    child = await asyncio.create_subprocess_exec(
        "/bin/bash", script, label, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    )
    await child.communicate()
    places.put_nowait(None)
    exits.put_nowait(time.time())


def paused_scheduler(database):
    engine = create_engine(f"sqlite:///{database}")
    pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
    event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
    scheduler = AsyncIOScheduler(
        jobstores={"default": SQLAlchemyJobStore(engine=engine)},
        # The default grace of one second would drop most of a burst as missed.
        job_defaults={"misfire_grace_time": None},
        timezone=UTC,
    )
    scheduler.start(paused=True)
    return scheduler


async def seed(database, script, jobs):
    scheduler = paused_scheduler(database)
    for job in range(int(jobs)):
        scheduler.add_job(run_script, "interval", [script, f"{job:06}"], id=str(job), hours=24)


async def serve(database, concurrency):
    for _ in range(int(concurrency)):
        places.put_nowait(None)
    scheduler = paused_scheduler(database)
    scheduler.resume()
    print(time.time(), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        timetable = json.loads(line)
        scheduler.pause()
        for job, due in timetable.items():
            scheduler.modify_job(job, next_run_time=datetime.fromtimestamp(due, UTC))
        scheduler.resume()
        print(time.time(), flush=True)
        async with asyncio.timeout(max(timetable.values()) - time.time() + 120):
            ended = [await exits.get() for _ in timetable]
        print(ended[-1], flush=True)


if __name__ == "__main__":
    asyncio.run({"seed": seed, "serve": serve}[sys.argv[1]](*sys.argv[2:]))
