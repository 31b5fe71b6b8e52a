"""A stand-in for the home as an import will leave it, in which its jobs are checked."""

import copy
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio.to_thread

from cron.support.errors import Refusal
from cron.support.files import write_file
from gateway.config.home import Home
from gateway.importers.additions import Additions
from gateway.loader import load
from gateway.service.core import Service


@asynccontextmanager
async def staged_home(
    service: Service, additions: Additions, copy_files: Callable[[Home], None] | None = None
) -> AsyncIterator[Service]:
    """The service on a temporary home that has the additions. Raises Refusal."""

    def stage(home: Home) -> Service:
        home.create()
        write_file(str(home.config), additions.config())
        if copy_files:
            copy_files(home)
        staged = copy.copy(service)
        # The variables are passed in memory, so that no key is written outside .env.
        environ = additions.dotenv | {k: v for k, v in service.environ.items() if v}
        staged.home, staged.loaded = home, load(home, service.clock, environ)
        return staged

    folder = await anyio.to_thread.run_sync(tempfile.TemporaryDirectory)
    try:
        yield await anyio.to_thread.run_sync(stage, Home(folder.name))
    except Refusal as refusal:
        raise Refusal(str(refusal).replace(folder.name, str(service.home.root))) from None
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(folder.cleanup)
