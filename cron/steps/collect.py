"""A digest's gate: other jobs' reports and failures that this one has not yet seen."""

from datetime import tzinfo
from itertools import groupby

from cron.ports import Ledger
from cron.records.finding import Finding
from cron.records.look import Collected, Report
from cron.steps.context import Context
from cron.support.text import local_time


async def collect(context: Context, ledger: Ledger) -> Collected:
    reports, cursors = await ledger.new_reports()
    if not reports:
        return Collected(None, cursors)
    zone = ledger.job.zone(context.setup.zone)
    by_job = sorted(reports, key=lambda report: report.job_name)
    alike = [
        list(group) for _, group in groupby(by_job, lambda r: (r.job_name, r.is_failure, r.text))
    ]
    text = "\n\n".join(_entry(group, zone) for group in sorted(alike, key=lambda g: g[0].at))
    # The reports piled up over many ticks, so --max-parts does not bind them as one.
    return Collected(Finding.of("digest", text, context.clock.now(), ticks=len(alike)), cursors)


def _entry(alike: list[Report], zone: tzinfo) -> str:
    first, *repeats = alike
    again = f" and {len(repeats)} more times, until {local_time(alike[-1].at, zone)}" * bool(
        repeats
    )
    verb = "failed" if first.is_failure else "reported"
    return f"{first.job_name} {verb} at {local_time(first.at, zone)}{again}:\n{first.text}"
