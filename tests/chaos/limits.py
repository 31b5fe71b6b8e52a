"""Each stated limit, just under and far over, on a gateway whose memory is capped."""

import time

from tests.chaos.limit_cases import LIMITS
from tests.chaos.probe import Probe
from tests.chaos.report import Report
from tests.chaos.rig import PATIENCE, Rig
from tests.support.http import LoopbackServer
from tests.support.model import ModelServer

MEMORY_MB = 512
QUICK = 5.0
# A script's error quotes up to 4,000 characters of its standard error.
_LONGEST_ERROR = 4500


def limits(folder, cases=LIMITS, quick=QUICK):
    table = [("Limit", "Stated", "Accepted", "Refused", "Refused in (ms)")]
    refused, unclear, slow = [], [], []
    rig = Rig(folder, memory=MEMORY_MB << 20)
    with rig, ModelServer() as model, LoopbackServer() as site:
        probe = Probe(rig, model, site)
        rig.start()
        for limit in cases:
            if error := _attempt(probe, limit, limit.under):
                refused.append(f"{limit.name} at {limit.under:,}: {error}")
            began = time.monotonic()
            error, seconds = _attempt(probe, limit, limit.over), time.monotonic() - began
            if not error or limit.words not in error or len(error) > _LONGEST_ERROR:
                unclear.append(f"{limit.name} at {limit.over:,}: {error or 'it was accepted'}")
            if seconds > quick:
                slow.append(f"{limit.name} at {limit.over:,}: {seconds:.1f} s")
            table.append((limit.name, limit.stated, limit.under, limit.over, int(seconds * 1000)))
        status = rig.status(PATIENCE)
        is_well = status and status["healthy"] and "Traceback" not in rig.log
        peak = rig.megabytes("VmHWM") if status else 0
    lead = f"The gateway's memory was capped at {MEMORY_MB} MB, and peaked at {peak:.0f} MB."
    verdicts = {
        "Input at or just under a limit works": refused,
        "Input far over it is refused, in words that name the limit": unclear,
        f"The refusal takes under {quick:g} s": slow,
        "The gateway is healthy afterwards": [] if is_well else [rig.log[-600:]],
    }
    return Report("Limits", lead, table, verdicts)


def _attempt(probe, limit, size):
    """The error's text, if there was one."""
    try:
        return limit.attempt(probe, size)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
