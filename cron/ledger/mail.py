"""Put a message in the outbox, inside the transaction that made it."""

import uuid
from collections.abc import Iterable

from cron.job import Job
from cron.run import MailKind, Run
from cron.setup import Setup
from cron.store import Tx
from cron.store.outbox import Entry


def post(
    tx: Tx,
    setup: Setup,
    job: Job,
    run: Run | None,
    kind: MailKind,
    text: str,
    channels: Iterable[str],
    now: float,
    *,
    is_bounce: bool = False,
) -> None:
    rest_at = setup.output_file(run) if run else None
    for channel in channels:
        parts = setup.post.split(channel, text, rest_at)
        for number, part in enumerate(parts, 1):
            entry = Entry(
                key=f"msg_{uuid.uuid4().hex}",
                channel=channel,
                kind=kind,
                job_id=job.id,
                job_name=job.name,
                run_id=run.id if run else None,
                text=part,
                queued_at=now,
                part=number,
                parts=len(parts),
                is_bounce=is_bounce,
            )
            tx.outbox.add(entry)
