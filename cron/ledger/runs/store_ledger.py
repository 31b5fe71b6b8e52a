"""The `Ledger` that a real run gets: each of its writes is one transaction of the store."""

from collections.abc import Awaitable, Callable, Mapping

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.settings import RELAY
from cron.gates import backlog
from cron.ledger import approvals, repairs
from cron.ledger.findings import read_part, without_spare_texts
from cron.ledger.history import tally, write_output
from cron.ledger.jobs import looks_differ
from cron.ledger.progress import progress_so_far, save_progress
from cron.ledger.runs import reads, screening
from cron.ledger.runs.finish import ended, finish, releases, with_unread
from cron.ledger.runs.meter import RunMeter
from cron.ledger.runs.open_run import OpenRun
from cron.ledger.runs.verdict import record_verdict
from cron.ports import Meter, Notepad
from cron.records.approval import PausedWake, Thread
from cron.records.call import Role
from cron.records.conversation import Prompt, SavedConversation
from cron.records.finding import Findings, Part, pictures_in
from cron.records.item import ItemQuery
from cron.records.job import Job
from cron.records.judgement import Judgement, Screening
from cron.records.look import Look, Past, Report, Sighting
from cron.records.memory import Break, Snapshot
from cron.records.picture import Pictures, without_bytes
from cron.records.progress import Act
from cron.records.reasons import Reason, Verdict
from cron.records.result import CANCELLED, RunResult
from cron.records.run import Run, Step, Trace
from cron.store import Event, Tx
from cron.support.cancel import Stopped
from cron.support.memory import bodies
from cron.support.text import clip
from cron.support.units import KIB

# A file this small is written on the store's thread, straight after the commit, saving a trip.
_SMALL_FILE = 64 * KIB
# What a run keeps in memory of each of these texts while it waits for a model.
_KEPT_IN_A_WAKE = 32 * KIB
_SOURCES_TEXTS = ("monitor_output", "monitor_diff", "script_output", "collected")


