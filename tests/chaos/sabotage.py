"""Faults put into the gateway on purpose, by the launcher, to show that the checks can fail."""

from msgspec.structs import replace

from cron import runner
from cron.attempt import Attempt
from cron.gates import holds
from cron.ledger.claim import Claimer
from cron.store.outbox import Outbox

_LEAKED = []


def lose_mail():
    add = Outbox.add
    Outbox.add = lambda self, entry: entry.job_name == "gate-plain" or add(self, entry)


def run_twice():
    run_script = Attempt.run_script

    async def twice(self, *given):
        await run_script(self, *given)
        return await run_script(self, *given)

    Attempt.run_script = twice


def hide_missed_slots():
    Claimer._skip = lambda self, job, *why: job


def pay_twice():
    after_reply, seen = holds.after_reply, set()

    def keep_once(memory, now):
        texts = {finding.text for finding in memory.findings if finding.kind == "script"}
        is_new = not texts <= seen
        seen.update(texts)
        return replace(memory, hold=None) if is_new else after_reply(memory, now)

    holds.after_reply = keep_once


def leave_live():
    execute = runner.execute

    async def abandon_manual_runs(attempt):
        return attempt.run if attempt.run.trigger == "manual" else await execute(attempt)

    runner.execute = abandon_manual_runs


def leak():
    execute = runner.execute

    async def leaking(attempt):
        _LEAKED.append((b"x" * 200_000, open(__file__)))  # noqa: SIM115
        return await execute(attempt)

    runner.execute = leaking
