"""--if: a cheap judge reads the findings before the wake does, and hides what is off the topic."""

from itertools import islice

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.settings import RELAY
from cron.gates.screen import batches, pieces_of, read_answers, what_is_left, with_ids
from cron.ports import Ledger
from cron.records.call import Role
from cron.records.conversation import AgentError, OverBudget, Prompt
from cron.records.finding import Finding, Part
from cron.records.judgement import KEPT_JUDGEMENTS, Judgement, Piece, Screening
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult
from cron.records.run import Detail, Step, Trace
from cron.render.screen import judge_prompt, verdict_lines
from cron.steps import model
from cron.steps.context import Context
from cron.support.cancel import Paused, Stopped
from cron.support.memory.bodies import SMALL
from cron.support.notice import Notice
from cron.support.text import clip, one_line
from cron.support.units import counted

NO_JUDGE = Notice(
    "{--if} needs a model to judge it. Set one up with `wakegate init --provider openai --model "
    "NAME`, or give {--screen-provider}."
)
_LONGEST_STORED = 2000
_TITLES_SHOWN, _LATELY = 30, 7 * 86400


class _Asked(Struct, frozen=True):
    """The verdicts that this run bought, and why it did not buy the rest."""

    judgements: dict[str, Judgement] = {}
    problem: str | None = None


async def screen(context: Context, ledger: Ledger, part: Part) -> Part | RunResult:
    """The part to wake for or, if nothing is to wake, how the run ends. Raises Stopped."""
    spec = ledger.job.spec
    # A wake that goes on after an approval has had its part screened, and must keep it.
    if not spec.screen_if or ledger.paused_wake:
        return part
    if sum(finding.size for finding in (*part.shown, *part.rest, *part.unread)) <= SMALL:
        return await _screen(context, ledger, part)
    judge = context.setup.agent.identify(context.setup.judge_for(spec))
    turn = context.places.large_screening(judge.provider)
    with context.cancel.scope() as waiting:
        await turn.acquire()
    if waiting.cancelled_caught:
        raise Stopped
    try:
        return await _screen(context, ledger, part)
    finally:
        turn.release()


async def _screen(context: Context, ledger: Ledger, part: Part) -> Part | RunResult:
    spec = ledger.job.spec
    if not (findings := await ledger.unscreened()):
        return part
    pieces = await anyio.to_thread.run_sync(
        lambda: {f.id: [] if ledger.run.force else pieces_of(f, spec) for f in findings}
    )
    distinct = {piece.key: piece for each in pieces.values() for piece in each}
    judged = list(islice(distinct, KEPT_JUDGEMENTS))
    known = await ledger.judgements(judged)
    calls = batches((distinct[key] for key in judged if key not in known), spec)
    # A judge must see a change's pictures, so each such finding is a call of its own.
    pictured = {piece.key: f for f in findings if f.pictures for piece in pieces[f.id]}
    if pictured:
        calls = [[piece] for call in calls for piece in call][: spec.max_parts]
    try:
        asked = _Asked() if context.is_dry else await _ask(context, ledger, calls, pictured)
    except (OverBudget, Paused) as obstacle:
        return model.without_reply(context, spec, obstacle)
    verdicts = known | asked.judgements
    left = await anyio.to_thread.run_sync(
        lambda: {f.id: what_is_left(f, pieces[f.id], verdicts, spec) for f in findings}
    )
    trace = await _account(context, ledger, len(distinct), verdicts, calls, asked.problem)
    now, run_id = context.clock.now(), ledger.run.id
    reused = tuple(replace(j, at=now, run_id=run_id, times=j.times + 1) for j in known.values())
    rest = await ledger.record_screening(Screening(spec.screen_if or "", left, reused, trace))
    return rest or RunResult("silent", Reason.SCREENED_OUT)


