"""Faults put into the gateway on purpose, by the launcher, to show that the checks can fail."""

from msgspec.structs import replace

from cron import runner
from cron.ledger.runs import finish
from cron.ledger.runs.claim import Claimer
from cron.steps import script
from cron.store.tables import news, versions
from cron.store.tables.outbox import Outbox

_LEAKED = []


def keep_little_news():
    """No fault: the soak is too short to fill news and versions to their real bounds."""
    news.KEPT = versions.MAX_VERSIONS = 100


def lose_mail():
    add = Outbox.add
    Outbox.add = lambda self, entry: entry.job_name == "gate-plain" or add(self, entry)


def hide_missed_slots():
    Claimer._skip = lambda self, job, *why: job


def run_twice():
    run_script = script.run_script

    async def twice(*given):
        await run_script(*given)
        return await run_script(*given)

    script.run_script = twice


def pay_twice():
    after_part, seen = finish.after_part, set()

    def keep_once(findings, part):
        digests = {finding.digest for finding in part.shown if finding.kind == "script"}
        is_new = not digests <= seen
        seen.update(digests)
        return findings if is_new else after_part(findings, part)

    finish.after_part = keep_once


def forget_the_rest():
    after_part = finish.after_part
    finish.after_part = lambda findings, part: after_part(findings, replace(part, rest=()))


def leave_live():
    execute = runner.execute

    async def abandon_manual_runs(context, ledger):
        return ledger.run if ledger.run.trigger == "manual" else await execute(context, ledger)

    runner.execute = abandon_manual_runs


def leak():
    execute = runner.execute

    async def leaking(context, ledger):
        _LEAKED.append((b"x" * 200_000, open(__file__)))  # noqa: SIM115
        return await execute(context, ledger)

    runner.execute = leaking
