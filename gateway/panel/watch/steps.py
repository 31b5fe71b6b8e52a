"""The steps of a new watch: look at a source, try settings on that one look, and save them."""

from msgspec import Struct

from cron.definition.declare import Text
from cron.definition.define import with_fields
from cron.definition.options import options_in
from cron.definition.settings import RELAY
from cron.definition.spec import SOURCE_OPTIONS, JobSpec
from cron.monitor.rules import Rules
from cron.propose.views import Preview
from cron.support.errors import Refusal
from cron.support.text import fenced, one_line
from gateway.panel.watch.conditions import Tests, expression
from gateway.panel.watch.saving import create_and_look, refuse_a_wall, try_on_source
from gateway.service.core import Service
from gateway.service.jobs.validation import validated
from gateway.service.operation import Json, operation
from gateway.service.propose.new import PROMPT, SCHEDULE, filter_options, source_at, watch
from gateway.service.propose.report import forecast, free_part
from gateway.service.propose.samples import kept_sample

_ROWS_OF_A_LIST = 3
_OF_THE_JOB = ("name", "schedule", "prompt", "first_run")
_OWN_FIRST_LOOK = {"first_run", "when", "monitor_items", "monitor_tail", "monitor_search"}
_UNTICKED = {
    "monitor_on": "Tick at least one kind of change, or it will never report.",
    "monitor_watch": "Tick at least one field.",
}


class Source(Struct):
    url: Text = ""
    wish: Text = ""


@operation("POST", "/api/panel/watch/look")
async def look(service: Service, query: Source) -> Json:
    """What `watch` finds at an address, and what it would choose."""
    try:
        found = await watch(service, {"url": query.url, "wish": query.wish})
        fields, by_model = found["fields"], found["chosen_by"] == "model"
        # With a condition, the first look is part of the wish, as in "from now on".
        ruling = (*filter_options(), *["first_run"] * ("when" in fields))
        options = {name: fields[name] for name in ruling if name in fields}
        address = {k: v for k, v in fields.items() if k not in (*options, *_OF_THE_JOB)}
        if sample := kept_sample(found["sample_id"]):
            await refuse_a_wall(with_fields(JobSpec(), address), sample)
    except Refusal as refusal:
        refusal.field = "url" if refusal.field in (None, *SOURCE_OPTIONS) else refusal.field
        raise
    lists = [list_json(each) for each in found["lists"]]
    chosen = lists.pop(found["list"] - 1)
    chosen["rules"] = {k: v for k, v in options.items() if v != chosen["reading"].get(k)}
    if by_model:
        chosen["unread"] = ""
    return {
        **{name: found[name] for name in ("sample_id", "feeds", "format", "chosen_by")},
        "url": query.url,
        "wish": query.wish,
        "address": address,
        "setup_usd": found["cost"]["setup_usd"],
        "cannot": by_model and found["coverage"]["uncovered"],
        "warnings": found["source_warnings"],
        "lists": [chosen, *lists],
        "job": {
            "name": fields["name"],
            "schedule": fields["schedule"],
            "deliver": service.setup.settings.deliver,
            "by_model": service.setup.calls_model(JobSpec()),
        },
    }


def list_json(reading: Json) -> Json:
    """`reading` are the options that select the list, and `rules` fit it to the wish."""
    # A page's lines often start with the same one several times.
    rows = {repr(row["fields"]): row for row in reading["rows"]}.values()
    is_nameless = reading["role"] == "given" or reading["name"] in reading["fields"].values()
    return {
        **{name: reading[name] for name in ("count", "has_items", "unread")},
        "name": "A list" if is_nameless and "monitor_css" in reading["fields"] else reading["name"],
        "reading": reading["fields"],
        "rules": reading["usual"],
        "fields": reading["columns"],
        "items": list(rows)[:_ROWS_OF_A_LIST],
    }


class Settings(Struct):
    """What the user has picked. `options` are job options, and `tests` add to their condition.

    `address` has the source's options. Until it has been looked at, there is only its `url`.
    """

    address: Json = {}
    url: Text = ""
    schedule: Text = SCHEDULE
    wish: Text = ""
    name: Text = ""
    deliver: Text = ""
    by_model: bool = True
    options: Json = {}
    tests: Tests = ()
    sample_id: Text | None = None

    @property
    def unticked(self) -> list[str]:
        """An empty list means "all" to a job, which is not what unticking everything means."""
        on = self.options.get("monitor_on")
        names = ["monitor_on", *(["monitor_watch"] if not on or "changed" in on else [])]
        return [_UNTICKED[name] for name in names if self.options.get(name) == []]

    def job_fields(self, service: Service, *, whole: bool = False) -> Json:
        when = expression(self.tests, self.options.get("when"), whole=whole)
        fields = {name: getattr(self, name) for name in ("name", "schedule", "deliver")}
        fields |= source_at(self.url) if self.url else self.address
        fields["prompt"] = self.wish or PROMPT
        if not self.by_model and service.setup.calls_model(JobSpec()):
            fields["provider"] = RELAY
        fields |= self.options | {"when": when}
        fields = {name: value for name, value in fields.items() if value or type(value) is int}
        # Its owner has just seen the source, so the first look is no news.
        return fields if fields.keys() & _OWN_FIRST_LOOK else fields | {"first_run": "record"}


@operation("POST", "/api/panel/watch/fields")
async def fields(service: Service, query: Settings) -> Json:
    """The job's fields under these settings, unchecked, for the full form."""
    return {"fields": query.job_fields(service)}


@operation("POST", "/api/panel/watch/preview")
async def preview(service: Service, query: Settings) -> Json:
    """The items under these settings, a sample message and the cost. No model is called."""
    fields = query.job_fields(service)
    draft = await validated(service, fields, None)
    sample, shown = await try_on_source(service, draft, query.sample_id)
    rules = Rules(spec := draft.definition.spec)
    return forecast(service, draft, shown.message or _as_a_diff(shown)) | {
        "sample_id": sample.id,
        "job": fields,
        "preview": shown,
        "advised": options_in(*shown.doubts),
        "free": free_part(spec),
        "unwatched": [each.name for each in shown.columns if rules.hides_field(each.name)],
        "on": [] if query.options.get("monitor_on") == [] else rules.on,
        "is_event": rules.is_event,
        "calls_model": service.setup.calls_model(spec),
        "warnings": query.unticked + draft.review.warnings,
    }


def _as_a_diff(shown: Preview) -> str:
    """A source that is watched as one text reports the lines that changed."""
    text = str(next(iter(shown.rows[0].fields.values()), "")) if shown.rows else ""
    return fenced(f"-{one_line(text, 80)}\n+(what it has changed to)", "diff")


@operation("POST", "/api/panel/watch/save")
async def save(service: Service, query: Settings) -> Json:
    """Create the job, unless its preview is refused, and take its first look."""
    if problems := query.unticked:
        raise Refusal(problems[0])
    fields = query.job_fields(service, whole=True)
    await try_on_source(service, await validated(service, fields, None), query.sample_id)
    created = await create_and_look(service, fields)
    return {"ok": True, "job": created["job"]}  # The preview has shown its warnings.
