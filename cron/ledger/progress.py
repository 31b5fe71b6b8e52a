"""A wake that has acted is carried on, never started again as if it had not.

Its conversation is stored before and after each such call. Where that cannot go on, a new one is
told what was done.
"""

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.ledger import approvals
from cron.ledger.findings import change_findings, held_by
from cron.records.conversation import SavedConversation
from cron.records.finding import Part
from cron.records.job import Job
from cron.records.progress import Act, Progress
from cron.records.result import RunResult
from cron.records.run import Run
from cron.store import Tx
from cron.support.text import clip, sha256

MOST_ACTS = 100
_LONGEST_TEXT = 500


def save_progress(
    tx: Tx,
    spec: JobSpec,
    run: Run,
    part: Part | None,
    conversation: SavedConversation,
    now: float,
    *,
    is_done: bool,
) -> bool:
    """The act is the last call that has a result. False if it is no longer wanted."""
    if not (job := tx.jobs.get(run.job_id)):
        return False
    if run.resumes and not approvals.save_progress(tx, run.resumes, conversation) and not is_done:
        return False
    call, (result, _) = conversation.calls[len(conversation.results) - 1], conversation.results[-1]
    act = Act(now, call.name, clip(call.arguments, _LONGEST_TEXT), clip(result, _LONGEST_TEXT))
    earlier = stored.acts if (stored := progress_so_far(tx, job, run)) else ()
    acts = (*(earlier[:-1] if is_done else earlier), act)[-MOST_ACTS:]
    findings = _ids(part) | (stored.findings if stored else frozenset())
    tx.progress.save(run, Progress(acts, conversation, _basis(spec), part, findings))
    if part:  # A diff that was acted on is no longer extended: a later change is its own finding.
        tx.jobs.save(change_findings(tx, job, lambda fs: tuple(replace(f, net=None) for f in fs)))
    return True


def progress_so_far(tx: Tx, job: Job, run: Run) -> Progress | None:
    """After an edit or a drop only the acts remain, and nothing once all its findings are gone."""
    if not (progress := tx.progress.get(run)):
        return None
    held = {finding.id for finding in held_by(tx, job)}
    if progress.part and not progress.findings & held:
        return None
    is_outdated = _ids(progress.part) - held or progress.basis != _basis(job.spec)
    return replace(progress, conversation=None) if is_outdated else progress


def acts_of(tx: Tx, job: Job, run: Run, released: Part | None = None) -> tuple[Act, ...]:
    """`released` has just left the job's findings."""
    progress = tx.progress.get(run) if released else progress_so_far(tx, job, run)
    if progress and released and not progress.findings & _ids(released):
        return ()
    return progress.acts if progress else ()


def settle_progress(tx: Tx, run: Run, result: RunResult, released: Part | None) -> None:
    """A cancelled wake's further calls are not wanted, and a refused one would be refused again."""
    is_over = released or result.refused or result.outcome == "cancelled"
    if not (is_over and (progress := tx.progress.get(run))):
        return
    if left := progress.findings - _ids(released):
        tx.progress.save(run, replace(progress, conversation=None, findings=left))
    else:
        tx.progress.remove(run)


def _ids(part: Part | None) -> frozenset[int]:
    return frozenset(finding.id for finding in (part.shown if part else ()))


def _basis(spec: JobSpec) -> str:
    options = [getattr(spec, name) for name in ("prompt", "skills", *approvals.DECIDE_THE_CALL)]
    return sha256(ascii(options).encode())
