"""What the job form is made from."""

import itertools
from pathlib import Path

import anyio.to_thread

from cron.definition.options import option_table
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec
from gateway.service.core import Service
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
    }


def _script_names(folder: Path) -> list[str]:
    files = (path.name for path in folder.glob("[!.]*") if path.is_file())
    return sorted(name for name in itertools.islice(files, _SCRIPTS_SHOWN) if name.isprintable())
