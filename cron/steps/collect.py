"""A digest's gate: other jobs' reports and failures that this one has not yet seen."""

from itertools import groupby

from cron.attempt import Attempt
from cron.gates.decide import Collected
from cron.gates.holds import room_for
from cron.records.memory import Finding
from cron.records.run import Run
from cron.store import Tx
from cron.support.text import clip, local_time

# Per source and tick. The rest waits for the next tick.
MAX_RUNS = 1000
_LONGEST_ITEM = 16_000
_SHORTEST_SHARE = 120


async def collect(attempt: Attempt) -> Collected:
    job, now = attempt.job, attempt.engine.clock.now()
    zone = job.zone(attempt.setup.zone)

    def read(tx: Tx) -> tuple[dict[str, int], list[tuple[float, str, str]]]:
        cursors, items = {}, []
        for source in filter(None, map(tx.jobs.get, job.spec.collect_from)):
            cursor = job.memory.cursors.get(source.id, 0)
            news = tx.runs.news_after(source.id, cursor, MAX_RUNS)
            cursors[source.id] = news[-1][0] if news else cursor
            for (verb, text), alike in groupby((run for _, run in news), _content):
                first, *repeats = (run.started_at for run in alike)
                again = (
                    f" and {len(repeats)} more times, until {local_time(repeats[-1], zone)}"
                    if repeats
                    else ""
                )
                items.append(
                    (first, f"{source.name} {verb} at {local_time(first, zone)}{again}:", text)
                )
        return cursors, sorted(items, key=lambda item: item[0])

    cursors, items = await attempt.engine.store.read(read)
    if not items:
        return Collected(None, cursors)
    whole = attempt.detail.collected = "\n\n".join(f"{head}\n{text}" for _, head, text in items)
    room, shown = room_for(job.spec), whole
    if len(whole) > room:
        # Every item gets an equal share, so that a long report cannot push out the others.
        share = max(
            (room - sum(len(head) + 3 for _, head, _ in items)) // len(items), _SHORTEST_SHARE
        )
        shown = "\n\n".join(f"{head}\n{clip(text, share)}" for _, head, text in items)
    return Collected(Finding("digest", shown, now, cut=shown != whole), cursors)


def _content(run: Run) -> tuple[str, str]:
    verb, text = ("reported", run.message) if run.outcome == "ok" else ("failed", run.error)
    return verb, clip(text or "", _LONGEST_ITEM)
