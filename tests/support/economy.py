"""Judges what `cron noise` proposes in a moment, by replaying bodies through the real gates."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

from cron.backtest.recording import Recording
from cron.backtest.replay import replay_monitors
from cron.backtest.trial import backtest
from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.propose.noise.shortlist import shortlist
from cron.propose.tasks import against_noise
from cron.records.job import Job
from cron.records.memory import Observation, Snapshot
from cron.schedule import Manual
from cron.support.memory.archive import Archive, key_of
from cron.support.memory.compression import compress
from cron.support.text import sha256

PLAIN, UTC = JobSpec(monitor_script="source"), ZoneInfo("UTC")


class Score(NamedTuple):
    real: int
    missed: int
    extra: int


def recording_of(bodies, content_type):
    return Recording(
        [Observation(at, Snapshot(sha256(body), content_type)) for at, body in enumerate(bodies)],
        Archive({key_of(sha256(body)): {"": compress(body)} for body in bodies}),
    )


def suggested(bodies, content_type=None, spec=PLAIN):
    """The suggestions that are shown, and the recommended one."""
    recording = recording_of(bodies, content_type)
    found = against_noise(spec, recording).suggestions
    specs = [with_fields(spec, each.fields) for each in found]
    trials = backtest(Job("id", spec, Manual(), 0), UTC, recording, specs)
    kept, best = shortlist(list(zip(found, trials, strict=True)))
    return [each for each, _ in kept], best


def wakes(bodies, content_type, spec):
    """For each body after the first, whether this job would wake."""
    [replay] = replay_monitors(
        [Job("id", spec, Manual(), 0)], UTC, recording_of(bodies, content_type)
    )
    assert not replay.errors, replay.first_error
    heard = {change.tick for change in replay.heard}
    return [tick in heard for tick in range(1, len(bodies))]


def score(ticks, learn_from=20):
    """Learn from the first ticks alone, and replay them all under the recommendation."""
    bodies, content_type = [tick.body for tick in ticks], ticks[0].content_type
    _, best = suggested(bodies[:learn_from], content_type)
    woke = wakes(bodies, content_type, with_fields(PLAIN, best.fields if best else {}))
    pairs = list(zip((tick.real_change for tick in ticks[1:]), woke, strict=True))
    return Score(
        real=sum(real for real, _ in pairs),
        missed=pairs.count((True, False)),
        extra=pairs.count((False, True)),
    )
