"""Pings to a Healthchecks-style dead-man switch."""

import re
from typing import Literal
from urllib.parse import urlsplit

from cron.support.clock import SystemClock
from cron.support.secrets import Secrets
from gateway.config.channels import url_problem
from gateway.delivery.channel import DeliveryError
from gateway.delivery.exchange import Exchange

DEADLINE = 10.0

Signal = Literal["start", "success", "fail"]

# Healthchecks answers 200 to pings that it has dropped.
_DROPPED = {
    "OK (not found)": "It knows no such check: correct the ping URL.",
    "OK (rate limited)": "It drops more than five pings a minute: ping less often.",
}


async def ping(url: str, signal: Signal = "success", run_id: str | None = None) -> str | None:
    """What went wrong, without the URL, or None. Never raises."""
    url = url.strip()
    if problem := url_problem(url):
        return f"The ping URL {problem}"
    parts = urlsplit(url)
    hidden = {"ping URL": url, "ping path": parts.path.strip("/"), "ping query": parts.query}
    exchange = Exchange("The ping service", Secrets({}, hidden=hidden), SystemClock())
    try:
        reply = await exchange.get(_signal_url(url, signal, run_id), DEADLINE)
    except DeliveryError as error:
        return str(error)
    if reply.ok and reply.text not in _DROPPED:
        return None
    fix = _DROPPED.get(reply.text)
    return f"The ping was dropped. {fix}" if fix else str(exchange.failure(reply))


def _signal_url(url: str, signal: Signal, run_id: str | None) -> str:
    parts = urlsplit(url)
    path = parts.path if signal == "success" else f"{parts.path.rstrip('/')}/{signal}"
    query = [parts.query] if parts.query else []
    # Healthchecks takes a run's id only in a UUID's dashed form.
    if groups := re.fullmatch(r"(.{8})(.{4})(.{4})(.{4})(.{12})", run_id or ""):
        query.append("rid=" + "-".join(groups.groups()))
    return parts._replace(path=path, query="&".join(query)).geturl()
