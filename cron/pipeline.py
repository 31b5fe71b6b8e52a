"""One run, top to bottom. `cron test` is the same run, with a ledger that records nothing."""

import structlog
from msgspec.structs import replace

from cron.ports import Ledger
from cron.records.finding import Part
from cron.records.reasons import Reason
from cron.records.result import CANCELLED, INTERRUPTED, failed
from cron.records.run import Run
from cron.steps.context import Context
from cron.steps.explain import explained
from cron.steps.follow_up import follow_up
from cron.steps.look import look_at_sources
from cron.steps.screen import screen
from cron.steps.wake import wake
from cron.support.cancel import Stopped
from cron.support.errors import PoolDown, WorkerLost

log = structlog.get_logger()


async def execute(context: Context, ledger: Ledger) -> Run:
    """Take a claimed run to its end in the ledger, whatever happens on the way."""
    try:
        if ledger.run.trigger == "reply":
            result = await follow_up(context, ledger)
        elif (look := await look_at_sources(context, ledger)).failure:
            result = await explained(context, ledger, look.failure)
        elif part := await ledger.record_look(look):
            del look  # It may be megabytes, and a wake may be long.
            passed = await screen(context, ledger, part)
            result = await wake(context, ledger, passed) if isinstance(passed, Part) else passed
        else:
            return ledger.run  # Quiet or held, in one commit and at no cost.
    except Stopped:
        result = INTERRUPTED if context.cancel.why == "interrupted" else CANCELLED
    except PoolDown as error:
        result = failed("pool", Reason.NO_WORKER, str(error))
    except WorkerLost as error:
        result = replace(INTERRUPTED, error=str(error))
    except Exception as error:
        log.exception("run_crashed", job=ledger.job.name, run=ledger.run.id)
        crash = context.secrets.mask(f"{type(error).__name__}: {error}")
        result = failed("run", Reason.INTERNAL, crash)
    return await ledger.finish(result)
