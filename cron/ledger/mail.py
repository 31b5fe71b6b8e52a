"""Put a message in the news and the outbox, inside the transaction that made it."""

import uuid
from collections.abc import Iterable

from msgspec.structs import replace

from cron.records.incident import GATEWAY_NAME
from cron.records.job import Job
from cron.records.run import MailKind, Run
from cron.setup import Setup
from cron.store import Event, Tx
from cron.store.tables.outbox import Entry


def post(
    tx: Tx,
    setup: Setup,
    job: Job | None,
    run: Run | None,
    kind: MailKind,
    text: str,
    channels: Iterable[str],
    now: float,
    *,
    is_bounce: bool = False,
    reply_to: str | None = None,
    buttons: tuple[tuple[str, str], ...] = (),
) -> None:
    """With no job, the message is the gateway's own."""
    by_model = job is not None and kind == "report" and setup.calls_model(job.spec)
    if job or kind != "answer":  # What a chat says to a tap is no news.
        tx.news.add(
            job.id if job else "", run.id if run else None, kind, now, text, by_model=by_model
        )
    rest_at = setup.output_file(run) if run else None
    for channel in channels:
        whole = (
            setup.post.with_source(channel, text, job.spec) if job and kind == "report" else text
        )
        parts = setup.post.split(channel, whole, rest_at)
        for number, part in enumerate(parts, 1):
            entry = Entry(
                key=f"msg_{uuid.uuid4().hex}",
                channel=channel,
                kind=kind,
                job_id=job.id if job else "",
                job_name=job.name if job else GATEWAY_NAME,
                run_id=run.id if run else None,
                text=part,
                queued_at=now,
                part=number,
                parts=len(parts),
                is_bounce=is_bounce,
                reply_to=reply_to,
                buttons=buttons if number == len(parts) else (),
            )
            tx.outbox.add(entry)


def repost(tx: Tx, setup: Setup, entry: Entry, channel: str) -> None:
    """Queues an entry's text for another channel, split to that channel's size."""
    about = (entry.kind, entry.job_id, entry.job_name, entry.run_id)
    parts = setup.post.split(channel, entry.text, None)
    for number, part in enumerate(parts, 1):
        moved = Entry(f"msg_{uuid.uuid4().hex}", channel, *about, part, entry.queued_at)
        tx.outbox.add(replace(moved, part=number, parts=len(parts), is_bounce=entry.is_bounce))


def note_delivery(tx: Tx, job_id: str) -> Job | None:
    """Keeps the job's `delivery_error` in step with its unsent mail."""
    job, stuck = tx.jobs.get(job_id), tx.outbox.last_stuck(job_id)
    error = f"{stuck.channel}: {stuck.error}" if stuck else None
    if job and job.delivery_error != error:
        job = replace(job, delivery_error=error)
        tx.jobs.save(job)
    tx.announce(Event("delivery_updated", job))
    return job
