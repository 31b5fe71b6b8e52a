"""A job's item options, read once: what is an item, and which of its changes are news."""

from cron.definition.mutes import KINDS, Mutes
from cron.definition.spec import JobSpec
from cron.formats.reader import Reader
from cron.gates.items.condition import Condition
from cron.gates.items.fields import is_among
from cron.records.item import ChangeKind, Hidden, Item
from cron.support.errors import Refusal, about_field
from cron.support.text import sha256


class Rules:
    """The parsed options. Raises Refusal for a bad condition."""

    def __init__(self, spec: JobSpec) -> None:
        self.spec, self.filters, self.mutes = spec, Reader(spec), Mutes.of(spec.mute)
        self.id = spec.monitor_id
        self.watch = tuple(name for name in spec.monitor_watch if not name.startswith("!"))
        self._unwatched = tuple(name[1:] for name in spec.monitor_watch if name.startswith("!"))
        with about_field("when"):
            self.when = Condition(spec.when) if spec.when else None
        with about_field("clear_when"):
            self.clear_when = Condition(spec.clear_when) if spec.clear_when else None
        # A condition on `old` is about a change, so it has no state to start or stop.
        self.is_event = bool(self.when and self.when.old_names)
        self.on = wakes_on(spec)
        self._hidden_fields: dict[str, Hidden | None] = {}

    def hides_field(self, name: str) -> Hidden | None:
        if name not in self._hidden_fields:
            is_watched = not self.watch or is_among(name, self.watch)
            is_watched = is_watched and not is_among(name, self._unwatched)
            muted: Hidden | None = "mute" if is_among(name, self.mutes.fields) else None
            self._hidden_fields[name] = muted if is_watched else "unwatched"
        return self._hidden_fields[name]

    def hides(self, kind: ChangeKind, item: Item) -> Hidden | None:
        if kind not in self.on and not (self.is_event and kind != "removed"):
            return "monitor_on"
        is_muted = kind in self.mutes.kinds or self.mutes.has_item(item.key, item.list, item.origin)
        return "mute" if is_muted else None

    def matches(self, item: Item, old: Item | None, did_match: bool) -> bool:
        """With --clear-when, an item that matched goes on matching until that holds."""
        if not self.when:
            return True
        if self.clear_when and self.clear_when.holds(item, old):
            return False
        return bool(self.clear_when and did_match) or self.when.holds(item, old)


def wakes_on(spec: JobSpec) -> tuple[str, ...]:
    if spec.monitor_on or spec.monitor_only:
        return spec.monitor_on or (str(spec.monitor_only),)
    if spec.monitor_feed:
        return ("added",)
    return ("added", "removed") if spec.when else KINDS


def check_rules(spec: JobSpec) -> None:
    """Raises Refusal."""
    rules = Rules(spec)
    if rules.is_event and rules.clear_when:
        raise Refusal(
            "A --when on `old` wakes each time it is true, so there is nothing for --clear-when to "
            "clear. Remove one of them.",
            field="clear_when",
        )


def reading_key(spec: JobSpec) -> str:
    """Changes when the stored rows must be read afresh: their fields, keys or conditions."""
    return _digest(option_digests(spec), spec.monitor_watch, Mutes.of(spec.mute).fields)


def option_digests(spec: JobSpec) -> dict[str, str]:
    return {
        "keys": _digest(Reader(spec).key, spec.has_items, spec.monitor_id),
        "matches": _digest(spec.when, spec.clear_when),
        "pages": _digest(spec.monitor_next, spec.monitor_pages),
    }


def _digest(*options: object) -> str:
    return sha256(repr(options).encode())[:12]
