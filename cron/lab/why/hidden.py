"""What a job's options hid lately, so that a filter that hides too much can be seen."""

from cron.gates.items.wording import counts_in_words
from cron.records.job import Job
from cron.store import Tx
from cron.support.units import DAY, counted

DAYS = 7
_KINDS_NAMED = 12


def hidden_lately(tx: Tx, job: Job, now: float) -> list[str]:
    """One paragraph, or none. Hidden arrivals come first, as they are the likeliest loss."""
    counts = tx.item_history.counts(job.id, now - DAYS * DAY)
    hidden = sorted((c for c in counts if c.hidden), key=lambda each: each.kind == "changed")
    if not hidden:
        return []
    lines = list(counts_in_words(hidden[:_KINDS_NAMED]))
    if more := hidden[_KINDS_NAMED:]:
        lines.append(f"{counted(sum(each.count for each in more), 'change')} of other kinds")
    passed = sum(each.count for each in counts if not each.hidden)
    lead = f"In the last {DAYS} days {counted(passed, 'change')} passed, and these were hidden:"
    return ["\n".join([lead, *lines])]