async def _ask(
    context: Context, ledger: Ledger, calls: list[list[Piece]], pictured: dict[str, Finding]
) -> _Asked:
    """Each reply is stored before the next call. Raises OverBudget, Paused or Stopped."""
    judge, bought = context.setup.judge_for(ledger.job.spec), dict[str, Judgement]()
    if calls and context.setup.agent.identify(judge).provider == RELAY:
        return _Asked(problem=NO_JUDGE)
    for pieces in map(with_ids, calls):
        its = tuple(pictured[piece.key] for piece in pieces.values() if piece.key in pictured)
        prompt = await _prompt(context, ledger, pieces)
        prompt = replace(prompt, pictures=await ledger.pictures(its))
        try:
            reply = await model.ask(context, ledger, judge, Role.SCREEN, prompt)
        except (AgentError, TimeoutError) as error:
            return _Asked(bought, str(error) or f"It took longer than {judge.timeout}.")
        if its and not reply.saw_pictures:
            return _Asked(bought, "It could not be shown the pictures. Name one that can see.")
        if (answers := read_answers(reply.text, pieces)) is None:
            fault = "was cut off" if reply.cut_off else "was not one verdict for each piece"
            return _Asked(
                bought, f"Its reply {fault}: {one_line(context.secrets.mask(reply.text))}"
            )
        new = [
            _judgement(context, ledger, pieces[each.id], each.reason, passed=each.passes)
            for each in answers
        ]
        await ledger.record_judgements(new)
        bought |= {judgement.key: judgement for judgement in new}
    return _Asked(bought)


async def _prompt(context: Context, ledger: Ledger, pieces: dict[str, Piece]) -> Prompt:
    job, mask = ledger.job, context.secrets.mask
    zone = job.zone(context.setup.zone)
    now, passed = context.clock.now(), await ledger.lately_passed(_TITLES_SHOWN)
    titles = [each.title for each in passed if each.title and each.at > now - _LATELY]
    return judge_prompt(mask(job.spec.screen_if or ""), pieces, titles, now, zone)


def _judgement(
    context: Context, ledger: Ledger, piece: Piece, reason: str, *, passed: bool
) -> Judgement:
    mask = context.secrets.mask
    reason = one_line(mask(reason), 300) or "no reason was given"
    text = clip(mask(piece.text), _LONGEST_STORED)
    title = one_line(mask(piece.title), 120)
    return Judgement(
        piece.key, passed, reason, text, context.clock.now(), ledger.run.id, title=title
    )


async def _account(
    context: Context,
    ledger: Ledger,
    total: int,
    verdicts: dict[str, Judgement],
    calls: list[list[Piece]],
    problem: str | None,
) -> Trace:
    """What the run's record says of the screening."""
    if not total:
        forced = Step("screen", Verdict.FORCED, "--force passes everything")
        return Trace((forced,) if ledger.run.force else ())
    hidden, unjudged = sum(not each.passed for each in verdicts.values()), total - len(verdicts)
    said = f"{total - hidden} of {counted(total, 'piece')} passed --if"
    said += f", {unjudged} of them with no verdict" if unjudged else ""
    detail, warnings = Detail(screened=verdict_lines(verdicts.values()) or None), []
    if problem:
        warnings.append(f"The judge failed, so what it had not judged has passed. {problem}")
    elif too_much := unjudged - (sum(map(len, calls)) if context.is_dry else 0):
        warnings.append(
            f"{counted(too_much, 'piece')} passed unjudged, being more than the judge may read. "
            "Raise --max-input or --max-parts."
        )
    if context.is_dry and calls:
        who = context.setup.agent.identify(context.setup.judge_for(ledger.job.spec))
        said += (
            f"; a real run would ask {who.model or who.provider}, in {counted(len(calls), 'call')}"
        )
        prompt = await _prompt(context, ledger, with_ids(calls[0]))
        detail = replace(detail, screen_prompt=prompt.text)
    verdict = Verdict.ERROR if problem else Verdict.CLOSED if hidden == total else Verdict.OPEN
    return Trace((Step("screen", verdict, said),), tuple(warnings), detail)
