"""Importing another scheduler's jobs."""

import importlib
import os

import anyio.to_thread
from msgspec import Struct

from cron.definition.spec import OnEmpty, Text
from cron.support.errors import Refusal
from gateway.hermes.place import find_home
from gateway.service.core import Service
from gateway.service.operation import Json, operation


class HermesImport(Struct):
    """`path` is a Hermes home on the gateway's machine."""

    path: Text
    dry_run: bool = False
    activate: bool = False
    allow_shell: bool = False
    on_empty: OnEmpty = "skip"


@operation("POST", "/api/import/hermes")
async def import_hermes(service: Service, query: HermesImport) -> Json:
    """Import a Hermes Agent home, which is only read. Jobs that are already here are skipped."""
    if not os.path.isabs(query.path):
        raise Refusal("path must be absolute.")
    root = await anyio.to_thread.run_sync(find_home, query.path, service.home)
    await anyio.to_thread.run_sync(importlib.import_module, "gateway.service.admin.hermes.importer")
    from gateway.service.admin.hermes.importer import import_home

    try:
        return await import_home(
            service,
            root,
            dry_run=query.dry_run,
            activate=query.activate,
            allow_shell=query.allow_shell,
            on_empty=query.on_empty,
        )
    except OSError as error:
        raise Refusal(
            f"{error.filename or 'A file'}: {error.strerror or error}. No job was imported. "
            "Fix that, and import again."
        ) from None
