"""Sealed bytes to a task queue and back, as standalone Temporal activities."""

import asyncio
import functools
import logging
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import anyio
from cryptography.exceptions import InvalidTag
from temporalio import activity
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import ActivityFailureError, Client
from temporalio.common import RetryPolicy
from temporalio.converter import DataConverter
from temporalio.exceptions import ApplicationError
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import (
    KeepAliveConfig,
    PayloadLimitsConfig,
    RetryConfig,
    RPCError,
    RPCStatusCode,
    TLSConfig,
)
from temporalio.worker import Worker

from cron.support.text import one_line
from gateway.pools.access import Access
from gateway.pools.codec import Seal
from gateway.pools.faults import OTHER_KEY, Misfit, NoServer, Silence

_ACTIVITY = "wakegate"
# For the server to say that an activity has timed out.
_MARGIN = 1.0
# A worker's poll lasts a minute at most. The server lists one that has died for five.
_POLLED_WITHIN = 90.0
_FIXES = {
    RPCStatusCode.UNAUTHENTICATED: "Check the API key.",
    RPCStatusCode.PERMISSION_DENIED: "Check the API key, and workers.namespace.",
    RPCStatusCode.NOT_FOUND: "Check workers.namespace.",
    RPCStatusCode.UNIMPLEMENTED: "It must have standalone activities turned on.",
}
_USUAL_FIX = "Check that it is running, and the [workers] table."


@functools.cache
def _runtime() -> Runtime:
    # Each fault is told in our own words. The SDK's log would repeat it at every retry.
    logging.getLogger("temporalio").setLevel(logging.CRITICAL)
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(filter="off")))


class Link:
    """One pool's connection. It is made on first use, and mends itself."""

    def __init__(self, access: Access, worker: str | None = None) -> None:
        self._access, self._worker = access, worker
        self._client: Client | None = None
        self._connecting = anyio.Lock()

    async def call(self, queue: str, request: bytes, each: float, in_all: float) -> bytes:
        """A worker has `each` seconds to take it, and as many to answer. Raises Silence."""
        with self._faults(in_all + _MARGIN):
            handle = await (await self._connect()).start_activity(
                _ACTIVITY,
                request,
                id=uuid.uuid4().hex,
                task_queue=queue,
                result_type=bytes,
                schedule_to_start_timeout=timedelta(seconds=each),
                start_to_close_timeout=timedelta(seconds=each),
                schedule_to_close_timeout=timedelta(seconds=in_all),
                retry_policy=RetryPolicy(maximum_attempts=1),
            )
            try:
                reply: object = await handle.result()
            except (ActivityFailureError, InvalidTag, ValueError) as error:
                if isinstance(error, ActivityFailureError) and not isinstance(
                    error.cause, ApplicationError
                ):
                    raise Silence from None
                raise Misfit(f"A worker {OTHER_KEY}") from None
        if not isinstance(reply, bytes):  # With no payload at all, the codec was never asked.
            raise Silence
        return reply

    async def pollers(self, queue: str, timeout: float) -> list[str]:
        """Those that have asked for its work of late. Raises NoServer."""
        with self._faults(timeout):
            found = await (await self._connect()).workflow_service.describe_task_queue(
                DescribeTaskQueueRequest(
                    namespace=self._access.settings.namespace,
                    task_queue=TaskQueue(name=queue),
                    task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
                )
            )
        times = {each.identity: each.last_access_time.ToSeconds() for each in found.pollers}
        newest = min(max(times.values(), default=0), time.time())
        return sorted(name for name, at in times.items() if newest - at < _POLLED_WITHIN)

    async def serve(
        self, queue: str, reply: Callable[[bytes], Awaitable[bytes]], at_once: int
    ) -> None:
        """Until it is cancelled. Raises NoServer."""

        @activity.defn(name=_ACTIVITY)
        async def answer(request: bytes) -> bytes:
            return await reply(request)

        with self._faults(None):
            worker = Worker(
                await self._connect(),
                task_queue=queue,
                activities=[answer],
                max_concurrent_activities=at_once,
                graceful_shutdown_timeout=timedelta(seconds=1),
            )
            # The SDK shuts down in order only if its own task is left alone.
            running = asyncio.ensure_future(worker.run())
            try:
                await asyncio.shield(running)
            finally:
                with anyio.move_on_after(3, shield=True):
                    await asyncio.sleep(0)
                    await worker.shutdown()

    async def _connect(self) -> Client:
        async with self._connecting:
            self._client = self._client or await self._new_client()
        return self._client

    async def _new_client(self) -> Client:
        access, settings = self._access, self._access.settings
        ca, certificate, key = access.pems
        is_implied = bool(access.api_key or any(access.pems) or settings.tls_server_name)
        tls = TLSConfig(ca, settings.tls_server_name, certificate, key)
        seal = Seal(access.key, access.pool, is_worker=bool(self._worker))
        return await Client.connect(
            access.server,
            namespace=settings.namespace,
            api_key=access.api_key,
            tls=(is_implied if settings.tls is None else settings.tls) and tls,
            data_converter=DataConverter(payload_codec=seal),
            identity=self._worker or "wakegate gateway",
            runtime=_runtime(),
            connect_timeout=timedelta(seconds=10),
            retry_config=RetryConfig(max_retries=2),
            keep_alive_config=KeepAliveConfig(interval_millis=15_000, timeout_millis=10_000),
            payload_limits=PayloadLimitsConfig(payloads_warn_size=0),
        )

    @contextmanager
    def _faults(self, timeout: float | None) -> Iterator[None]:
        try:
            with anyio.fail_after(timeout):
                yield
        except TimeoutError:
            raise self._no_server("it does not answer") from None
        except RPCError as error:
            raise self._no_server(error.message, _FIXES.get(error.status, _USUAL_FIX)) from None
        except asyncio.CancelledError as error:
            if isinstance(error.__cause__, RPCError):  # How the SDK tells of a dropped call.
                raise self._no_server("it dropped the connection") from None
            raise
        except (RuntimeError, ValueError) as error:
            # The SDK's core prints a nest of structs, with the cause innermost.
            inner = str(error).rpartition("error: ")[2]
            *_, cause = inner, *re.findall(r'message: "([^"]+)"', inner)
            raise self._no_server(cause) from None

    def _no_server(self, cause: str, fix: str = _USUAL_FIX) -> NoServer:
        problem = f"The Temporal server at {self._access.server} cannot be used"
        return NoServer(f"{problem}: {one_line(cause, 200).rstrip('.')}. {fix}")
