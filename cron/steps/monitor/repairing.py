"""A monitor whose options stop fitting: keep its looks, search for a repair, and apply it."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.monitor.comparison import documents_of
from cron.monitor.edits import edited
from cron.monitor.rules import Rules
from cron.monitor.step import Step
from cron.ports import Ledger
from cron.records.call import Role
from cron.records.conversation import AgentError, OverBudget
from cron.records.look import Past, Sighting
from cron.records.memory import Break, Snapshot
from cron.records.repair import Repair, Selectors
from cron.render import repairs as texts
from cron.repair.candidate import Candidate, Found, Question
from cron.repair.signs import can_be_repaired, has_lost_sight
from cron.steps import model
from cron.steps.context import Context
from cron.steps.monitor.filtering import in_worker
from cron.support.cancel import Paused
from cron.support.errors import SourceError
from cron.support.memory import bodies

# Takes the step under some options, after the looks that a break has kept. Raises SourceError.
Take = Callable[[JobSpec, Break | None], Awaitable[Step]]


async def step_or_repair(
    context: Context, ledger: Ledger, rules: Rules, sighting: Sighting, take: Take
) -> Step:
    """Raises SourceError or Stopped."""
    spec, state, now = rules.spec, ledger.job.memory.monitor, context.clock.now()
    if not state.seen or rules.is_log:
        return await take(spec, None)
    broken, changed = state.broken, edited(state, rules)
    may_be_mended = broken and (changed or not broken.selectors)
    done: Step | SourceError
    try:
        done = await take(spec, broken if may_be_mended else None)
    except SourceError as error:
        if not rules.reader.parses:
            raise
        done = error
    is_lost = isinstance(done, SourceError) or has_lost_sight(done.verdict.state)
    # An edit ends a break, unless it has mended nothing.
    goes_on = is_lost and broken and broken.selectors
    is_edited = (changed or may_be_mended) and not goes_on
    if isinstance(done, Step) and (is_edited or not (is_lost or done.comparison.is_suspect)):
        return _with_break(done, None)
    broken = broken or Break(state.seen, None if "keys" in changed else Selectors.of(spec))
    broken = await _searched(context, ledger, broken, sighting, is_lost=is_lost)
    if (offer := broken.offer) and spec.repair == "auto" and not offer.flaw:
        try:
            return _repaired(context, await take(offer.new.given_to(spec), broken), offer)
        except SourceError as error:
            offer = replace(offer, flaw=f"the job would fail with it ({error})")
            broken = replace(broken, offer=offer)
    is_asking = offer and spec.repair == "ask" and (broken.looks or not offer.flaw)
    if is_asking and isinstance(done, Step):  # What it would tell is the redesign, and no news.
        done = SourceError("The source has changed its layout.")
    if isinstance(done, SourceError):
        if not context.is_dry:
            await ledger.keep_look(replace(broken, since=broken.since or now), sighting)
        raise SourceError(f"{done}\n{texts.offer(ledger.job, offer)}" if offer else str(done))
    return _with_break(done, _after_look(rules, broken, done, now) if is_lost else None)


def _after_look(rules: Rules, broken: Break, done: Step, now: float) -> Break:
    """For a look that was read, but not in full."""
    if any(doubt.about in rules.tested for doubt in done.verdict.state.doubts):
        broken = replace(broken, untested_since=broken.untested_since or now)
    if done.verdict.state.has_emptied or done.comparison.is_empty:
        return replace(broken, since=broken.since or now)
    return replace(broken, since=None, looks=0)


def _with_break(done: Step, broken: Break | None) -> Step:
    verdict = replace(done.verdict, state=replace(done.verdict.state, broken=broken))
    return replace(done, verdict=verdict)


def _repaired(context: Context, done: Step, repair: Repair) -> Step:
    if context.is_dry:
        said = f"A real run would mend the job: {texts.changes(repair, '; ')}"
        warnings = (said, *done.comparison.warnings)
        done = replace(done, comparison=replace(done.comparison, warnings=warnings))
    return _with_break(replace(done, verdict=replace(done.verdict, repair=repair)), None)


async def _searched(
    context: Context, ledger: Ledger, broken: Break, sighting: Sighting, *, is_lost: bool
) -> Break:
    """The break with the best repair for this look. Each body is searched once."""
    job, snapshot, last = ledger.job, sighting.snapshot, ledger.job.memory.monitor.repair
    spec, selectors = job.spec, Selectors.of(job.spec)
    if not can_be_repaired(spec):
        return replace(broken, offer=None, searched="")
    if broken.selectors != selectors:
        is_taken_back = last and last.old == selectors
        flaw = "it was undone, or a job file has overwritten it"
        return replace(broken, offer=replace(last, flaw=flaw) if last and is_taken_back else None)
    if broken.searched == snapshot.digest:
        return broken
    past = await ledger.past(with_bodies=True)
    new = {snapshot.digest: sighting.deflated} if sighting.deflated else {}
    given = (spec, broken.good, snapshot, Past({**past.bodies, **new}))
    earlier = [Candidate(broken.offer.new, by_model=broken.offer.by_model)] if broken.offer else []
    try:
        found = await in_worker(job, search_looks, *given, earlier)
        if found.question and is_lost and _may_ask(context, spec, broken):
            answer = await _ask(context, ledger, found.question)
            broken = replace(broken, has_asked_model=True)
            await bodies.reserve(max(snapshot.size, broken.good.size))
            found = (
                await in_worker(job, search_looks, *given, [*earlier, answer]) if answer else found
            )
            # A paid answer outlasts whatever fails later in this run.
            await ledger.keep_look(replace(broken, offer=found.repair), None)
    except (OverBudget, Paused):
        return replace(broken, offer=found.repair)
    except SourceError:  # It took too long.
        found = Found()
    # An offer outlasts an error page, but is not applied on the strength of an earlier look.
    stale = broken.offer and replace(broken.offer, flaw=broken.offer.flaw or "that was earlier")
    return replace(broken, offer=found.repair or stale, searched=snapshot.digest)


def _may_ask(context: Context, spec: JobSpec, broken: Break) -> bool:
    return context.setup.calls_model(spec) and not (broken.has_asked_model or context.is_dry)


async def _ask(context: Context, ledger: Ledger, question: Question) -> Candidate | None:
    """Raises OverBudget, Paused or Stopped."""
    toolless = replace(ledger.job.spec, tools=(), skills=(), max_turns=1)
    try:
        reply = await model.ask(context, ledger, toolless, Role.REPAIR, question.prompt)
    except (AgentError, TimeoutError):
        return None
    return question.candidate((await model.read(context, reply, "never"))[0])


def search_looks(
    spec: JobSpec, good: Snapshot, snapshot: Snapshot, past: Past, given: Sequence[Candidate]
) -> Found:
    from cron.repair.search import search  # It loads the HTML parser, so only a worker imports it.

    return search(spec, documents_of(good, past), documents_of(snapshot, past), given)
