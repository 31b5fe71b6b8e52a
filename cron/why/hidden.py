"""What a job hid lately or cannot tell, so that a watch that sees too little is seen to."""

from cron.monitor.rules import Rules
from cron.monitor.wording import counts_in_words
from cron.records.job import Job
from cron.render.doubts import in_words
from cron.store import Tx
from cron.support.units import DAY, counted, roughly

DAYS = 7
_KINDS_NAMED = 12


def uncertainties(job: Job, now: float) -> list[str]:
    """What the monitor cannot tell, and the spans of time that it has not yet watched in full."""
    state, found = job.memory.monitor, []
    found += [f"It may be missing news. {in_words(doubt, job.spec)}" for doubt in state.doubts]
    for name, seconds in (Rules(job.spec).windows if state.items else {}).items():
        kept = now - state.items.kept_since.get(name, now) if state.items else 0
        if kept < seconds:
            found.append(
                f"--when looks back {roughly(seconds)} at '{name}', whose values have been kept "
                f"for only {roughly(kept)}."
            )
    return found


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
