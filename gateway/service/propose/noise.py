"""`cron noise`: numbered proposals that would make a job wake less, each with its backtest."""

from typing import Annotated

from msgspec import Meta, Struct

from cron.backtest.recording import Recording
from cron.backtest.summary import caveats, headline, no_noise, shorter, too_little_history
from cron.backtest.trial import Trial
from cron.definition.define import with_fields
from cron.propose.noise.shortlist import Tried, shortlist
from cron.propose.options import as_flags
from cron.propose.tasks import against_noise
from cron.propose.views import Advice, Suggestion
from cron.records.job import Job
from cron.support.errors import Refusal
from cron.support.notice import Notice
from cron.support.processes.workers import TooSlow, offload
from gateway.service.core import Service
from gateway.service.operation import Id, Json, operation
from gateway.service.propose.tighten import find_tighter
from gateway.service.runs.backtest import find_job, one_at_a_time, save_filters, saved_by, trials_of
from gateway.service.views import zone_shown

FINDER_DEADLINE = 60.0
FEWEST_OBSERVATIONS = 3


class NoiseQuery(Struct):
    """`apply` is true for the recommended suggestion, or a suggestion's number."""

    job_id: Id
    apply: bool | Annotated[int, Meta(ge=0)] = False


@operation("POST", "/api/crons/noise")
async def noise(service: Service, query: NoiseQuery) -> Json:
    """Propose filters that wake less, from the safest to the quietest. `apply` saves one."""
    job = await find_job(service, query.job_id)
    async with one_at_a_time():
        recording = await service.read(lambda tx: Recording.read(tx, job.id))
        count = len(recording.observations)
        advice = (
            await _advice(service, job, recording) if count >= FEWEST_OBSERVATIONS else Advice()
        )
        specs = [with_fields(job.spec, each.fields) for each in advice.suggestions]
        trials = await trials_of(service, job, recording, specs) if specs else []
    tried, best = shortlist(list(zip(advice.suggestions, trials, strict=True)))
    wanted = best if query.apply is True else _numbered(tried, query.apply)
    mask = service.setup.secrets_for(job.spec).mask
    return {
        "job_id": job.id,
        "observations": trials[0].observations if trials else count,
        "lists": advice.lists,
        "suggestions": [
            {"number": number, "recommended": edit is best} | _as_json(service, job, edit, trial)
            for number, (edit, trial) in enumerate(tried, 1)
        ],
        "applied": wanted is not None,
        "note": mask(_note(service, job, count, advice, tried, best)) or None,
        "warnings": await save_filters(service, job, wanted.fields) if wanted else [],
    }


async def _advice(service: Service, job: Job, recording: Recording) -> Advice:
    try:
        advice = await offload(against_noise, job.spec, recording, timeout=FINDER_DEADLINE)
        tighter = await find_tighter(service, job, recording)
        advice.suggestions.extend([tighter.edit] if tighter else [])
        return advice
    except TooSlow as error:
        fix = Notice("Narrow the source with {--monitor-css} or {--monitor-json} first")
        raise Refusal.of("The search for noise was stopped: {}. {}.", error, fix) from None


def _numbered(tried: Tried, number: int) -> Suggestion | None:
    if number > len(tried):
        there = f"They go from 1 to {len(tried)}" if tried else "There are none"
        raise Refusal(f"There is no proposal {number}. {there}.", field="apply")
    return tried[number - 1][0] if number else None


def _note(
    service: Service, job: Job, count: int, advice: Advice, tried: Tried, best: Suggestion | None
) -> str:
    if count < FEWEST_OBSERVATIONS:
        return too_little_history(job, count, FEWEST_OBSERVATIONS)
    if best:
        trial = next(trial for suggestion, trial in tried if suggestion is best)
        return " ".join(caveats(job, trial, zone_shown(job, service.setup)))
    if advice.note or any(trial.after.wakes < trial.before.wakes for _, trial in tried):
        why = advice.note or "Each one that would save a wake might also hide news."
        return f"No filter is recommended. {why}"
    return no_noise(count)


def _as_json(service: Service, job: Job, edit: Suggestion, trial: Trial) -> Json:
    mask, saved_usd = service.setup.secrets_for(job.spec).mask, saved_by(service, job, trial)
    return {
        "name": mask(edit.name),
        "flags": as_flags(edit.fields),
        "fields": edit.fields,
        "why": mask(edit.why),
        "hides": [mask(sample) for sample in edit.hides],
        "wakes_before": trial.wakes_before,
        "wakes_after": trial.wakes_after,
        "characters_before": trial.before.characters,
        "characters_after": trial.after.characters,
        "saved_usd": saved_usd,
        "summary": headline(job, None, trial, saved_usd) + shorter(trial),
    }
