"""What the gateway hands to a worker. Each loads its work there, so the gateway loads no parser."""

from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.propose.views import Advice, Preview, Proposal, Tighter

if TYPE_CHECKING:  # They bring the store with them, which a new job's worker has no use for.
    from cron.backtest.recording import Recording
    from cron.propose.labels import Label
    from cron.records.job import Job


def for_new_job(
    spec: JobSpec, look: list[Document], wish: str, point: str | None, with_preview: bool
) -> tuple[Proposal, Preview | None]:
    """With the best reading's preview, as a large page ends its worker and the next starts cold."""
    from cron.propose.options import read_as
    from cron.propose.proposer import propose

    found = propose(spec, [look], wish, point=point)
    best = found.readings[found.best]
    return found, preview(read_as(spec, best.fields | best.usual), look) if with_preview else None


def for_job(spec: JobSpec, recording: "Recording", look: list[Document], wish: str) -> Proposal:
    """`look` is the newest, which the recording may end with."""
    from cron.propose.proposer import propose

    looks = recording.recent().looks()
    return propose(spec, looks if looks[-1:] == [look] else [*looks, look], wish, is_new=False)


def preview(spec: JobSpec, look: list[Document]) -> Preview:
    from cron.propose.preview import preview

    return preview(spec, look)


def against_noise(spec: JobSpec, recording: "Recording") -> Advice:
    from cron.propose.noise.advice import advise

    return advise(spec, recording.recent().looks())


def from_labels(
    job: "Job", zone: ZoneInfo, recording: "Recording", labels: "list[Label]"
) -> Tighter | None:
    from cron.propose.tighten import tighter

    return tighter(job, zone, recording, labels)
