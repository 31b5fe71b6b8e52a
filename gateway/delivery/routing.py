"""Which channels a job's messages go to."""

from dataclasses import dataclass

from cron.definition.spec import JobSpec
from cron.support.credentials import MASK
from cron.support.text import VARIABLE
from gateway.delivery.directory import Directory

LOCAL = "local"


def targets(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


@dataclass(frozen=True)
class Routing:
    directory: Directory
    alerts: str | None

    def canonical(self, text: str | None) -> str:
        """A list of channels as it is stored. Raises Refusal for an unknown one."""
        return ",".join(dict.fromkeys(map(self.directory.canonical, targets(text)))) or LOCAL

    def channels(self, spec: JobSpec, *, for_alert: bool) -> list[str]:
        chosen = spec.deliver
        if for_alert:
            chosen = spec.alert_to or (self.alerts and self.canonical(self.alerts)) or chosen
        return [name for name in targets(chosen) if name != LOCAL]

    def with_source(self, channel: str, report: str, spec: JobSpec) -> str:
        is_bare = (spec.message or "").strip().lower() in ("{finding}", "{full}")
        if not (spec.needs_agent or is_bare) or not report.strip():  # The owner worded it.
            return report
        # With several URLs, each item has its own link.
        kind, url = self.directory.kind(channel), None if spec.monitor_urls[1:] else spec.shown_url
        is_whole = url and not (MASK in url or VARIABLE.search(url))
        link = url if url and is_whole and not self.directory.has_secret(url) else ""
        if kind in ("ntfy", "apprise"):  # These have the job's name as their title.
            return f"{report}\n\n{link}" if link else report
        if kind in ("webhook", None):  # It has fields of its own.
            return report
        return f"{spec.name} · {link}\n\n{report}" if link else f"{spec.name}\n\n{report}"

    def split(self, channel: str, message: str, rest_at: str | None) -> list[str]:
        return self.directory.split(channel, message, rest_at)

    def other_than(self, dead: str, spec: JobSpec) -> list[str]:
        """One channel through which to tell of a dead one, if there is any."""
        own = self.channels(spec, for_alert=True) + self.channels(spec, for_alert=False)
        return [name for name in own + self.directory.names if name != dead][:1]
