"""What the forms for a job are made from, and saving one."""

import itertools
from pathlib import Path

import anyio.to_thread
from msgspec import Struct

from cron.definition.options import option_table
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec
from cron.support.errors import Refusal
from gateway.panel.watch.conditions import COMPARISONS
from gateway.panel.watch.saving import create_and_look, try_on_source
from gateway.service.core import Service
from gateway.service.jobs import manage
from gateway.service.jobs.editing import update
from gateway.service.jobs.validation import validated
from gateway.service.operation import Json, Nothing, operation
from gateway.service.webui.routes import delivery_options

_SCRIPTS_SHOWN = 200


@operation("GET", "/api/panel/form")
async def form(service: Service, query: Nothing) -> Json:
    """Every job option, and this home's scripts, channels and defaults to fill them with."""
    channels = (await delivery_options(service, query))["platforms"]
    who = service.setup.agent.identify(JobSpec())
    return {
        "options": option_table(),
        "model": None if who.provider == RELAY else who.model or who.provider,
        "scripts": await anyio.to_thread.run_sync(_script_names, service.home.scripts),
        "channels": [each["value"] for each in channels if each["value"] != "origin"],
        "deliver": service.setup.settings.deliver,
        "timezone": service.setup.zone.key,
        "comparisons": [{"name": name, **each._asdict()} for name, each in COMPARISONS.items()],
    }


class Saving(Struct):
    """`fields` are those of `create`, or with a `job_id` those of `update`."""

    fields: Json
    unchecked: bool = False


@operation("POST", "/api/panel/save")
async def save(service: Service, query: Saving) -> Json:
    """Create or edit a job. If its new address is `unreadable`, nothing is saved."""
    fields, controls, _ = manage.split_input(query.fields)
    job_id = controls.job_id
    if fields.get("monitor_url") and not query.unchecked:
        old = await service.read(lambda tx: tx.jobs.find(job_id)) if job_id else None
        draft = await validated(service, fields, old)
        try:
            await try_on_source(service, draft)
        except Refusal as refusal:
            return {"unreadable": str(refusal), "field": refusal.field or "monitor_url"}
    if job_id:
        return dict(await update(service, query.fields))
    return await create_and_look(service, query.fields)


def _script_names(folder: Path) -> list[str]:
    files = (path.name for path in folder.glob("[!.]*") if path.is_file())
    return sorted(name for name in itertools.islice(files, _SCRIPTS_SHOWN) if name.isprintable())
