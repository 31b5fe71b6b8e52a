"""A look at a source whose format says how far two versions are apart, such as a picture.

It is compared with the last one that was reported, so that small changes add up.
"""

from contextlib import suppress

from msgspec.structs import replace

from cron.formats import Difference, Document, FilterError
from cron.monitor.comparison import SAME_BYTES, Comparison, Turn, documents_of
from cron.monitor.rules import Rules
from cron.records.finding import Finding, NetChange
from cron.records.look import Past
from cron.records.memory import Snapshot


def compare_measured(turn: Turn) -> Comparison:
    """Raises FilterError."""
    rules, state, visit, past = turn.rules, turn.state, turn.visit, turn.past
    if len(look := documents_of(visit.snapshot, past)) != 1:
        raise FilterError("The source gives several files, where one is needed. Name that one.")
    new, text = look[0], rules.reader.text(look[0]).text
    start = state.settling.start if state.settling else state.reported or state.seen
    after = replace(state, view=visit.snapshot.digest, items=None, doubts=())
    result = Comparison(after, SAME_BYTES, current=text, shown=text)
    if not (start and (since := _since(rules, start, new, past))):
        first = rules.reader.difference(None, new)
        found = Finding.of("baseline", first.text, visit.now, pictures=first.pictures)
        return replace(result, detail=f"first look, now {after.view[:12]}", found=(found,))
    has_moved = not since.is_alike
    if state.settling and state.seen:
        step = _since(rules, state.seen, new, past)
        has_moved = not (step and step.is_alike)
    result = replace(result, detail=since.text, has_moved=has_moved)
    if since.is_alike:
        return replace(result, reported=start)
    net = NetChange(start, visit.snapshot) if rules.spec.settle else None
    found = Finding.of("picture", since.text, visit.now, pictures=since.pictures, net=net)
    return replace(result, found=(found,))


def _since(rules: Rules, earlier: Snapshot, new: Document, past: Past) -> Difference | None:
    """None if the earlier look was of another kind, as before an edit."""
    for old in documents_of(earlier, past)[:1]:
        if old.raw == new.raw:
            return Difference(SAME_BYTES, is_alike=True)
        with suppress(FilterError):  # If it is the new one that is at fault, that is said next.
            return rules.reader.difference(old, new)
    return None
