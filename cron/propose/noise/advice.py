"""From a job's looks to edits that would make it wake less, the safest first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise

from msgspec.structs import replace

from cron.definition.define import edits_between, with_fields
from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.formats.kinds import format_of
from cron.formats.options import blank
from cron.monitor.fields import flattened
from cron.monitor.keys import key_fields
from cron.monitor.rules import Rules
from cron.monitor.scan import read_items
from cron.monitor.text.versions import text_of
from cron.propose.candidate import Candidate
from cron.propose.noise.behaviour import often
from cron.propose.noise.fields import Activity, activity_of, noisy_fields
from cron.propose.noise.logs import is_log, routine_lines
from cron.propose.noise.shapes import values_in
from cron.propose.noise.text import Line, Rule, find_rules
from cron.propose.options import read_as
from cron.propose.proposer import propose
from cron.propose.survey import Look, first_document, format_for
from cron.propose.views import Advice, ChangeCount, ListSummary, Reading, Suggestion
from cron.records.item import Item, is_content_key
from cron.support.errors import Refusal
from cron.support.text import split_lines
from cron.support.units import KIB, counted

_SMALL_PAGE, _VALUES_READ = 50 * KIB, 3000
_SPARED = "A value that keeps changing is left in, as it looks like what you are watching."
_CAREFUL = "Careful: if one of them is what you are watching, this hides it."


def advise(spec: JobSpec, looks: Sequence[Look]) -> Advice:
    rules, lists, suggestions = Rules(spec), list[ListSummary](), list[Suggestion]()
    as_text = [] if spec.has_items and not rules.is_log else [*_for_text(spec, looks)]
    if not (rules.is_log or any("monitor_only" in each.fields for each in as_text)):
        for name, listed, is_safe in _as_lists(spec, looks):
            with suppress(FilterError):
                items, keys = read_items(listed, looks[-1])
                found = Candidate(name, "given", {}, items, len(items), keys)
                activity = activity_of(listed, looks)
                lists.append(_summary(found, activity))
                edits = _for_list(spec, listed, found, activity, looks)
                suggestions += [replace(e, is_safe=e.is_safe and is_safe) for e in edits]
    # Of two that do as well the earlier is kept, and a mute is more exact than a pattern.
    is_page = format_for(spec, first_document(looks[-1])).KIND in ("html", "text")
    suggestions = [*as_text, *suggestions] if is_page else [*suggestions, *as_text]
    is_sparing = any(each.is_sparing for each in suggestions)
    return Advice(lists[:1], [each for each in suggestions if each.fields], _SPARED * is_sparing)


def _sparing(edit: Suggestion, spares: bool) -> Suggestion:
    return replace(edit, why=f"{edit.why} {_SPARED}", is_sparing=True) if spares else edit


def _as_lists(spec: JobSpec, looks: Sequence[Look]) -> Iterator[tuple[str, JobSpec, bool]]:
    """The job as it would be to read all of its source as items, and to fit its prompt."""
    if spec.has_items:
        yield "The job's items", spec, True
    if spec.when or spec.monitor_on or spec.monitor_watch or spec.monitor_only:
        return  # Its owner has said what counts.
    wish = spec.prompt.strip() or "Anything"
    try:
        proposal = propose(spec, looks, wish, is_new=False)
    except (FilterError, Refusal):
        return
    best = proposal.readings[proposal.best]

    def applied(reading: Reading, **more: object) -> JobSpec:
        kept = {"monitor_sort": False, "mute": list(spec.mute)}
        return read_as(spec, reading.fields | kept | more)

    is_read, roles = best.unread != wish, {each.role: each for each in proposal.readings}
    whole = best if best.has_items and not is_read else roles.get("given") or roles.get("all")
    if whole and whole.has_items and not spec.has_items:
        on = {n: v for n, v in whole.usual.items() if n == "monitor_on" and not is_read}
        # Single lines say less than a diff does, unless they are a list's rows.
        is_lines = [column.name for column in whole.columns] == ["text"]
        if not is_lines or "list" in roles:
            yield whole.name, applied(whole, **on), whole is best or not is_lines
    if is_read:
        yield "", applied(best, **best.usual | {"first_run": spec.first_run}), True


def _for_list(
    spec: JobSpec, listed: JobSpec, found: Candidate, activity: Activity, looks: Sequence[Look]
) -> Iterator[Suggestion]:
    def edit(name: str, why: str, muted: list[str], rules: list[Rule], is_safe: bool) -> Suggestion:
        mutes = [*listed.mute, *(f"field:{field}" for field in muted if field.strip())]
        patterns = [*listed.monitor_ignore, *(rule.pattern for rule in rules)]
        new = with_fields(listed, {"mute": mutes, "monitor_ignore": patterns})
        hides = [*_hidden(activity, muted), *(rule.hides for rule in rules)]
        return Suggestion(
            name, edits_between(spec, new), why, hides, is_safe, needs_no_context=True
        )

    noise = noisy_fields(activity, found, spec.prompt) if listed.has_items else {}
    rules = (
        find_rules(_lines(listed, looks, noise), spec.prompt)
        if _is_restless(activity, noise)
        else []
    )
    plain = [rule for rule in rules if not rule.is_spared]
    ignores = ", ".join(f"{name} ({what})" for name, what in noise.items())
    ignores = f" Ignores {ignores}." if ignores else ""
    if not found.name:
        why = f"Wakes for what the job's prompt asks for, and nothing else.{ignores}"
        yield replace(
            edit("What the prompt asks for", why, [*noise], plain, True), is_asked_for=True
        )
        return
    why = f"Wakes for each new, removed or changed item, and never for their order.{ignores}"
    busy = [name for name in activity.busy if name not in noise]
    yield _sparing(edit("Every real change", why, [*noise], plain, True), bool(busy))
    if busy:
        why = f"Also ignores the fields that change most often: {', '.join(busy)}. {_CAREFUL}"
        yield edit("Without the busy fields", why, [*noise, *busy], plain, False)
    if Rules(listed).on != ("added",) and activity.kinds.get("added"):
        why = "Wakes only when an item is new. No change to a known item is told, nor its leaving."
        listed = with_fields(listed, {"monitor_on": ["added"], "monitor_only": ""})
        only_new = edit("New items only", why, [], plain, False)
        yield replace(only_new, hides=[*_hidden(activity, [*activity.fields], with_removed=True)])


def _is_restless(activity: Activity, noise: dict[str, str]) -> bool:
    """Whether a pattern could help: fields that are not muted keep changing, or keys do."""
    added = activity.kinds.get("added")
    return bool({*activity.busy} - {*noise}) or bool(
        added and often(len(added.ticks), activity.ticks, 0.7)
    )


def _lines(spec: JobSpec, looks: Sequence[Look], muted: dict[str, str]) -> list[list[Line]]:
    """Each text in the items, with its field's name and its item's key."""

    def of(item: Item) -> Iterator[Line]:
        tokens = [each.text for each in values_in(item.key) if each.kind == "token"]
        # A link that carries a visit's token is the key of the same item each time.
        key = "" if is_content_key(item.key) else item.key
        key = key.replace(tokens[-1], "") if tokens and "?" in key else key
        for name, value in ({"link": item.link} | dict(flattened(item.fields))).items():
            if type(value) is str and name not in muted:
                name = "" if len(item.fields) == 1 and not key else name
                yield from (Line(text, name, key) for text in split_lines(value) if text)

    found = []
    for look in looks:
        with suppress(FilterError):
            lines = (line for item in read_items(spec, look)[0] for line in of(item))
            found.append(list(islice(lines, _VALUES_READ)))
    return found or [[]]


def _for_text(spec: JobSpec, looks: Sequence[Look]) -> Iterator[Suggestion]:
    """Patterns for the job's own text, or for a page's words if it compares the markup."""
    document = first_document(looks[-1])
    format, is_bytes = format_for(spec, document), not format_of(spec).given
    if not (is_bytes and format.WHOLE and not Rules(spec).is_log):
        yield from _patterns(spec, spec, _texts(spec, looks))
    elif not format.HAS_ITEMS:
        readable = with_fields(spec, format.WHOLE)
        edits = [*_patterns(spec, readable, texts := _texts(readable, looks))]
        if format.KIND == "html" and len(document.raw) < _SMALL_PAGE:
            markup = _texts(spec, looks)
            own = next(_patterns(spec, spec, markup), None)
            # A colour or a link may change with no word, and then the markup has to stay.
            if own and edits and len(markup) == len(texts):
                in_markup = _changed(markup, own)
                if len(in_markup) <= len(looks) / 4 and in_markup - _changed(texts, edits[0]):
                    edits = [own, *(replace(each, is_safe=False) for each in edits)]
        yield from edits


def _texts(spec: JobSpec, looks: Sequence[Look]) -> list[str]:
    rules, texts = Rules(spec), []
    for look in looks:
        with suppress(FilterError):
            texts.append(text_of(rules, look).text)
    return texts


def _changed(texts: list[str], edit: Suggestion) -> set[int]:
    left = [blank(tuple(edit.fields.get("monitor_ignore", ())), text) for text in texts]
    return {tick for tick, (old, new) in enumerate(pairwise(left)) if old != new}


def _patterns(spec: JobSpec, reading: JobSpec, texts: list[str]) -> Iterator[Suggestion]:
    if len(texts) < 2:
        return
    looks, more = [split_lines(text) for text in texts], dict[str, object]()
    if Rules(spec).is_log or is_log(texts[-1]):
        rules = routine_lines(looks, spec.prompt)
        if rules and not (spec.monitor_only or spec.tracks_items or Rules(spec).is_log):
            more["monitor_only"] = "added"  # since old lines are meant to go
    else:
        rules = find_rules([[*map(Line, look)] for look in looks], spec.prompt)
        left = [split_lines(blank(tuple(rule.pattern for rule in rules), text)) for text in texts]
        shuffles = sum(old != new and sorted(old) == sorted(new) for old, new in pairwise(left))
        if often(shuffles, len(texts), 0.25) and not spec.tracks_items:
            more["monitor_sort"] = True
    also = ["hides the order of lines"] * ("monitor_sort" in more)
    also += ["hides markup and layout"] * (reading != spec)

    def edit(name: str, why: str, chosen: list[Rule], is_safe: bool) -> Suggestion:
        patterns = [*spec.monitor_ignore, *(rule.pattern for rule in chosen)]
        new = with_fields(reading, more | {"monitor_ignore": patterns})
        return Suggestion(
            name, edits_between(spec, new), why, [*also, *(r.hides for r in chosen)], is_safe
        )

    plain = [rule for rule in rules if not rule.is_spared]
    why = "Ignores what changes by itself on most ticks."
    yield _sparing(edit("Without the noise", why, plain, True), plain != rules)
    if plain != rules:
        why = f"Also ignores the other values that keep changing. {_CAREFUL}"
        yield edit("Without all that keeps changing", why, rules, False)


def _hidden(activity: Activity, names: list[str], *, with_removed: bool = False) -> Iterator[str]:
    if with_removed and (gone := activity.kinds.get("removed")):
        yield f"hides {counted(gone.count, 'removed item')}, such as {gone.example!r}"
    for name in sorted(names, key=lambda name: -activity.fields[name].count):
        changes = activity.fields[name]
        yield f"hides {counted(changes.count, 'change')} of {name}, such as {changes.example}"


def _summary(found: Candidate, activity: Activity) -> ListSummary:
    by_count = sorted(activity.fields.items(), key=lambda pair: -pair[1].count)[:40]
    rows = [(kind, None, each) for kind, each in activity.kinds.items()]
    changes = [
        ChangeCount(kind, name, each.count, len(each.ticks), each.example)
        for kind, name, each in (*rows, *(("changed", name, each) for name, each in by_count))
    ]
    return ListSummary(
        found.name or "The job's items", found.count, key_fields(found.keys), changes
    )
