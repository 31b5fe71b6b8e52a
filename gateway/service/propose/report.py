"""What `watch` says of a source and of the job that it would make."""

from collections.abc import Iterator

import msgspec

from cron.definition.spec import JobSpec
from cron.monitor.rules import Rules
from cron.propose.options import as_flags
from cron.propose.views import Preview, Proposal
from cron.records.finding import Finding
from cron.records.item import PAGE
from cron.render.message import free_message
from cron.schedule import find_zone, runs_per_month
from cron.support.notice import Notice
from cron.support.text import one_line
from cron.support.units import counted
from gateway.service.core import Service
from gateway.service.jobs.validation import Draft
from gateway.service.operation import Json
from gateway.service.propose.choose import Chosen
from gateway.service.propose.samples import Sample


def survey_json(
    service: Service, sample: Sample, found: Proposal, chosen: Chosen, draft: Draft, shown: Preview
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


def cautions_about(spec: JobSpec, shown: Preview, found: Proposal, chosen: Chosen) -> Iterator[str]:
    if found.wall:
        cure = Notice(
            "{--monitor-cookies} or {--monitor-header} can sign in, and {--monitor-render} runs "
            "scripts"
        )
        yield Notice("The page looks like {}, not the one you meant. {}.", found.wall, cure)
    elif found.is_bare and not spec.monitor_render:
        yield Notice("The page has almost no text. If it needs JavaScript, add {--monitor-render}.")
    if not shown.count and not Rules(spec).is_log:
        yield "The list is empty now, so its fields and its key could not be checked."
    if spec.monitor_follow and PAGE in Rules(spec).tested:
        yield "No link was followed yet, so each item that its own fields allow counts as a match."
    if chosen.reading.role == "bytes":
        yield "This kind of file cannot be read, so only its bytes are compared."


def about_the_wish(chosen: Chosen) -> Iterator[str]:
    part = one_line(chosen.uncovered, 200)
    if part and chosen.by_model:
        yield f"This part of the wish cannot be done: {part}"
    elif part:
        yield Notice(
            'No condition was made of "{}", so the job wakes for more. To narrow it, give '
            "{--when}.",
            part,
        )
    if chosen.by_model and (most := chosen.fields.get("max_reports")):
        yield f"The job will stop after {counted(most, 'report')}."


def coverage(spec: JobSpec, chosen: Chosen) -> Json:
    """Which part of the wish is `free`, which is `judged` by a model, and which is `uncovered`."""
    free = "any change of its bytes" if chosen.reading.role == "bytes" else free_part(spec)
    return {"free": free, "judged": spec.screen_if, "uncovered": chosen.uncovered or None}


def free_part(spec: JobSpec) -> str:
    """What the gate takes for news, with no model."""
    rules = Rules(spec)
    if rules.is_event:
        free = f"a change for which {spec.when}"
    elif rules.is_log:
        free = f"a new {rules.record or 'line'}" + f" for which {spec.when}" * bool(spec.when)
    elif rules.is_text and rules.reader.measures:
        free = "a change in how it looks"
    elif rules.is_text:
        free = "any change of text"
    else:
        fields = f" in {', '.join(rules.watch)}" if rules.watch else ""
        kinds = {"added": "is new", "changed": f"changes{fields}", "removed": "goes"}
        if spec.when:
            met = dict.fromkeys(kinds, "it") | {rules.on[0]: spec.when}
            kinds["added"] = f"starts to meet {met['added']}"
            kinds["changed"] += f" while meeting {met['changed']}"
            kinds["removed"] = f"stops meeting {met['removed']}"
        free = f"an item that {', or '.join(kinds[kind] for kind in rules.on)}"
    free += ", from now on" * bool(spec.when and spec.first_run == "record")
    return free + f", after {spec.when_for}" * bool(spec.when_for) + ", once for each" * spec.once
