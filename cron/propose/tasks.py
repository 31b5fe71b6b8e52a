"""What the gateway hands to a worker. Each loads its work there, so the gateway loads no parser."""

from zoneinfo import ZoneInfo

from cron.backtest.recording import Recording
from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.propose.labels import Label
from cron.propose.views import Advice, Preview, Proposal, Tighter
from cron.records.job import Job


def for_new_job(spec: JobSpec, look: list[Document], wish: str, point: str | None) -> Proposal:
    from cron.propose.proposer import propose

    return propose(spec, [look], wish, point=point)


def for_job(spec: JobSpec, recording: Recording, look: list[Document], wish: str) -> Proposal:
    """`look` is the newest, which the recording may end with."""
    from cron.propose.proposer import propose, recent_looks

    looks = recent_looks(recording)
    return propose(spec, looks if looks[-1:] == [look] else [*looks, look], wish, is_new=False)


def preview(spec: JobSpec, look: list[Document]) -> Preview:
    from cron.propose.preview import preview

    return preview(spec, look)


def against_noise(spec: JobSpec, recording: Recording) -> Advice:
    from cron.propose.noise.advice import advise
    from cron.propose.proposer import recent_looks

    return advise(spec, recent_looks(recording))


def from_labels(
    job: Job, zone: ZoneInfo, recording: Recording, labels: list[Label]
) -> Tighter | None:
    from cron.propose.tighten import tighter

    return tighter(job, zone, recording, labels)
