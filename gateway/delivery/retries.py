"""When a channel's mail is tried again, passed by later mail, or given up.

A channel sends its oldest entry, the head, first. A head that keeps failing may mean that the
channel is down, or that the receiver dislikes this one message. So right after such a failure, one
later entry is sent as a probe. If that arrives, the head steps aside and is retried on its own.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from cron.ledger.mail import note_delivery
from cron.store import Tx
from cron.store.tables.outbox import Entry
from cron.support.units import DAY, MINUTE
from gateway.delivery.channel import DeliveryError

GIVE_UP_AFTER = 3 * DAY
TRIES_BEFORE_PROBING = 3
_PROBE_SPACING = 30.0
_LONGEST_SEND = 90.0
_WAIT_WORTH_TELLING = 30 * MINUTE
_EXPIRED_AT_ONCE = 200


def next_up(tx: Tx, channel: str, now: float) -> tuple[Entry, float] | None:
    """The entry to try next, and the seconds until then."""
    head, turns = tx.outbox.head(channel), []
    if head:
        wait = _wait_for(head, now)
        if wait > 0 and may_be_passed(head) and tx.outbox.first_untried(head):
            wait = min(wait, head.tried_at + _PROBE_SPACING - now)
        turns.append((head, max(wait, 0)))
    if not (head and head.is_throttled) and (aside := tx.outbox.next_aside(channel, head)):
        turns.append((aside, max(_wait_for(aside, now), 0)))
    return min(turns, key=lambda turn: turn[1], default=None)


def _wait_for(entry: Entry, now: float) -> float:
    # A try that lies in the future means that the clock was set back.
    return 0 if now < entry.tried_at - 1 else entry.next_at - now


def may_be_passed(entry: Entry) -> bool:
    is_stuck = entry.state == "pending" and entry.attempts >= TRIES_BEFORE_PROBING
    return is_stuck and not (entry.is_aside or entry.is_throttled)


def is_long_throttled(entry: Entry) -> bool:
    is_throttled = entry.state == "pending" and entry.is_throttled
    return is_throttled and entry.next_at - entry.tried_at >= _WAIT_WORTH_TELLING


def after_attempt(
    entry: Entry,
    failure: DeliveryError | None,
    delays: Sequence[float],
    now: float,
    *,
    is_extra: bool,
) -> Entry:
    """An extra try, which is a probe or the try just before one, leaves the schedule as it is."""
    # Any longer than planned, and no gateway was running.
    planned = max(entry.next_at - entry.tried_at, 0) + _LONGEST_SEND
    waited = min(max(now - entry.tried_at, 0), planned) if entry.attempts else 0
    entry = replace(
        entry,
        attempts=entry.attempts + 1,
        extra_attempts=entry.extra_attempts + is_extra,
        tried_at=now,
        trying_for=entry.trying_for + waited,
    )
    if failure is None:
        return replace(entry, state="sent", error=None)
    if failure.permanent:
        return replace(entry, state="failed", error=str(failure))
    if entry.trying_for >= GIVE_UP_AFTER:
        return replace(entry, state="failed", error=f"Gave up after three days. {failure}")
    next_at = entry.next_at
    if not is_extra:
        next_at = now + delays[min(entry.attempts - entry.extra_attempts, len(delays)) - 1]
    if failure.retry_after is not None:
        next_at = max(next_at, now + failure.retry_after)
    is_throttled = failure.retry_after is not None
    return replace(entry, next_at=next_at, error=str(failure), is_throttled=is_throttled)


def after_probe(head: Entry, probe: Entry, first_delay: float) -> Entry:
    if probe.state == "sent":
        # The channel may have come back between the two sends, so the head is soon tried again.
        return replace(head, is_aside=True, next_at=probe.tried_at + first_delay)
    if probe.is_throttled:
        return replace(head, is_throttled=True, next_at=max(head.next_at, probe.next_at))
    return head


def expire_behind(tx: Tx, head: Entry) -> None:
    """After a head is given up, counts its time against the mail that waited behind it.

    Three days for each in turn, on a channel that is gone, could fall behind for ever.
    """
    for entry in tx.outbox.behind(head, _EXPIRED_AT_ONCE):
        later = (entry.retried_at or entry.queued_at) - (head.retried_at or head.queued_at)
        waited = head.trying_for - max(later, 0)
        entry = replace(entry, trying_for=max(entry.trying_for, waited))
        if entry.trying_for < GIVE_UP_AFTER:
            tx.outbox.save(entry)
            return
        tx.outbox.save(replace(entry, state="failed", error=head.error))
        note_delivery(tx, entry.job_id)
