"""What happened to each item that differs or is due, and whether that is news."""

import math
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from cron.monitor import likeness, linked
from cron.monitor.condition import Condition
from cron.monitor.differences import all_fields, changed_fields
from cron.monitor.earlier import with_earlier_values
from cron.monitor.fields import as_text, field_of, is_among
from cron.monitor.keys import is_guess, is_name, is_named
from cron.monitor.operators import Cell, Scope
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, digest_of
from cron.records.doubt import Doubt
from cron.records.item import (
    ChangeKind,
    FieldChange,
    Hidden,
    Item,
    ItemChange,
    ItemMemory,
    ItemRow,
    is_content_key,
)
from cron.support.text import one_line

Moved = dict[str, FieldChange]


class Tracker:
    """Collects the changes, the doubts and the rows to write, as it is shown each item."""

    def __init__(
        self, rules: Rules, memory: ItemMemory, scan: Scan, numbers: Iterator[int], now: float
    ) -> None:
        self._rules, self._memory, self._scan = rules, memory, scan
        self._numbers, self._now = numbers, now
        self._lost = [doubt.about for doubt in scan.doubts if doubt.code == "field_lost"]
        # A lone item's gap, or that of a field which most rows lack anyway, may be real.
        optional = {name for name, column in scan.columns.items() if column.is_optional}
        self._surely_lost = {*self._lost} - optional if scan.count > 1 else set()
        self._is_blind = any(doubt.about in rules.tested for doubt in scan.doubts)
        self._is_about_time = bool(rules.when and rules.when.knows_time)
        self.changes: list[ItemChange] = []
        self.saved: list[ItemRow] = []
        self.doubts: dict[str, Doubt] = {}
        self.restless: set[str] = set()
        # A condition could not tell, for want of a page.
        self.lacked_page = False

    def arrive(self, digest: int, item: Item, like: ItemRow | None = None) -> None:
        """`like` is a row that has just left, and of which this may be an edit."""
        now, matches = self._now, not self._rules.when
        row = ItemRow(next(self._numbers), item, digest, now, now, matches)
        self.enter(row, like.item if like else None)

    def enter(self, row: ItemRow, like: Item | None) -> None:
        rules, item = self._rules, row.item
        # A first look only records, but what already meets a condition is worth telling.
        is_later = item.origin in self._memory.origins
        only_records = rules.spec.first_run == "record" and not self._memory.origins
        if rules.when and not rules.is_event:
            row = self.as_found(row) if only_records else self._tested(row)
        if self._has_only_drawn_near(item) and not (row.matches and self._is_about_time):
            row = replace(row, was_told=row.matches)
        elif row.matches and (is_later or rules.when):
            moved = changed_fields(rules, like, item) if like else {}
            row = self._tell_of(row, None, moved, is_edit=bool(like))
            row = replace(row, was_told=False) if only_records else row
        elif is_later:
            self._note("added", row, None, {}, "condition")
        self.saved.append(row)

    def see(self, before: ItemRow, digest: int, item: Item) -> None:
        """An item that has changed, or has come back."""
        self.change(before, replace(before, item=item, digest=digest))

    def change(self, before: ItemRow, row: ItemRow) -> None:
        rules = self._rules
        moved = changed_fields(rules, before.item, row.item) if before.item.fields else {}
        is_other = self._is_replaced(before.item, row.item, moved)
        if before.left_at is None and not is_other:
            self.restless.update(moved)
        elif rules.once and (is_other or self._is_renamed(before.item, row.item)):
            row = replace(row, was_told=False)
        row = replace(row, changed_at=self._now, left_at=None)
        row = with_earlier_values(
            rules, self._scan.columns, before, row, moved.values(), self._lost
        )
        if is_other:
            row = replace(row, first_values=None, past_values=None)
        moved = linked.with_page(rules, before, row, moved)
        if not rules.when:
            row = self._listed(before, row, moved, is_other=is_other)
        elif rules.is_event:
            row = self._happened(before, row, moved)
        else:
            row = self._matched(before, row, moved, is_other=is_other)
        self.saved.append(row)

    def retest(self, before: ItemRow) -> None:
        """An item that is as it was, when the time, the condition or the reading is not."""
        if (row := self._matched(before, before, {})) != before:
            self.saved.append(row)

    def as_found(self, row: ItemRow) -> ItemRow:
        """The row with whether it matches, as if that had been so for long."""
        if not (when := self._rules.when) or self._rules.is_event:
            return row
        may_match = row.matches or when.test(self._scope(row)) is not False
        return self._tested(replace(row, matches=may_match))

    def remove(self, row: ItemRow, why: Hidden | None = None, *, is_edit: bool = False) -> None:
        """With `is_edit`, the item that took its place has told of it."""
        rules, counted = self._rules, row.matches or row.lapsed_at is not None
        gone = self.forgotten(row)
        if row.item.window and row.item.window[1] <= self._now:
            # Its time is over, which is no news. Should it come again, that is.
            self.saved.append(replace(gone, matches=not rules.when, lapsed_at=None))
            return
        if is_edit:
            is_news = not rules.hides("removed", row.item)
        else:
            why = why if counted and not rules.is_event else "condition"
            is_news = self._note("removed", gone, None, {}, why)
        if not rules.when:
            gone = replace(gone, lapsed_at=None if is_news else self._now)
        elif why != "pages" and not rules.is_ranking:  # One that was not read may match still.
            gone = replace(gone, matches=False, lapsed_at=None)
        self.saved.append(gone)

    def forgotten(self, row: ItemRow) -> ItemRow:
        """The row once its item has left, with nobody told."""
        lapsed_at = None if self._rules.when else self._now
        return replace(
            row,
            digest=digest_of(row.item),
            left_at=self._now,
            lapsed_at=lapsed_at,
            pending_since=None,
            due_at=None,
            wait=None,
        )

    def _has_only_drawn_near(self, item: Item) -> bool:
        """The last reading could not have listed it, even if the source had it then."""
        return bool(item.window and self._memory.fresh and item.window[0] > self._memory.fresh[0])

    def _is_renamed(self, old: Item, new: Item) -> bool:
        """Whether what has come back under a key is another item, even to --once."""
        is_tested = any(field_of(new, name) == new.title for name in self._rules.tested)
        return not (self._rules.is_ranking or is_tested or likeness.are_alike(old.title, new.title))

    def _is_replaced(self, old: Item, new: Item, moved: Moved) -> bool:
        """Whether another thing has its key. A title that is a state, or noise, is no sign."""
        rules, shared, keys = self._rules, self._scan.shared, self._scan.keys.get(new.list, ())
        if not rules.has_items or rules.is_ranking:
            return False
        if old.title == new.title:
            if new.title not in shared:
                return "key" in keys and likeness.is_reissued(old, new)
            if is_content_key(new.key):  # Rows that all say "Download" have only their links.
                is_moved = old.link.partition("?")[0] != new.link.partition("?")[0]
                return is_moved and not rules.hides_field("link")
        unheard = (
            f for f in moved.values() if f.hidden == "mute" or (f.hidden and not rules.watch)
        )
        noise = {value for f in unheard for value in (f.old, f.new) if type(value) is str}
        is_state = not (is_named(new) or shared.isdisjoint((old.title, new.title)))
        is_own = bool(old.title and new.title) and not (is_state or new.title in noise)
        return likeness.is_replaced(old, new, keys, shared | noise, is_title_own=is_own)

    def _listed(self, before: ItemRow, row: ItemRow, moved: Moved, *, is_other: bool) -> ItemRow:
        """With no condition. What left unannounced is no news on its return, if it is the same."""
        row, on = replace(row, matches=True, lapsed_at=None), self._rules.on
        # Told as a change, another thing must show in full what it has replaced.
        is_change_told = "changed" in on and not (is_other and self._rules.watch)
        if before.left_at is not None:
            is_other = is_other or likeness.is_another_thing(moved.values(), self._memory.restless)
            if (before.lapsed_at is None or is_other) and not self._rules.is_ranking:
                return self._tell_of(row, None, {})
            self._note("added", row, None, {}, "returned")
        elif is_other and not (is_change_told or "added" in on):
            self._note("removed", self.forgotten(before), None, {})
        elif not is_change_told and (is_other or self._may_be_new(row, moved.values())):
            return self._tell_of(row, None, moved, is_edit=True)
        self._note("changed", row, before, moved)
        return row

    def _may_be_new(self, row: ItemRow, moved: Iterable[FieldChange]) -> bool:
        """Under a key that is only a guess, other words may be another item. Measures are not."""
        if not is_guess(self._scan.keys.get(row.item.list, ()), self._rules):
            return False
        return any(not f.hidden and (f.name == "link" or is_name(f.new)) for f in moved)

    def _happened(self, before: ItemRow, row: ItemRow, moved: Moved) -> ItemRow:
        """With a condition on `old`. A change is tested only once, so an unclear one is told."""
        when, scope = self._rules.when, self._scope(row, before)
        assert when
        scope.old, gaps = before.item, row.last_values or {}
        holds = any(self._answer(when, scope, row))
        back = {name: old for name, old in (before.last_values or {}).items() if name not in gaps}
        if back and not holds:
            scope.old_values = back
            if holds := any(when.answer(scope)):
                across = [FieldChange(n, old, field_of(row.item, n)) for n, old in back.items()]
                said = [field.new for field in across]
                moved = {n: f for n, f in moved.items() if not (is_among(n, back) or f.new in said)}
                moved |= {field.name: field for field in across}
        why: Hidden | None = "once" if self._rules.once and row.was_told else None
        is_news = self._note("changed", row, before, moved, why if holds else "condition")
        return replace(row, matches=holds, was_told=row.was_told or is_news)

    def _matched(
        self, before: ItemRow, row: ItemRow, moved: Moved, *, is_other: bool = False
    ) -> ItemRow:
        """With a condition that holds for a while. Each start is news, and so is each end."""
        row, was_there = self._tested(row, self._surely_lost), before.left_at is None
        # Each new low is news, although the last one has not ended.
        is_record = any(
            field_of(before.item, name) != field_of(row.item, name) for name in self._rules.windows
        )
        if (before.item.title, before.item.link) != (row.item.title, row.item.link):
            is_record = is_record or is_other or self._may_be_new(row, moved.values())
        if row.matches and (is_record or not before.matches):
            return self._tell_of(row, before, moved if was_there else {})
        is_open = before.matches or before.lapsed_at is not None
        if was_there and is_open and not (row.matches or row.lapsed_at):
            # A record that has only grown old is no relief.
            is_stale = bool(self._rules.windows) and not moved
            self._note("removed", row, before, moved, "condition" if is_stale else None)
        elif was_there or row.matches:
            self._note("changed", row, before, moved, None if row.matches else "condition")
        else:
            self._note("added", row, before, moved, "condition")
        return row

    def _tested(self, row: ItemRow, lost: Collection[str] = ()) -> ItemRow:
        """The row as the conditions find it now. Where they are blind, it stays as it was."""
        rules, now, scope = self._rules, self._now, self._scope(row)
        assert rules.when
        scope.lost = lost
        holds, unclear = self._answer(rules.when, scope, row)
        if rules.clear_when and (holds or row.matches) and not (holds is None and self._is_blind):
            is_clear, also_unclear = rules.clear_when.answer(scope)
            self.lacked_page |= is_clear is None and scope.lacked_page
            holds, unclear = not is_clear, unclear or also_unclear
        if unclear:
            sample = one_line(as_text(unclear.value), 100)
            self.doubts.setdefault(unclear.name, Doubt("ambiguous", unclear.name, sample))
            scope.due_at = now
        if holds is None and self._is_blind and (row.matches or row.lapsed_at):
            # A word such as "Sold out" may well be the end of its match.
            if self._surely_lost:
                return replace(row, due_at=now)
            return replace(row, matches=False, lapsed_at=row.lapsed_at or now, due_at=now)
        since, due_at = None, scope.due_at
        if holds and not row.matches and (wait := rules.spec.when_for):
            since = now if row.pending_since is None else min(row.pending_since, now)
            if holds := now - since >= wait:
                since = None
            else:
                due_at = min(due_at, since + wait)
        due = None if due_at == math.inf else due_at
        return replace(row, matches=bool(holds), lapsed_at=None, pending_since=since, due_at=due)

    def _answer(
        self, when: Condition, scope: Scope, row: ItemRow
    ) -> tuple[bool | None, Cell | None]:
        """An item whose page was tried in vain passes, unless its other fields rule it out."""
        holds, unclear = when.answer(scope)
        if holds is None and scope.lacked_page:
            self.lacked_page = True
            return (True if linked.page_of(self._rules, row) else None), unclear
        return holds, unclear

    def _scope(self, row: ItemRow, before: ItemRow | None = None) -> Scope:
        rules = self._rules
        given = (row.item, self._now, rules.zone, self._scan.columns)
        scope = Scope(*given, first=row.first_values, past=row.past_values)
        if rules.follows:
            old = before.page.text if before and before.page else None
            scope.pages = linked.text_of(rules, row), old or None
        return scope

    def _tell_of(
        self, row: ItemRow, before: ItemRow | None, moved: Moved, *, is_edit: bool = False
    ) -> ItemRow:
        why: Hidden | None = "once" if self._rules.once and row.was_told else None
        is_news = self._note("added", row, before, moved, why, is_edit=is_edit)
        # A match that a mute hides does not use up --once.
        is_told = is_news or row.was_told or "added" not in self._rules.on
        return replace(row, was_told=is_told, is_repeat=bool(why))

    def _note(
        self,
        kind: ChangeKind,
        row: ItemRow,
        before: ItemRow | None,
        moved: Moved,
        why: Hidden | None = None,
        *,
        is_edit: bool = False,
    ) -> bool:
        """Records a change. It is news, and this returns True, unless `why` or a rule hides it."""
        rules, item = self._rules, row.item
        if kind == "changed" and not moved:
            return False
        if kind == "removed" and rules.once and rules.when and row.is_repeat:
            why = why or "once"
        why, fields = why or rules.hides(kind, item), tuple(moved.values())
        # A condition on `old` has said for itself which fields matter.
        if kind == "changed" and not (why or rules.is_event) and all(f.hidden for f in fields):
            why = fields[0].hidden
        if kind == "added" or not fields:
            fields = all_fields(rules, item, moved, is_gone=kind == "removed")
        if kind == "added" and rules.follows and not why:
            fields = (*({f.name: f for f in fields} | linked.page_field(rules, row)).values(),)
        names = (item.key, item.title, item.link, item.list, item.origin)
        since, is_gone = before.changed_at if before else None, row.left_at is not None
        self.changes.append(
            ItemChange(kind, row.number, *names, fields, why, is_gone, since, is_edit)
        )
        return why is None
