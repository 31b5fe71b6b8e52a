"""What pings, and the gateway's own downtime, do to a heartbeat."""

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.records.heartbeat import Heartbeat, Trouble, cadence_of, grace_of
from cron.schedule import Cron

# A laptop that sleeps every night would otherwise never find a daily ping late.
MAX_RESTARTS = 3


def after_success(beat: Heartbeat, now: float) -> Heartbeat:
    clear_at = now if beat.trouble else beat.clear_at
    return Heartbeat(
        now, pinged_at=now, trouble_at=beat.trouble_at, clear_at=clear_at, zone=beat.zone
    )


def in_trouble(beat: Heartbeat, trouble: Trouble, now: float) -> Heartbeat:
    """An all-clear that has not gone yet would now be untrue."""
    began = beat.trouble_at or now
    return replace(beat, trouble=trouble, trouble_at=began, started_at=None, clear_at=None)


def restarted(beat: Heartbeat, now: float) -> Heartbeat:
    return replace(beat, since=now, started_at=None)


def in_zone(beat: Heartbeat, spec: JobSpec, zone: str, now: float) -> Heartbeat:
    """A schedule's times that have already passed in a new zone are not waited for."""
    moved = replace(beat, zone=zone)
    is_same = moved.expected_at(spec) == beat.expected_at(spec)
    return moved if is_same else restarted(moved, now)


def after_downtime(beat: Heartbeat, spec: JobSpec, began: float, ended: float) -> Heartbeat:
    """If a ping may have gone unheard, the wait starts again. Else it only skips the downtime."""
    lost, grace = ended - max(began, beat.since), grace_of(spec)
    if lost <= 0 or beat.trouble:
        return beat
    if isinstance(cadence_of(spec), Cron):
        return _on_schedule_after_downtime(beat, spec, ended - lost, ended)
    beat = replace(beat, downtime=beat.downtime + lost)
    was_expected = beat.started_at or ended >= beat.expected_at(spec) - grace
    if (was_expected or lost > grace) and beat.restarts < MAX_RESTARTS:
        return replace(restarted(beat, ended), restarts=beat.restarts + 1)
    started_at = beat.started_at and beat.started_at + lost
    return replace(beat, since=beat.since + lost, started_at=started_at)


def _on_schedule_after_downtime(
    beat: Heartbeat, spec: JobSpec, began: float, ended: float
) -> Heartbeat:
    """Its times do not move. One is excused only if the gateway was down while it was awaited."""
    was_awaited = beat.started_at or ended >= beat.expected_at(spec)
    if not was_awaited or began >= (beat.late_at(spec) or 0):
        return beat
    beat = replace(beat, downtime=beat.downtime + ended - began)
    if beat.restarts < MAX_RESTARTS:
        return replace(restarted(beat, ended), restarts=beat.restarts + 1)
    return beat
