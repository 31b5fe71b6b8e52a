"""What `watch` says of a source and of the job that it would make."""

import re
from collections.abc import Iterator

import msgspec

from cron.definition.spec import JobSpec
from cron.monitor.rules import Rules
from cron.propose.advice.suggest import as_flags
from cron.propose.watch.views import Preview, Survey
from cron.records.finding import Finding
from cron.render.message import free_message
from cron.schedule import find_zone, runs_per_month
from gateway.service.core import Service
from gateway.service.jobs.validation import Draft
from gateway.service.operation import Json
from gateway.service.propose.choose import Chosen
from gateway.service.propose.samples import Sample


def survey_json(
    service: Service, sample: Sample, found: Survey, chosen: Chosen, draft: Draft, shown: Preview
) -> Json:
    lists = [
        {"number": number, **msgspec.to_builtins(each), "flags": as_flags(each.fields)}
        for number, each in enumerate(found.readings, 1)
    ]
    ahead = forecast(service, draft, shown.message)
    ahead["cost"] |= {"setup_calls": chosen.calls, "setup_usd": chosen.cost_usd}
    return ahead | {
        "sample_id": sample.id,
        "url": draft.definition.spec.shown_url,
        "title": found.title,
        "format": found.format,
        "feeds": found.feeds,
        "lists": lists,
        "list": found.readings.index(chosen.reading) + 1,
        "preview": shown,
    }


def forecast(service: Service, draft: Draft, news: str) -> Json:
    """The `message` that this news would be with no model to word it, and the job's `cost`."""
    setup, now, spec = service.setup, service.clock.now(), draft.definition.spec
    zone = find_zone(spec.tz) if spec.tz else setup.zone
    ticks, who = runs_per_month(draft.definition.schedule, zone, now), setup.agent.identify(spec)
    wake_usd = draft.wake_usd if setup.calls_model(spec) else 0.0
    return {
        "message": news and free_message(spec, (Finding.of("items", news, now),), now, zone),
        "cost": {
            "provider": who.provider if spec.needs_agent else None,
            "model": who.model if spec.needs_agent else None,
            "wake_usd": wake_usd,
            "ticks_a_month": ticks,
            "most_usd_a_month": None if wake_usd is None else round(ticks * wake_usd, 6),
        },
    }


def cautions_about(
    wish: str, spec: JobSpec, shown: Preview, found: Survey, chosen: Chosen
) -> Iterator[str]:
    if found.wall:
        cure = (
            "--monitor-cookies or --monitor-header can sign in, and --monitor-render runs scripts"
        )
        yield f"The page looks like {found.wall}, not the one you meant. {cure}."
    elif found.is_bare and not spec.monitor_render:
        yield "The page has almost no text. If it needs JavaScript, add --monitor-render."
    if not shown.count and not Rules(spec).is_log:
        yield "The list is empty now, so its fields and its key could not be checked."
    if re.search(r"\b\d", wish) and not (spec.when or spec.screen_if or chosen.by_model):
        yield "No condition was made of the number in the wish. If it is a limit, give --when."
