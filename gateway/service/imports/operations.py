"""Importing another program's jobs. Each importer is loaded on first use."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anyio.to_thread
from msgspec import Struct

from cron.definition.declare import LongText, Text
from cron.definition.spec import OnEmpty
from cron.support.errors import Refusal
from gateway.importers.hermes.place import find_home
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
    _check_absolute(query.path)
    root = await anyio.to_thread.run_sync(find_home, query.path, service.home)
    await anyio.to_thread.run_sync(
        importlib.import_module, "gateway.service.imports.hermes.importer"
    )
    from gateway.service.imports.hermes.importer import import_home

    with _explaining_os_errors():
        return await import_home(
            service,
            root,
            dry_run=query.dry_run,
            activate=query.activate,
            allow_shell=query.allow_shell,
            on_empty=query.on_empty,
        )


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
    return await _import_watches(service, "changedetection", query)


@operation("POST", "/api/import/urlwatch")
async def import_urlwatch(service: Service, query: WatchImport) -> Imported:
    """Import the jobs of urlwatch's urls.yaml."""
    return await _import_watches(service, "urlwatch", query)


@operation("POST", "/api/import/opml")
async def import_opml(service: Service, query: WatchImport) -> Imported:
    """Import an OPML list, as a job for each feed."""
    return await _import_watches(service, "opml", query)


async def _import_watches(service: Service, program: str, query: WatchImport) -> Imported:
    _check_absolute(query.path)
    await anyio.to_thread.run_sync(importlib.import_module, "gateway.service.imports.watches")
    from gateway.service.imports.watches import import_watches

    shared = {"schedule": query.schedule, "deliver": query.deliver, "prompt": query.prompt}
    given = {name: value for name, value in shared.items() if value and value.strip()}
    with _explaining_os_errors():
        return await import_watches(
            service,
            program,
            Path(query.path),
            given,
            dry_run=query.dry_run,
            activate=query.activate,
        )


def _check_absolute(path: str) -> None:
    if not os.path.isabs(path) or "\0" in path:
        raise Refusal("path must be absolute.", field="path")


@contextmanager
def _explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"{error.filename or 'A file'}: {error.strerror or error}. No job was imported. "
            "Fix that, and import again."
        ) from None
