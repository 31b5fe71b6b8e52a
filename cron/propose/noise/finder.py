"""From a job's observations to proposals: choose the format, search for noise, and explain."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.reader import Reader
from cron.monitor.text.diff import Only, has_change
from cron.propose.noise.logs import find_routine_lines, is_log
from cron.propose.noise.rotation import find_rotating_text
from cron.propose.noise.rows import NO_ROWS, Rows
from cron.propose.noise.rule import Rule, habitual, often, without
from cron.propose.noise.sample import MIN_TICKS, Sample, guess_format
from cron.propose.noise.tokens import STATUS_WORD
from cron.propose.noise.values import MAX_RULES, NAMES, find_values
from cron.support.text import one_line, split_lines
from cron.support.units import KIB

MAX_PATTERNS = 100  # what a job may have
# Characters of changing lines that are read, over all ticks. Markup is often one long line.
MAX_MOVING_TEXT, MAX_MOVING_MARKUP = 1_500_000, 500_000
SHARE = 0.25  # of ticks on which a format or a sort must help

FORMAT_NOTES = {
    "text": "Compares the page's readable text, so a change in markup alone, such as a link's "
    "target or an icon's class, goes unseen.",
    "json": "Compares the JSON's values, whatever its layout and key order.",
    "feed": "Wakes for new entries only, so an edit to an old entry goes unseen.",
}


class Proposal(Struct, frozen=True):
    filters: JobSpec
    only: Only | None
    why: str
    hides: list[str]
    # The lines of `hides` that are about its patterns.
    patterns_hide: list[str]
    # It may hide what is being watched, so it is never applied unread.
    is_bold: bool = False
    # One of its patterns hides a value that is not plainly noise.
    has_doubts: bool = False


class _Plan(Struct, frozen=True):
    sample: Sample
    filters: JobSpec
    only: Only | None
    rules: list[Rule]
    watched: list[str]
    wakes: list[bool]  # for each tick after the first


def find_noise(
    bodies: list[bytes], content_type: str | None, current: JobSpec, rows: Rows = NO_ROWS
) -> list[Proposal]:
    """The recommended filters first, then alternatives. Nothing, if there is no noise.

    If all that keeps changing looks like the thing being watched, the recommendation is `current`.
    It hides none of `rows`.
    """
    present = Sample.read(bodies, content_type, current)
    before = present.wakes(current, None)
    if not habitual(sum(before), len(before), 0.1):
        return []
    plan, *others = _plans(present, sum(before), rows)
    saved = sum(before) - sum(plan.wakes)
    # A few patterns are worth having even if every tick of the sample had real news too.
    helps = 0 < len(plan.rules) < MAX_RULES or habitual(saved, len(before), SHARE)
    if not helps and not plan.watched:
        return []
    if not helps:
        plan = _Plan(present, current, None, [], plan.watched, before)
    proposals = [_explain(choice, present) for choice in (plan, *others)]
    if plan.watched:
        bold = _plan(plan.sample if helps else _formatted(present), None)
        if sum(bold.wakes) < sum(plan.wakes):
            proposals.append(replace(_explain(bold, present), is_bold=True))
    return proposals


def _formatted(present: Sample) -> Sample:
    if Reader(present.filters).parses:
        return present
    filters = guess_format(present.bodies[-1], present.content_type, present.filters)
    if filters == present.filters:
        return present
    sample = Sample.read(present.bodies, present.content_type, filters)
    # An error page now and then is to be expected; more means that the guess was wrong.
    return sample if len(sample.bodies) >= max(0.8 * len(present.bodies), 3) else present


def _plans(present: Sample, wakes_now: int, rows: Rows) -> list[_Plan]:
    sample = _formatted(present)
    plan = _plan(sample, rows)
    if sample is not present and sample.filters.monitor_text and sample.bodies == present.bodies:
        markup = _markup_plan(present, plan, rows)
        if markup and sum(markup.wakes) < wakes_now:
            return [markup, plan]
    return [plan]


def _markup_plan(present: Sample, readable: _Plan, rows: Rows) -> _Plan | None:
    """Stay with the markup if the sample has a real change that shows nowhere else."""
    if (largest := max(map(len, present.bodies))) > 256 * KIB:
        return None
    # A search of the markup takes seconds, so there must first be a sign of such a change.
    pairs = zip(_rare_tag_changes(present.texts), readable.wakes, strict=True)
    if not any(has_changed and not woke for has_changed, woke in pairs):
        return None
    markup = _plan(present, rows, max(MAX_MOVING_MARKUP, MIN_TICKS * largest))
    unseen = [n for n, woke in enumerate(markup.wakes) if woke and not readable.wakes[n]]
    if markup.only or not unseen or len(unseen) > SHARE * len(markup.wakes) + 1:
        return None
    tags = [_tags(text) for text in without(markup.rules, present.texts)]
    return markup if any(tags[n] != tags[n + 1] for n in unseen) else None


def _rare_tag_changes(pages: list[str]) -> list[bool]:
    """For each tick, whether a tag changed, other than one whose token changes on most ticks."""
    counts = (Counter(" ".join(tag.split()) for tag in _tags(page)) for page in pages)
    changed = [
        {re.sub(r"\b[^\W\d]*\d\w*", "0", tag) for tag in (old - new) + (new - old)}
        for old, new in pairwise(counts)
    ]
    ticks = Counter(shape for shapes in changed for shape in shapes)
    return [any(not often(ticks[shape], len(changed)) for shape in shapes) for shapes in changed]


def _tags(markup: str) -> list[str]:
    return sorted(re.findall(r"<(?!script|link|meta|input)\w[^<>]*", markup))


def _plan(sample: Sample, rows: Rows | None, most_text: int = MAX_MOVING_TEXT) -> _Plan:
    """Without `rows` to keep, it hides all that it can, the watched values too."""
    filters, texts, hide_watched = sample.filters, sample.texts, rows is None
    routine = None if filters.monitor_json or filters.monitor_feed else find_routine_lines(texts)
    if rows is not None and routine is not None and not is_log(texts[-1]):
        routine = None  # its new lines are rows
    rules = list(routine or [])
    texts = without(rules, texts)
    if routine is None and not filters.monitor_feed:
        rotating = find_rotating_text(texts)
        rotating = rows.sparing(rotating, sample.bodies, texts) if rows else rotating
        rules, texts = rotating, without(rotating, texts)
    values, watched = find_values(texts, most_text, hide_watched=hide_watched)
    spared = rows.sparing(values, sample.bodies, texts) if rows and routine is None else values
    watched += [rule.samples[-1] for rule in values if rule not in spared]
    rules += spared
    if not hide_watched and routine is None and _blinds(sample, rules):
        watched += [one_line(sample.texts[-1], 80)]
        rules = (
            [] if filters.monitor_feed else [rule for rule in rules if rule.what == NAMES["time"]]
        )
        rules = [] if _blinds(sample, rules) else rules
    rules = rules[: MAX_PATTERNS - len(filters.monitor_ignore)]
    filters = replace(
        filters, monitor_ignore=(*filters.monitor_ignore, *(rule.pattern for rule in rules))
    )
    only: Only | None = "added" if routine is not None and _drops_lines(sample) else None
    wakes = sample.wakes(filters, only)
    if not (filters.monitor_sort or filters.monitor_feed or only) and habitual(
        sum(wakes), len(wakes), 0.15
    ):
        in_order = sample.wakes(replace(filters, monitor_sort=True), None)
        if habitual(sum(wakes) - sum(in_order), len(wakes), 0.15):
            filters, wakes = replace(filters, monitor_sort=True), in_order
    return _Plan(sample, filters, only, rules, watched, wakes)


def _drops_lines(sample: Sample) -> bool:
    return any(has_change(old, new, "removed") for old, new in pairwise(sample.texts))


def _blinds(sample: Sample, rules: list[Rule]) -> bool:
    """Whether the rules leave nothing that could change: then the noise is what is watched."""
    if not rules:
        return False
    rest = without(rules, sample.texts[-1:])[0]
    if sample.filters.monitor_feed:  # entries must still be told apart
        return len(set(split_lines(rest))) < len(set(split_lines(sample.texts[-1])))
    if sample.filters.monitor_json:
        rest = re.sub(r'"[^"\n]*":', "", rest)
    if not re.search(r"\w", rest):
        return True
    bare = (
        len(rest) < 60 and not re.search(r"[\d\n]", rest.strip()) and not STATUS_WORD.search(rest)
    )
    return bare and not sample.filters.monitor_json and any(rule.doubtful for rule in rules)


def _explain(plan: _Plan, present: Sample) -> Proposal:
    by_patterns = [
        f"{rule.pattern} hides {', '.join(repr(text) for text in rule.samples)}"
        for rule in plan.rules
    ]
    hides = [*by_patterns]
    if plan.sample is not present:
        hides.insert(0, f"--monitor-{_format_of(plan.filters)} hides {_lost(plan, present)}")
    if plan.filters.monitor_sort and not present.filters.monitor_sort:
        hides.append(f"--monitor-sort hides the order of {_units(plan)}")
    if plan.only:
        oldest = one_line(plan.sample.texts[0].split("\n", 1)[0], 100)
        hides.append(f"--monitor-only added hides lines that scroll away, such as {oldest!r}")
    why, has_doubts = " ".join(_sentences(plan, present)), any(r.doubtful for r in plan.rules)
    return Proposal(plan.filters, plan.only, why, hides, by_patterns, has_doubts=has_doubts)


def _sentences(plan: _Plan, present: Sample) -> Iterator[str]:
    if plan.sample is not present:
        yield FORMAT_NOTES[_format_of(plan.filters)]
    if plain := dict.fromkeys(rule.what for rule in plan.rules if not rule.doubtful):
        yield f"Ignores what keeps changing by itself: {', '.join(plain)}."
    if doubtful := [rule.what for rule in plan.rules if rule.doubtful]:
        more = f", and {len(doubtful) - 3} more" if len(doubtful) > 3 else ""
        yield (
            f"Ignores {'; '.join(doubtful[:3])}{more}. Careful: if that is what you are "
            "watching, this hides it."
        )
    if plan.filters.monitor_sort and not present.filters.monitor_sort:
        yield f"Ignores the order of {_units(plan)}, which keeps changing."
    if plan.only:
        yield "Wakes for added lines only, since old ones scroll away."
    if plan.watched:
        yield (
            f"Leaves in '{plan.watched[0]}': it changes on most ticks, but looks like what you are "
            "watching. To hear of it less, use --cooldown or a script with a threshold."
        )
    elif sum(plan.wakes) > len(plan.wakes) / 2:
        yield "The source still changes on most ticks; --monitor-css or --monitor-json may help."


def _format_of(filters: JobSpec) -> str:
    return "feed" if filters.monitor_feed else "json" if filters.monitor_json else "text"


def _units(plan: _Plan) -> str:
    return "array items" if plan.filters.monitor_json else "lines"


def _lost(plan: _Plan, present: Sample) -> str:
    """A sample of what changes in the raw body, but is no part of the new format's text."""
    kind = _format_of(plan.filters)
    if kind == "json":
        return "spacing and the order of keys"
    old, new = next((a, b) for a, b in pairwise(present.texts) if a != b)
    piece = r"<[^<>]{1,200}>[^<>]{0,100}" if kind == "feed" else r"<[^<>]{1,300}>"
    known = set(re.findall(piece, old))
    fresh = next((m[0] for m in re.finditer(piece, new) if m[0] not in known), None)
    what = "all but new entries" if kind == "feed" else "markup, scripts and styles"
    return what + (f", such as {one_line(fresh, 100)!r}" if fresh else "")
