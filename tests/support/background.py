"""Runs one of the gateway's loops beside a test, and stops it as the daemon does."""

import asyncio

import anyio


class Background:
    """A scope cancels until the loop ends. One `Task.cancel()` is lost if it meets a nudge."""

    def __init__(self, run, *args):
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._run(run, *args))

    async def _run(self, run, *args):
        with self._scope:
            await run(*args)

    async def stop(self):
        self._scope.cancel()
        await asyncio.wait([self._task], timeout=30)
        self._task.result()

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.stop()