class StoreLedger(OpenRun):
    paused_wake: SavedConversation | None = None
    acts: tuple[Act, ...] = ()
    _part: Part | None = None
    _ready: Findings = ()
    _file_problem: str | None = None
    _take_back: Callable[[], Awaitable[dict[str, str]]] | None = None

    @property
    def notepad(self) -> Notepad:
        return reads.JobNotepad(self.engine.store, self.job.id, self.secrets.mask)

    async def past(self, *, with_bodies: bool) -> Past:
        return await self.engine.store.read(lambda tx: reads.past(tx, self.job, with_bodies))

    async def item_digests(self) -> list[int]:
        return await self.engine.store.read(lambda tx: tx.items.digests(self.job.id))

    async def item_rows(self, query: ItemQuery | None) -> list[bytes]:
        return await self.engine.store.read(lambda tx: reads.item_rows(tx, self.job, query))

    async def kept_looks(
        self, since: float
    ) -> tuple[list[tuple[float, Snapshot]], Mapping[str, bytes]]:
        return await self.engine.store.read(lambda tx: repairs.kept_looks(tx, self.job, since))

    async def keep_look(self, broken: Break, sighting: Sighting | None) -> None:
        def keep(tx: Tx) -> None:
            job = tx.jobs.get(self.job.id)
            if job and job.live_run == self.run.id and not looks_differ(self.job.spec, job.spec):
                repairs.keep_look(tx, job, broken, sighting, self.engine.clock.now())

        await self.commit(keep)

    async def new_reports(self) -> tuple[list[Report], dict[str, int]]:
        return await self.engine.store.read(lambda tx: reads.new_reports(tx, self.job))

    async def last_reports(self) -> list[Report]:
        return await self.engine.store.read(lambda tx: reads.last_reports(tx, self.job))

    async def quoted_jobs(self) -> list[Job]:
        return await self.engine.store.read(lambda tx: tx.jobs.quoted_by(self.job))

    def meter(self, role: Role, prompt: Prompt) -> Meter:
        field = "screen_prompt" if role is Role.SCREEN else "prompt"
        shown = self.setup.secrets_in(self.job.spec).mask(prompt.text)
        self.detail = replace(self.detail, **{field: shown})
        return RunMeter(self, role)

    async def record_look(self, look: Look) -> Part | None:
        self.add(look.trace)
        self.job, self.run, findings = await self.commit(lambda tx: self._record_look(tx, look))
        if self.run.outcome:
            await self._see_file_written()
            return None
        if (calls_model := self.setup.calls_model(self.job.spec)) or self.job.spec.screen_if:
            await self._set_texts_aside()
        approval_id = asked.id if (asked := self.job.memory.approval) else None
        # Only a model's wake leaves anything to carry on.
        paused = await self._resume(approval_id) if asked or calls_model else None
        if not (paused and (part := paused.part)):
            return await self._read_part(findings)
        self.paused_wake, self._part = paused.conversation, part
        self.run = replace(self.run, part=part.number, parts=part.total)
        return part

    async def thread(self) -> Thread:
        found = await self.engine.store.read(lambda tx: reads.thread(tx, self.run))
        if not found:
            raise Stopped
        thread, approval_id = found
        paused = await self._resume(approval_id)
        return replace(thread, conversation=paused.conversation) if paused else thread

    async def save_progress(self, conversation: SavedConversation, *, is_done: bool) -> None:
        def save(tx: Tx) -> bool:
            tx.runs.checkpoint(self.run, self.detail)
            spec, now = self.job.spec, self.engine.clock.now()
            return save_progress(tx, spec, self.run, self._part, conversation, now, is_done=is_done)

        if not await self.commit(save):
            raise Stopped

    async def pictures(self, findings: Findings) -> Pictures:
        if not (named := pictures_in(findings)):
            return ()
        return await self.engine.store.read(lambda tx: tx.pictures.with_bytes(self.job.id, named))

    async def unscreened(self) -> Findings:
        return await self.engine.store.read(lambda tx: screening.unscreened(tx, self._ready))

    async def judgements(self, keys: list[str]) -> dict[str, Judgement]:
        return await self.engine.store.read(lambda tx: tx.judgements.find(self.job.id, keys))

    async def lately_passed(self, most: int) -> list[Judgement]:
        return await self.engine.store.read(lambda tx: tx.judgements.passed(self.job.id, most))

    async def record_judgements(self, judgements: list[Judgement]) -> None:
        def record(tx: Tx) -> None:
            screening.save_judgements(tx, self.job.id, judgements)
            tx.runs.checkpoint(self.run, self.detail)

        await self.commit(record)
        self.engine.reservations.close(self.run.id)

    async def record_screening(self, screened: Screening) -> Part | None:
        def record(tx: Tx) -> tuple[Job, Findings] | None:
            job = tx.jobs.get(self.job.id)
            if job is None or job.live_run != self.run.id:
                return None
            tx.runs.checkpoint(self.run, self.detail)
            return screening.record_screening(tx, job, screened)

        self.add(screened.trace)
        if not (recorded := await self.commit(record)):
            raise Stopped
        self.job, findings = recorded
        return await self._read_what_passed(findings)

    async def finish(self, result: RunResult) -> Run:
        if self._take_back:
            self.detail = replace(self.detail, **await self._take_back())
        self._add_result(result)
        if (part := self._part) and part.unread and releases(result, part):
            # The commit deletes the only other copy, so this one is on disk first.
            self.detail = replace(self.detail, unread=await self._text_of(part.unread))
            if problem := await self._write_file(with_unread(self.job, self.run, part)):
                self.run = self.run.with_trace((), (problem,))
                self._part = replace(part, unread=(), rest=(*part.unread, *part.rest))
        try:
            self.job, self.run = await self.commit(lambda tx: self._finish(tx, result))
        finally:
            self.engine.reservations.close(self.run.id)
        await self._see_file_written()
        return self.run

    async def _set_texts_aside(self) -> None:
        """Only the output file needs the whole of them. If the gateway dies, the row has some."""
        texts = {name: getattr(self.detail, name) or "" for name in _SOURCES_TEXTS}
        long = {name: text for name, text in texts.items() if len(text) > _KEPT_IN_A_WAKE}
        self._take_back = await bodies.set_aside(long, sum(map(len, long.values())))
        self.detail = replace(self.detail, **{n: clip(long[n], _KEPT_IN_A_WAKE) for n in long})

    async def _text_of(self, findings: Findings) -> str:
        await bodies.reserve(sum(finding.size for finding in findings))
        return await self.engine.store.read(
            lambda tx: "\n\n".join(tx.findings.with_text(f).text for f in findings)
        )

    async def _resume(self, approval_id: int | None) -> PausedWake | None:
        """The wake to carry on: one that asked for an approval, or else one that has acted."""
        progress = await self.engine.store.read(lambda tx: progress_so_far(tx, self.job, self.run))
        self.acts = progress.acts if progress else ()
        if approval_id and (paused := await self._resume_approval(approval_id)):
            return paused
        if not (progress and progress.conversation):
            return None
        self.add(Trace((Step("hold", Verdict.OPEN, "the wake went on from its last tool call"),)))
        return PausedWake(progress.conversation, progress.part)

    async def _resume_approval(self, approval_id: int) -> PausedWake | None:
        def resume(tx: Tx) -> tuple[Run, PausedWake | None]:
            if not (found := approvals.resume(tx, approval_id, self.engine.clock.now())):
                return self.run, None
            approval, paused = found
            by = f" by {approval.answered_by}" if approval.answered_by else ""
            why = f"the wake went on after approval {approval.id} ({approval.state}{by})"
            run = self.run.with_trace((Step("hold", Verdict.OPEN, why),), ())
            run = replace(run, resumes=approval.id)
            tx.runs.checkpoint(run, self.detail)
            return run, paused

        self.run, paused = await self.commit(resume)
        return paused

    def _add_result(self, result: RunResult) -> None:
        self.add(result.trace)
        if self._part:
            self.run = replace(self.run, pictures=without_bytes(pictures_in(self._part.shown)))
        if result.relayed:
            self.run = replace(self.run, spend=replace(self.run.spend, provider=RELAY, model=None))

    async def _read_what_passed(self, findings: Findings) -> Part | None:
        self._part, self.run = None, replace(self.run, part=1, parts=1)
        return await self._read_part(findings) if backlog.ready(findings) else None

    async def _read_part(self, findings: Findings) -> Part:
        ready = self._ready = backlog.ready(findings)
        part = await self.engine.store.read(
            lambda tx: without_spare_texts(read_part(tx, self.setup, self.job, ready))
        )
        self._part, self.run = part, replace(self.run, part=part.number, parts=part.total)
        return part

    def _record_look(self, tx: Tx, look: Look) -> tuple[Job, Run, Findings]:
        # The job is read again, because it may have been edited while its sources ran.
        job, claimed, now = tx.jobs.get(self.job.id), self.job, self.engine.clock.now()
        if job is None or job.live_run != self.run.id:
            return *self._finish(tx, CANCELLED), ()
        if look.monitor and job.spec != claimed.spec and looks_differ(claimed.spec, job.spec):
            return *self._finish(tx, RunResult("silent", Reason.SOURCE_EDITED)), ()
        if look.script and job.memory.state != claimed.memory.state:
            look = replace(look, script=replace(look.script, state=None))  # `cron state set` wins.
        if repair := look.monitor and look.monitor.repair:
            job = repairs.apply_repair(tx, self.setup, job, repair, now)
        decision, job, run = record_verdict(tx, self.setup, job, self.run, look, now)
        if repair:
            job, run = repairs.tell_repaired(tx, self.setup, job, run, repair, now)
        if decision.outcome:
            return *self._end(tx, job, run, RunResult(decision.outcome, decision.reason)), ()
        tx.jobs.save(job)
        tx.runs.checkpoint(run, self.detail)
        return job, run, decision.findings

    def _finish(self, tx: Tx, result: RunResult) -> tuple[Job, Run]:
        job = tx.jobs.get(self.job.id)
        if job and (job.damage or job.live_run == self.run.id):
            return self._end(tx, job, self.run, result)
        # The job was removed under it. Only what it spent is still of interest.
        run = replace(ended(self.run, CANCELLED, self.engine.clock.now()), file=None)
        tally(tx, self.setup, self.job, run)
        tx.announce(Event("cron_complete", self.job, run))
        return self.job, run

    def _end(self, tx: Tx, job: Job, run: Run, result: RunResult) -> tuple[Job, Run]:
        now = self.engine.clock.now()
        job, run = finish(tx, self.setup, job, run, self.detail, result, now, self._part)

        def write() -> None:
            self._file_problem = write_output(self.setup, job, run, self.detail)

        if self._is_small(run):
            tx.after_commit.append(write)
        return job, run

    def _is_small(self, run: Run) -> bool:
        return self.detail.size + len(run.message or "") + len(run.context or "") <= _SMALL_FILE

    async def _write_file(self, run: Run) -> str | None:
        return await anyio.to_thread.run_sync(write_output, self.setup, self.job, run, self.detail)

    async def _see_file_written(self) -> None:
        if not self._is_small(self.run):
            self._file_problem = await self._write_file(self.run)
        if self._file_problem:
            self.run = replace(self.run.with_trace((), (self._file_problem,)), file=None)
            await self.commit(lambda tx: tx.runs.amend(self.run))
