"""Importing another program's jobs. Each importer is loaded on first use."""

import os
from importlib import import_module

import anyio.to_thread
from msgspec import Struct

from cron.definition.declare import LongText, Text
from cron.definition.spec import OnEmpty
from cron.support.errors import Conflict, Refusal
from cron.support.locks import try_lock
from gateway.service.core import Service
from gateway.service.operation import operation
from gateway.service.replies import Imported


class HermesImport(Struct):
    """`path` is a Hermes home on the gateway's machine."""

    path: Text
    dry_run: bool = False
    activate: bool = False
    allow_shell: bool = False
    on_empty: OnEmpty = "skip"


@operation("POST", "/api/import/hermes")
async def import_hermes(service: Service, query: HermesImport) -> Imported:
    """Import a Hermes Agent home, which is only read. Jobs that are already here are skipped."""
    return await _import(service, query.path, "hermes.importer", query)


class WatchImport(Struct):
    """`path` is on the gateway's machine. The last three apply to every new job."""

    path: Text
    dry_run: bool = False
    activate: bool = False
    schedule: Text | None = None
    deliver: Text | None = None
    prompt: LongText | None = None


@operation("POST", "/api/import/changedetection")
async def import_changedetection(service: Service, query: WatchImport) -> Imported:
    """Import the watches of a changedetection.io datastore folder or backup zip."""
    return await _import(service, query.path, "watches", query, "changedetection")


@operation("POST", "/api/import/urlwatch")
async def import_urlwatch(service: Service, query: WatchImport) -> Imported:
    """Import the jobs of urlwatch's urls.yaml."""
    return await _import(service, query.path, "watches", query, "urlwatch")


@operation("POST", "/api/import/opml")
async def import_opml(service: Service, query: WatchImport) -> Imported:
    """Import an OPML list, as a job for each feed."""
    return await _import(service, query.path, "watches", query, "opml")


async def _import(service: Service, path: str, module: str, *given: object) -> Imported:
    """Calls the module's `run`, as the home's only import."""
    if not os.path.isabs(path) or "\0" in path:
        raise Refusal("path must be absolute.", field="path")
    importer = await anyio.to_thread.run_sync(import_module, f"{__package__}.{module}")
    try:
        with try_lock(service.home.scripts) as is_mine:  # A dry run makes no file.
            if not is_mine:
                raise Conflict("Another import is under way. Try again when it has ended.")
            imported: Imported = await importer.run(service, *given)
            return imported
    except OSError as error:
        raise Refusal(
            f"{error.filename or 'A file'}: {error.strerror or error}. No job was imported. "
            "Fix that, and import again."
        ) from None
