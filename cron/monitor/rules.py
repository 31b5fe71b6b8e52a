"""A job's monitor options, read once: what is an item, and which of its changes are news."""

from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo
from functools import cached_property
from typing import NamedTuple

from cron import values
from cron.definition.declare import named
from cron.definition.mutes import KINDS, Mutes
from cron.definition.spec import JobSpec
from cron.definition.template import fields_in
from cron.formats import FilterError
from cron.formats.reader import Reader
from cron.monitor.condition import Condition, condition
from cron.monitor.fields import is_among, require_fields
from cron.records.item import PAGE, PAGE_NOTE, ChangeKind, Hidden, Item
from cron.sources.kinds import source_of
from cron.support.errors import Refusal, about_field
from cron.support.text import sha256


class Hide(NamedTuple):
    """One way to keep changes from waking: those of a kind, of some fields, or of all others."""

    by: Hidden
    kind: str = ""
    fields: tuple[str, ...] = ()
    all_but: tuple[str, ...] = ()


class Rules:
    """The parsed options. Raises Refusal for a bad condition."""

    def __init__(self, spec: JobSpec, zone: tzinfo = UTC, now: float | None = None) -> None:
        self.spec, self.zone, self.reader = spec, zone, Reader(spec, zone, now)
        self.now = now or 0
        # The source gives only what has arrived, so nothing is remembered or ever removed.
        self.is_log = bool((source := source_of(spec)) and source.is_log)
        self.record, self.fields = (source.RECORD, source.FIELDS) if source else ("", ())
        self.has_items = spec.has_items
        self.is_text = not (self.is_log or self.has_items or spec.when)
        self.follows, self.is_ranking = spec.monitor_follow, bool(source and source.IS_RANKING)
        self.once = spec.once or self.is_ranking
        self.id = spec.monitor_id
        self.watch = tuple(name for name in spec.monitor_watch if not name.startswith("!"))
        self.in_message = fields_in(spec.message) if spec.tells_of_items else ()
        with about_field("when"):
            self.when = condition(spec.when) if spec.when else None
        with about_field("clear_when"):
            self.clear_when = condition(spec.clear_when) if spec.clear_when else None
        self.conditions: list[Condition] = [*filter(None, (self.when, self.clear_when))]
        # A condition on `old` is about a change, so it has no state to start or stop.
        self.is_event = bool(self.when and self.when.old_names)
        self.knows_time = bool(spec.when and spec.when_for) or any(
            each.knows_time for each in self.conditions
        )
        self.on = self._wakes_on()
        self._mutes = Mutes.of(spec.mute)
        self._hides = [*self._ways_to_hide()]
        self._hidden_kinds = {each.kind: each.by for each in reversed(self._hides)}
        self._hidden_fields: dict[str, Hidden | None] = {}

    @cached_property
    def options(self) -> dict[str, str]:
        """Digests that show what an edit has touched."""
        spec, read = self.spec, (self.reader.key, self.is_text, self.has_items)
        tests = (spec.when, spec.clear_when, spec.when_for, spec.locale, str(self.zone))
        zone = {} if self.reader.now is None else {"zone": str(self.zone)}
        return zone | {
            "keys": _digest(read, spec.monitor_id),
            "fields": _digest(spec.monitor_watch, self._mutes.fields, spec.monitor_require),
            "matches": _digest(tests) if spec.when else "",
            "pages": _digest(spec.monitor_next, spec.monitor_pages),
        }

    def reads(self, name: str) -> set[str]:
        """What the conditions take the field for."""
        return {how for each in self.conditions for how in each.reads.get(name, ())}

    @cached_property
    def tested(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.conditions for name in each.names))

    @property
    def listed_in_message(self) -> list[str]:
        """The fields in --message that the list itself must have."""
        return [n for n in self.in_message if not (self.follows and n.lower() in (PAGE, PAGE_NOTE))]

    @cached_property
    def windows(self) -> dict[str, float]:
        spans = sorted(pair for each in self.conditions for pair in each.windows.items())
        return dict(spans)

    def hides_field(self, name: str) -> Hidden | None:
        if name not in self._hidden_fields:
            hiding = (
                each.by
                for each in self._hides
                if is_among(name, each.fields)
                or (each.all_but and not is_among(name, each.all_but))
            )
            self._hidden_fields[name] = next(hiding, None)
        return self._hidden_fields[name]

    def hides(self, kind: ChangeKind, item: Item) -> Hidden | None:
        by = self._hidden_kinds.get(kind)
        return by or ("mute" if self._mutes.has_item(item.key, item.list, item.origin) else None)

    def _wakes_on(self) -> tuple[str, ...]:
        spec = self.spec
        if spec.monitor_on or spec.monitor_only:
            return spec.monitor_on or (str(spec.monitor_only),)
        if self.is_ranking:
            return ("added",)
        return self.reader.wakes_on or (("added", "removed") if spec.when else KINDS)

    def _ways_to_hide(self) -> Iterator[Hide]:
        for kind in KINDS:
            if kind not in self.on and not (self.is_event and kind != "removed"):
                yield Hide("monitor_on", kind)
        unwatched = tuple(name[1:] for name in self.spec.monitor_watch if name.startswith("!"))
        yield Hide("unwatched", fields=unwatched, all_but=self.watch)
        yield Hide("mute", fields=self._mutes.fields)
        yield from (Hide("mute", kind) for kind in self._mutes.kinds)


def view_of(spec: JobSpec) -> tuple[object, ...]:
    """What decides which of a source's changes are news. A diff holds for one view alone."""
    return Reader(spec).key, spec.monitor_only, spec.tracks_items


def check_rules(spec: JobSpec) -> None:
    """Raises Refusal for conditions, a locale or a message's fields that cannot work."""
    if not (spec.when or spec.clear_when or spec.locale or fields_in(spec.message)):
        return
    rules = Rules(spec)
    with about_field("locale"):
        values.check_locale(spec.locale) if spec.locale else None
    for name in ("clear_when", "when_for"):
        if rules.is_event and getattr(spec, name):
            raise Refusal.of(
                "A {--when} on `old` is about one change, which does not last, so it cannot go "
                "with {}. Remove one of them.",
                named(name),
                field=name,
            )
    if rules.in_message and "{full}" in (spec.message or "").lower():
        raise Refusal.of(
            "A {--message} with fields is sent for each item, so it cannot have {{full}}, which "
            "is all of them. Use {{finding}} for the item.",
            field="message",
        )
    if rules.is_log and rules.when and (rules.is_event or rules.windows or rules.when.first_names):
        raise Refusal.of(
            "A log's line has no earlier values for {--when} to compare with.", field="when"
        )
    remembered = (*rules.windows, *(n for each in rules.conditions for n in each.first_names))
    if rules.follows and is_among(PAGE, remembered):
        raise Refusal("Only a page's last version is kept, which is `old.page`.", field="when")
    # Few records come at a time, so no look would show a slip in a name.
    if rules.fields:
        record = [Item(dict.fromkeys((*rules.fields, *[PAGE] * rules.follows), ""))]
        check_fields(record, rules.tested, "when")
        check_fields(record, rules.in_message, "message")


def check_fields(items: Sequence[Item], names: Sequence[str], option: str) -> None:
    """Raises Refusal for a name that none of the items has."""
    try:
        require_fields(items, names, option)
    except FilterError as error:
        raise Refusal(error, field=option) from None


def _digest(*options: object) -> str:
    return sha256(repr(options).encode())[:12]
