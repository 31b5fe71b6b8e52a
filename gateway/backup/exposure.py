"""Secrets that were written outside .env, which a backup cannot leave out and still be whole."""

from collections.abc import Iterator

from cron.definition.define import fields_of
from cron.definition.masks import masked
from cron.records.job import Job
from cron.sources.web.request import has_secret_in_body
from cron.support.credentials import credentials, looks_secret
from cron.support.secrets import Secrets
from cron.support.text import VARIABLE
from gateway.config.settings import Config


def in_config(config: Config, secrets: Secrets) -> Iterator[str]:
    """The keys whose values are, or hold, a secret."""
    for name, channel in config.channels.items():
        if channel.url and secrets.mask(channel.url) != channel.url:
            yield f"channels.{name}.url"
    if credentials(config.browser.endpoint):
        yield "browser.endpoint"
    if config.gateway.ping_url:
        yield "gateway.ping_url"
    for name, provider in config.providers.items():
        if credentials(provider.base_url or ""):
            yield f"providers.{name}.base_url"
    for name, server in config.mcp.items():
        if credentials(server.url or ""):
            yield f"mcp.{name}.url"
        for key, value in server.env.items():
            if looks_secret(key) and not VARIABLE.search(value):
                yield f"mcp.{name}.env.{key}"


def in_job(job: Job, secrets: Secrets) -> Iterator[str]:
    shown = fields_of(masked(job.spec))
    for key, value in fields_of(job.spec).items():
        texts = map(str, value if isinstance(value, list | tuple) else [value])
        is_typed = value != shown[key] or (key == "monitor_body" and has_secret_in_body(job.spec))
        if is_typed or any(secrets.mask(text) != text for text in texts):
            yield f"job '{secrets.mask(job.name)}' ({key})"
    if job.heartbeat:
        yield f"job '{secrets.mask(job.name)}' (its heartbeat URL)"
