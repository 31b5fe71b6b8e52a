"""Behind the ticks: turns past bodies into differences, and gives freed space back."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import NamedTuple

import anyio
import structlog

from cron.store.changes import Changes
from cron.store.store import Store
from cron.store.tables.differences import Made
from cron.store.tx import Tx
from cron.support.errors import StoreError
from cron.support.memory.compression import decompress, difference
from cron.support.processes.workers import large_lane
from cron.support.units import HOUR, KIB, MIB

# Changes that come this close together share their transactions.
_PAUSE = 2.0
# What one transaction makes, in differences and in the deflated bytes that they are made of.
_MOST_MADE, _MOST_BYTES = 100, 2 * MIB
# Deflated, which is about a megabyte of markup.
_LARGE = 128 * KIB
# Always the same one, as each thread that has done this work keeps megabytes of free heap.
_THREAD = ThreadPoolExecutor(1, "tidy")

log = structlog.get_logger()


class _Work(NamedTuple):
    job_id: str
    wanted: list[tuple[str, str]]
    bodies: dict[str, bytes | None]


async def keep_tidy(store: Store) -> None:
    is_due = anyio.Event()

    def hear(changes: Changes) -> None:
        if changes.is_untidy:
            is_due.set()

    store.listeners.append(hear)
    while True:
        await anyio.sleep(_PAUSE)
        is_due = anyio.Event()
        await tidy(store)
        with anyio.move_on_after(HOUR):
            await is_due.wait()


async def tidy(store: Store) -> None:
    """It may be stopped at any point. What it cannot do now is left for the next time."""
    try:
        jobs = await store.read(lambda tx: tx.differences.untidy_jobs())
        while jobs:
            works = await store.read(partial(_next_works, jobs))
            largest = max(len(body or b"") for work in works for body in work.bodies.values())
            async with large_lane() if largest > _LARGE else nullcontext():
                made = await asyncio.wrap_future(_THREAD.submit(_make_all, works))
            jobs = jobs[len(works) :] + await store.write(partial(_save, made))
        await store.shrink()
    except StoreError as error:
        log.warning("not_tidied", error=str(error))
    except Exception:  # Jobs run as well without it.
        log.exception("tidying_crashed")


def _next_works(jobs: list[str], tx: Tx) -> list[_Work]:
    works, count, size = [], 0, 0
    for job_id in jobs:
        works.append(work := _Work(job_id, [], {"": None}))
        count += 1
        for pair in tx.differences.wanted(job_id, _MOST_MADE):
            for key in set(pair) - work.bodies.keys():
                body = work.bodies[key] = tx.snapshots.deflated(job_id, key)
                size += len(body or b"")
            work.wanted.append(pair)
            count += 1
            if size >= _MOST_BYTES:
                break
        if count >= _MOST_MADE or size >= _MOST_BYTES:
            break
    return works


def _make_all(works: list[_Work]) -> dict[str, list[Made]]:
    return {work.job_id: _make(work.wanted, work.bodies) for work in works}


def _make(wanted: list[tuple[str, str]], bodies: Mapping[str, bytes | None]) -> list[Made]:
    inflated, made = lru_cache(2)(decompress), []
    for target, base in wanted:
        whole, neighbour = bodies[target], bodies[base]
        data = difference(inflated(whole), inflated(neighbour)) if whole and neighbour else None
        if data and whole and 2 * len(data) < len(whole):
            made.append(Made(target, base, data))
        else:  # One whole body is smaller than a difference from each side.
            made.append(Made(target, base, whole, is_whole=True))
    return made


def _save(made: dict[str, list[Made]], tx: Tx) -> list[str]:
    """Returns the jobs that have more to make."""
    for job_id, each in made.items():
        for one in each:
            tx.differences.save(job_id, one)
    # A job whose baseline is lost would want it whole for ever, so only progress earns a turn.
    return [
        job_id
        for job_id, each in made.items()
        if not tx.differences.prune(job_id) and (not each or any(one.data for one in each))
    ]
