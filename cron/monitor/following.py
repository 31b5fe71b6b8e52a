"""--monitor-follow: an item waits, with its news, until the page behind its link has been read.

The wait is in the item's row. So it lasts through restarts and edits, and after the item has left.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cron.formats.options import blank
from cron.monitor.linked import lastmod_of, page_of
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, digest_of
from cron.monitor.tracking import Tracker
from cron.records.doubt import Doubt
from cron.records.item import (
    LISTED,
    PAGE,
    FieldChange,
    Hidden,
    Item,
    ItemMemory,
    ItemRow,
    LinkedPage,
    Wait,
)
from cron.records.look import Followed, Links
from cron.support.text import one_line
from cron.support.units import MINUTE

# The least time before each further try of a page that fails.
_RETRY_AFTER = (0, 15 * MINUTE)
_ENOUGH_FAILURES = 5
_TICKS_BEHIND = 20
# A larger site's pages are read only when they change.
_MOST_READ_AHEAD = 2000
_NO_LINK = Followed(error="The item has no link.", is_final=True)
_OFFLINE = Followed(error="A replay fetches nothing.", is_final=True)
_LEFT = FieldChange(LISTED, None, "no longer")


class Follower(Tracker):
    """Holds back what it is shown. `finish` lets through all that needs no page, or has it."""

    def __init__(
        self, rules: Rules, memory: ItemMemory, scan: Scan, numbers: Iterator[int], now: float
    ) -> None:
        super().__init__(rules, memory, scan, numbers, now)
        self._failures, self._failure = memory.page_failures, memory.page_failure
        self.wanted: tuple[str, ...] = ()

    def enter(self, row: ItemRow, like: Item | None) -> None:
        rules, is_old = self._rules, row.item.origin not in self._memory.origins
        only_records = rules.spec.first_run == "record" and not self._memory.origins
        if is_old and (only_records or rules.is_event or not rules.when):
            wait = Wait(self._now, is_old=True, is_quiet=True)
        else:
            wait = Wait(self._now, like, is_new=True, is_old=is_old)
        self.saved.append(replace(row, wait=wait))

    def see(self, before: ItemRow, digest: int, item: Item) -> None:
        wait = before.wait or Wait(self._now, left_at=before.left_at)
        if not wait.is_new:
            wait = replace(wait, was=wait.was or before.item, is_old=False)
        self.saved.append(replace(before, item=item, digest=digest, left_at=None, wait=wait))

    def retest(self, before: ItemRow) -> None:
        self.saved.append(replace(before, wait=before.wait or Wait(self._now, is_old=True)))

    def remove(self, row: ItemRow, why: Hidden | None = None, *, is_edit: bool = False) -> None:
        wait = row.wait
        if wait and not wait.is_quiet and (wait.is_new or wait.left_at or not row.matches):
            self.saved.append(replace(row, digest=digest_of(row.item), left_at=self._now))
        else:
            super().remove(row, why, is_edit=is_edit)

    def finish(self, rows: Sequence[ItemRow], links: Links, memory: ItemMemory) -> ItemMemory:
        """`rows` are as stored, and include all that wait."""
        stored = {row.number: row for row in rows}
        latest = stored | {row.number: row for row in self.saved}
        self.saved = [row for row in self.saved if not row.wait]
        waiting: list[tuple[Wait, ItemRow]] = []
        for row in sorted(latest.values(), key=lambda row: -row.number):
            if not (wait := row.wait):
                continue
            found = self._page(row, wait, links) if self._needs_page(row, wait) else row.page
            if isinstance(found, Wait):
                waiting.append((found, row))
                self.saved.append(replace(row, wait=found, due_at=0))
            else:
                self._release(row, wait, found)
        self.saved = [row for row in self.saved if row != stored.get(row.number)]
        return self._summed_up(waiting, memory)

    def _needs_page(self, row: ItemRow, wait: Wait) -> bool:
        """Found by trying the item without it."""
        rules = self._rules
        if not rules.follows or page_of(rules, row):
            return False
        trial = Tracker(rules, self._memory, self._scan, iter(()), self._now)
        _show(trial, rules, row, wait, row.page)
        if trial.lacked_page or (_tells_of_new(trial) and not wait.is_quiet):
            return True
        if rules.when and rules.is_event:
            return PAGE in rules.when.old_names
        # Its next version is to be compared with this one, or this one with the last.
        may_wake = not (rules.hides("changed", row.item) or rules.hides_field(PAGE))
        is_ahead = wait.is_quiet and self._scan.count <= _MOST_READ_AHEAD
        is_due = is_ahead or lastmod_of(wait.was or row.item) != lastmod_of(row.item)
        return may_wake and is_due and bool(lastmod_of(row.item)) and trial.saved[-1].matches

    def _page(self, row: ItemRow, wait: Wait, links: Links) -> LinkedPage | Wait:
        link, now = row.item.link, self._now
        given = links.read.get(link) if link else _NO_LINK
        if links.is_offline and (row.page or not given):
            given = _OFFLINE
        if not given:
            return wait
        if given.rest:
            return replace(wait, tried_at=now, rest=given.rest)
        if given.error and not given.is_final and wait.tries < len(_RETRY_AFTER):
            return replace(wait, tries=wait.tries + 1, tried_at=now, rest=_RETRY_AFTER[wait.tries])
        self._failures = min(self._failures + 1, _ENOUGH_FAILURES) if given.error else 0
        self._failure, text = given.error, blank(self._rules.spec.monitor_ignore, given.text)
        if given.error and row.page:  # The next version is compared with the last that was read.
            text = row.page.text
        return LinkedPage(link, lastmod_of(row.item), text, given.error)

    def _release(self, row: ItemRow, wait: Wait, page: LinkedPage | None) -> None:
        rules = self._rules
        plain = Tracker(rules, self._memory, self._scan, iter(()), self._now)
        _show(plain, rules, row, wait, page)
        if row.left_at is not None and _tells_of_new(plain):
            told, gone = plain.changes[-1], plain.forgotten(plain.saved.pop())
            plain.changes[-1] = replace(told, fields=(_LEFT, *told.fields))
            plain.saved.append(replace(gone, matches=rules.is_ranking or not rules.when))
        elif row.left_at is not None:
            plain.remove(plain.saved.pop())
        if page and page.text and not row.item.title and row.item.key == row.item.link:
            title = one_line(page.text.partition("\n")[0], 100)  # A sitemap's items have none.
            plain.changes = [replace(change, title=title) for change in plain.changes]
        self.changes += plain.changes
        self.saved.append(plain.saved[-1])
        self.doubts |= plain.doubts
        self.restless |= plain.restless

    def _summed_up(self, waiting: list[tuple[Wait, ItemRow]], memory: ItemMemory) -> ItemMemory:
        """New items go first, then changed ones, and last those that were there at the start."""
        most = self._rules.spec.pages_a_tick
        waiting.sort(key=lambda each: (each[0].is_old, not each[0].is_new, each[0].since))
        due = (r for w, r in waiting if not w.tried_at <= self._now < w.tried_at + w.rest)
        self.wanted = tuple(dict.fromkeys(row.item.link for row in due))[:most]
        if (behind := sum(not wait.is_quiet for wait, _ in waiting)) > _TICKS_BEHIND * most:
            self.doubts[""] = Doubt("pages_behind", "", f"{behind:,}")
        if not self._rules.follows:
            return memory
        if self._failures >= _ENOUGH_FAILURES:
            self.doubts[PAGE] = Doubt("pages_unread", "", self._failure)
        return replace(
            memory, waiting=len(waiting), page_failures=self._failures, page_failure=self._failure
        )


def _show(
    tracker: Tracker, rules: Rules, row: ItemRow, wait: Wait, page: LinkedPage | None
) -> None:
    """All that has happened to the item since it began to wait. Its row is then the last saved."""
    row = replace(row, wait=None, left_at=None, due_at=None)
    if wait.is_new:
        tracker.enter(replace(row, page=page, matches=not rules.when), wait.was)
        return
    before = replace(row, item=wait.was or row.item, left_at=wait.left_at)
    if not page_of(rules, before) and page_of(rules, replace(before, page=page)):
        # It was like this all along. So a match that this ends gets no all-clear.
        before = replace(before, page=page)
        before = tracker.as_found(before) if before.matches else before
    if wait.is_quiet:
        before = tracker.as_found(before)
    if wait.was or wait.left_at is not None:
        tracker.change(before, replace(before, item=row.item, page=page))
        return
    tracker.saved.append(before)
    if rules.when and not rules.is_event:
        tracker.retest(before)


def _tells_of_new(tracker: Tracker) -> bool:
    return any(change.kind == "added" and not change.hidden for change in tracker.changes)
