"""The steps of a new watch: look at a source, try settings on that one look, and save them."""

from msgspec import Struct

from cron.definition.declare import Text
from cron.definition.settings import RELAY
from cron.definition.spec import SOURCE_OPTIONS, JobSpec
from cron.ledger.setup_meter import NO_JOB_YET
from cron.monitor.rules import Rules
from cron.propose.views import Preview
from cron.records.job import Job
from cron.support.errors import Refusal
from cron.support.text import fenced, one_line
from gateway.panel.watch.conditions import Tests, expression
from gateway.service.core import Service
from gateway.service.jobs import manage
from gateway.service.jobs.validation import validated
from gateway.service.operation import Json, operation
from gateway.service.propose.choose import checked_preview
from gateway.service.propose.new import PROMPT, filter_options, watch
from gateway.service.propose.report import forecast
from gateway.service.propose.samples import sample_of
from gateway.service.runs.control import Running, run_now

_ROWS_OF_A_LIST = 3
_ADD_ONE = "press “Add a condition”"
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
    except Refusal as refusal:
        refusal.field = "url" if refusal.field in (None, *SOURCE_OPTIONS) else refusal.field
        raise
    fields, cost = found["fields"], found["cost"]
    lists = sorted(found["lists"], key=lambda each: each["number"] != found["list"])
    by_model = service.setup.calls_model(JobSpec())
    options = {name: fields[name] for name in filter_options() if name in fields}
    if "monitor_search" in options:  # Choosing its one list must not drop the search.
        lists = [lists[0] | {"fields": options, "usual": {}}]
    return {
        **{name: found[name] for name in ("sample_id", "feeds", "format", "chosen_by")},
        "url": fields.get("monitor_url", ""),
        "render": fields.get("monitor_render", False),
        "wish": query.wish,
        "setup_usd": cost["setup_usd"],
        # Here a condition is made with the form, not with a flag.
        "warnings": [w.replace("give --when", _ADD_ONE) for w in found["source_warnings"]],
        "lists": [list_json(each) for each in lists],
        "chosen": 0,
        "options": options,
        "job": {
            "name": fields["name"],
            "schedule": fields["schedule"],
            "deliver": service.setup.settings.deliver,
            "by_model": by_model,
        },
    }


def list_json(reading: Json) -> Json:
    # A page's lines often start with the same one several times.
    rows = {repr(row["fields"]): row for row in reading["rows"]}.values()
    is_nameless = reading["name"] == reading["fields"].get("monitor_css")
    return {
        "name": "A list" if is_nameless else reading["name"],
        "count": reading["count"],
        "options": reading["fields"] | reading["usual"],
        "items": list(rows)[:_ROWS_OF_A_LIST],
    }


class Settings(Struct):
    """What the user has picked. `options` are job options, and `tests` add to their condition."""

    url: Text
    schedule: Text = ""
    wish: Text = ""
    name: Text = ""
    deliver: Text = ""
    by_model: bool = False
    render: bool = False
    options: Json = {}
    tests: Tests = ()
    sample_id: Text | None = None

    @property
    def unticked(self) -> list[str]:
        """An empty list means "all" to a job, which is not what unticking everything means."""
        on = self.options.get("monitor_on")
        names = ["monitor_on", *(["monitor_watch"] if not on or "changed" in on else [])]
        return [_UNTICKED[name] for name in names if self.options.get(name) == []]

    def job_fields(self, service: Service) -> Json:
        when = expression(self.tests, self.options.get("when"))
        fields = {name: getattr(self, name) for name in ("name", "schedule", "deliver")}
        fields |= {
            "monitor_url": self.url,
            "monitor_render": self.render,
            "prompt": self.wish or PROMPT,
        }
        if not self.by_model and service.setup.calls_model(JobSpec()):
            fields["provider"] = RELAY
        if not (when or self.options.get("monitor_items")):
            fields["first_run"] = "record"  # Its owner has just seen the source.
        return {k: v for k, v in (fields | self.options | {"when": when}).items() if v}


@operation("POST", "/api/panel/watch/preview")
async def preview(service: Service, query: Settings) -> Json:
    """The items under these settings, a sample message and the cost. No model is called."""
    fields = query.job_fields(service)
    draft = await validated(service, fields, None)
    spec = draft.definition.spec
    job = Job(NO_JOB_YET, spec, draft.definition.schedule, service.clock.now())
    sample = await sample_of(service, job, query.sample_id)
    shown, rules = await checked_preview(spec, sample.look), Rules(spec)
    seen = forecast(service, draft, shown.message or _as_a_diff(shown))
    return seen | {
        "sample_id": sample.id,
        "job": fields,
        "preview": shown,
        "unwatched": [each.name for each in shown.columns if rules.hides_field(each.name)],
        "on": [] if query.options.get("monitor_on") == [] else rules.on,
        "has_list": spec.has_items,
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
    """Create the job, and take its first look at once, so that what changes from now is news."""
    if problems := query.unticked:
        raise Refusal(problems[0])
    if blank := [n for n, test in enumerate(query.tests) if not expression([test])]:
        raise Refusal("Give a value, or remove this condition.", field=f"value{blank[0]}")
    created = await manage.create(service, query.job_fields(service))
    await run_now(service, Running(job_id=created["job"]["id"]))
    return {"ok": True, "job": created["job"]}  # The preview has shown its warnings.
