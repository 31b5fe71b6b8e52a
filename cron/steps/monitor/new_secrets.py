"""A value that has become a secret since the last look is masked in that too, and so is no news."""

from msgspec.structs import replace

from cron.formats import bundle
from cron.monitor.comparison import documents_of
from cron.records.look import Past
from cron.records.memory import MonitorState
from cron.support.memory.compression import compress
from cron.support.secrets import Secrets
from cron.support.text import sha256


def masked_again(secrets: Secrets, state: MonitorState, past: Past) -> tuple[MonitorState, Past]:
    """Blocks. The same two, unless the last look shows a secret."""
    look = documents_of(state.seen, past)
    masked = [replace(each, raw=secrets.mask_bytes(each.raw)) for each in look]
    if not state.seen or masked == look:
        return state, past
    body = bundle.pack(masked) if state.seen.content_type == bundle.CONTENT_TYPE else masked[0].raw
    seen = replace(state.seen, digest=sha256(body), size=len(body))
    past = replace(past, bodies={**past.bodies, seen.digest: compress(body)}, view=None)
    return replace(state, seen=seen, has_new_source=True), past
