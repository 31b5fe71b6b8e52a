"""The `Ledger` that `cron test` gets: it reads the store, records nothing, and pays for nothing."""

from msgspec.structs import replace

from cron.ledger import budget
from cron.ledger.findings import held_by
from cron.ledger.runs.finish import ended
from cron.ledger.runs.meter import RunMeter
from cron.ledger.runs.screening import after_screening
from cron.ledger.runs.store_ledger import StoreLedger
from cron.ledger.runs.verdict import decision_for
from cron.ports import Meter
from cron.records.call import Role
from cron.records.conversation import Identity, OverBudget, Prompt
from cron.records.finding import Part
from cron.records.judgement import Screening
from cron.records.look import Look
from cron.records.result import RunResult
from cron.records.run import Run
from cron.support.cancel import Stopped


class DryLedger(StoreLedger):
    """Its run has no outcome if that would depend on the model's answer."""

    would_call_model = False

    def meter(self, role: Role, prompt: Prompt) -> Meter:
        self.detail = replace(
            self.detail, prompt=self.setup.secrets_in(self.job.spec).mask(prompt.text)
        )
        return _DryMeter(self, role)

    async def record_look(self, look: Look) -> Part | None:
        self.add(look.trace)
        now, held = (
            self.engine.clock.now(),
            await self.engine.store.read(lambda tx: held_by(tx, self.job)),
        )
        decision, self.run = decision_for(self.setup, self.job, self.run, held, look, now)
        self.job = replace(self.job, memory=decision.memory)
        if decision.outcome:
            self.run = ended(self.run, RunResult(decision.outcome, decision.reason), now)
            return None
        # New findings get the places that the store would give them, and ids that no row has.
        ranks = enumerate(decision.findings, max((f.rank for f in held), default=0) + 1)
        return await self._read_part(
            tuple(replace(f, id=f.id or -n, rank=f.rank or n) for n, f in ranks)
        )

    async def record_screening(self, screened: Screening) -> Part | None:
        self.add(screened.trace)
        left = after_screening(self._ready, screened)
        return await self._read_what_passed(tuple(replace(f, id=f.id or -f.rank) for f in left))

    async def finish(self, result: RunResult) -> Run:
        self._add_result(result)
        if not (self.would_call_model and result.outcome == "cancelled"):
            self.run = ended(self.run, result, self.engine.clock.now())
        return self.run


class _DryMeter(RunMeter):
    """Checks the budget as a real call would, and then stops the run."""

    def __init__(self, ledger: DryLedger, role: Role) -> None:
        super().__init__(ledger, role)
        self._ledger = ledger

    async def reserve(self, who: Identity, worst_usd: float | None) -> None:
        engine, job, now = self._engine, self._ledger.job, self._engine.clock.now()
        cap = await engine.store.read(
            lambda tx: budget.cap_reached(tx, engine.setup, job, now, worst_usd)
        )
        if cap:
            raise OverBudget(cap.message, cap.until)
        self._ledger.would_call_model = True
        raise Stopped
