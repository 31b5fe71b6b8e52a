"""One transaction: the tables, and what to tell listeners once it has committed."""

import sqlite3
from collections.abc import Callable

from cron.store.changes import Changes, Event
from cron.store.tables.approvals import Approvals
from cron.store.tables.backups import Backups
from cron.store.tables.calls import Calls
from cron.store.tables.chat import Buttons, Inbox, SentMessages
from cron.store.tables.conversations import Conversations, FollowUps
from cron.store.tables.differences import Differences
from cron.store.tables.findings import FindingRows
from cron.store.tables.hooks import Hooks
from cron.store.tables.incidents import Incidents
from cron.store.tables.item_history import ItemHistory
from cron.store.tables.items import ItemRows
from cron.store.tables.jobs import Jobs
from cron.store.tables.judgements import Judgements
from cron.store.tables.news import News
from cron.store.tables.notes import Notes
from cron.store.tables.outages import Outages
from cron.store.tables.outbox import Outbox
from cron.store.tables.pictures import PictureRows
from cron.store.tables.progress import ProgressRows
from cron.store.tables.runs import Runs
from cron.store.tables.snapshots import Snapshots
from cron.store.tables.totals import Spending, Totals
from cron.store.tables.triggers import Followers, PingKeys
from cron.store.tables.uptime import Uptime
from cron.store.tables.versions import Versions


class Tx:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.changes = Changes()
        self.after_commit: list[Callable[[], object]] = []
        self.jobs = Jobs(db, self.changes)
        self.runs = Runs(db)
        self.findings = FindingRows(db)
        self.pictures = PictureRows(db)
        self.items = ItemRows(db)
        self.item_history = ItemHistory(db)
        self.calls = Calls(db)
        self.approvals = Approvals(db)
        self.conversations = Conversations(db)
        self.progress = ProgressRows(db)
        self.follow_ups = FollowUps(db)
        self.judgements = Judgements(db)
        self.snapshots = Snapshots(db, self.changes)
        self.differences = Differences(db, self.changes)
        self.versions = Versions(db, self.changes)
        self.totals = Totals(db)
        self.spending = Spending(db)
        self.incidents = Incidents(db)
        self.outages = Outages(db)
        self.outbox = Outbox(db, self.changes)
        self.news = News(db)
        self.buttons = Buttons(db)
        self.sent_messages = SentMessages(db)
        self.inbox = Inbox(db)
        self.notes = Notes(db)
        self.hooks = Hooks(db)
        self.followers = Followers(db)
        self.ping_keys = PingKeys(db)
        self.uptime = Uptime(db)
        self.backups = Backups(db)

    def announce(self, event: Event) -> None:
        self.changes.events.append(event)
        self.changes.is_untidy |= event.reason == "job_removed"
