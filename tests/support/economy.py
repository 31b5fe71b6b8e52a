"""Judges the noise finder's proposals in a moment, by replaying bodies through the real gates."""

import zlib
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from cron.backtest.recording import Recording
from cron.backtest.replay import replay_monitors
from cron.propose.noise import find_noise
from cron.records.job import Job
from cron.records.memory import Snapshot
from cron.schedule import Manual
from cron.store.tables.snapshots import Observation
from cron.support.text import sha256
from tests.support.formats import reading


class Score(NamedTuple):
    real: int
    missed: int
    extra: int


def wakes(bodies, content_type, filters, only=None):
    """For each body after the first, whether a monitor with these filters would wake."""
    job = Job("id", replace(filters, monitor_script="source", monitor_only=only), Manual(), 0)
    recording = Recording(
        [Observation(at, Snapshot(sha256(body), content_type)) for at, body in enumerate(bodies)],
        {sha256(body): zlib.compress(body) for body in bodies},
    )
    [replay] = replay_monitors([job], ZoneInfo("UTC"), recording)
    assert not replay.errors, replay.first_error
    heard = {change.tick for change in replay.heard}
    return [tick in heard for tick in range(1, len(bodies))]


def score(ticks, learn_from=20):
    """Learn from the first ticks alone, and replay them all under the first proposal."""
    bodies, content_type = [tick.body for tick in ticks], ticks[0].content_type
    proposals = find_noise(bodies[:learn_from], content_type, reading())
    filters, only = (proposals[0].filters, proposals[0].only) if proposals else (reading(), None)
    woke = wakes(bodies, content_type, filters, only)
    pairs = list(zip((tick.real_change for tick in ticks[1:]), woke, strict=True))
    return Score(
        real=sum(real for real, _ in pairs),
        missed=pairs.count((True, False)),
        extra=pairs.count((False, True)),
    )
