"""Which jobs a request is about: those that it names, or those with a tag."""

from msgspec import Struct

from cron.definition.declare import Texts
from cron.definition.tags import tidy_tags
from cron.records.job import Job
from cron.store import Tx
from cron.support.errors import Conflict, NotFound, Refusal, did_you_mean
from cron.support.text import one_line
from cron.support.units import counted
from gateway.service.operation import Id


class Selection(Struct, kw_only=True):
    job_id: Id | None = None
    job_ids: tuple[Id, ...] = ()
    tag: Texts = ()

    def jobs(self, tx: Tx) -> list[Job]:
        """At least one. Raises Refusal."""
        named = [*filter(None, [self.job_id]), *self.job_ids]
        if named and self.tag:
            raise Refusal("Name jobs or give a tag, but not both.", field="tag")
        if self.tag:
            return tagged(tx, self.tag)
        if not named:
            raise Refusal("job_id is required.", field="job_id")
        return list({job.id: job for job in map(tx.jobs.find, named)}.values())


class Confirmed(Selection):
    """A `tag` needs `count`, the number of its jobs, which `dry_run` gives."""

    dry_run: bool = False
    count: int | None = None

    def check_count(self, jobs: list[Job], verb: str) -> None:
        if self.tag and not self.dry_run and self.count != len(jobs):
            raise Conflict(
                f"This would {verb} {counted(len(jobs), 'job')}, so nothing was changed. "
                f"If that is meant, ask again with a count of {len(jobs)}.",
                field="count",
            )


def tagged(tx: Tx, given: tuple[str, ...]) -> list[Job]:
    """The jobs with any of these tags. A tag that no job has is refused, as a slip of the hand."""
    tags = tidy_tags(given)
    jobs = tx.jobs.tagged(tags)
    found = {tag for job in jobs for tag in job.spec.tags}
    for tag in tags or [""]:
        if tag not in found:
            hint = did_you_mean(tag, tx.jobs.count_by_tag()) or " `wakegate cron list` shows tags."
            raise NotFound(f"No job has the tag '{one_line(tag, 80)}'.{hint}", field="tag")
    return jobs
