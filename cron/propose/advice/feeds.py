"""Suggestions for a job that compares a feed as plain text."""

from msgspec.structs import replace

from cron.definition.define import edits_between
from cron.definition.spec import JobSpec
from cron.propose.advice.suggest import Suggestion
from cron.propose.lists.meaning import asks_for_edits, asks_only_for_new
from cron.propose.lists.options import read_as
from cron.propose.noise.finder import FORMAT_NOTES

_WITH_EDITS = "Wakes for new entries, and for an edit of one."


def for_a_feed(spec: JobSpec, found: list[Suggestion]) -> list[Suggestion]:
    """`found` are from the search for noise, which offers nothing if every tick has news."""
    if not (spec.monitor_only == "removed" or any(map(_reads_entries, found))):
        fields = edits_between(spec, read_as(spec, {"monitor_feed": True}))
        hides = ["--monitor-feed hides the feed's markup, and entries that drop off its end"]
        why, is_safe = FORMAT_NOTES["feed"], asks_only_for_new(spec.prompt)
        found = [*found, Suggestion("The feed's entries", fields, why, hides, is_safe)]
    # A status page's feed tells of an incident's progress by editing its entry.
    wants_edits = asks_for_edits(spec.prompt) and not spec.monitor_only
    return [_with_edits(each) if wants_edits and _reads_entries(each) else each for each in found]


def _reads_entries(suggestion: Suggestion) -> bool:
    return bool(suggestion.fields.get("monitor_feed"))


def _with_edits(suggestion: Suggestion) -> Suggestion:
    fields = suggestion.fields | {"monitor_on": ["added", "changed"]}
    why = suggestion.why.replace(FORMAT_NOTES["feed"], _WITH_EDITS)
    return replace(suggestion, fields=fields, why=why)
