"""A monitor that is shown one body after another, through the real step and with no store."""

import json

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.offline import OfflineMonitor

START = 1_800_000_000.0  # 2027-01-15 08:00 UTC


class Watcher:
    def __init__(self, first, **options):
        options = {"monitor_json": "@"} | options if not isinstance(first, str | bytes) else options
        spec = JobSpec(**{"monitor_command": "true", "monitor_items": True} | options)
        self.monitor, self.now = OfflineMonitor(spec), START
        self.first = self.sees(first, 0)

    def sees(self, body=None, after=60):
        """Each piece of news as its kind and its title or key. With no body, the last again."""
        self.now += after
        if body is not None:
            self.raw = body if isinstance(body, str | bytes) else json.dumps(body)
        raw = self.raw.encode() if isinstance(self.raw, str) else self.raw
        done = self.monitor.look([Document(raw, url="https://x.test/a/")], self.now)
        self.outcome, self.text = done.comparison, "".join(f.text for f in done.verdict.found)
        self.news = [change for finding in done.verdict.found for change in finding.changes]
        return [f"{change.kind} {change.title or change.key}" for change in self.news]

    def edit(self, **options):
        self.monitor.spec = replace(self.monitor.spec, **options)

    @property
    def doubts(self):
        return [f"{doubt.code} {doubt.about}".strip() for doubt in self.monitor.state.doubts]
