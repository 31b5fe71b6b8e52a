"""The gateway's side of one pool: find a worker, hand it a task, and collect the answer."""

import math
import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import anyio

from cron.definition.spec import JobSpec
from cron.records.task import Answer, Task
from cron.support.errors import PoolDown, WorkerLost
from cron.support.memory import bodies
from cron.support.memory.spool import Spool
from gateway import __version__
from gateway.pools import wire
from gateway.pools.faults import Misfit, NoServer, Silence

if TYPE_CHECKING:
    from gateway.pools.temporal import Link

# Other runs wait their turn here, and not in Temporal.
_OFFERS_AT_ONCE = 16
# A fetch that outlives this many workers may be what kills them.
_MOST_WORKERS = 3
# With this many misfits and no other reply, there is no use in waiting.
_MOST_MISFITS = 8
_PAUSE = 0.25
# For a reply that someone is waiting for, or that a stopping gateway can spare.
SHORT_WAIT = 4.0
# So that doctor does not wait again for each job of a silent pool.
_UNCHECKED_FOR = 10.0


class Pool:
    def __init__(self, name: str, link: "Link", patience: float) -> None:
        self.name, self.link, self._times = name, link, wire.Times(patience)
        self._offers = anyio.Semaphore(_OFFERS_AT_ONCE)
        self._heard_at = self._unchecked_at = -math.inf
        self._fault = Silence()

    async def ask(
        self, queue: str, request: wire.Request, each: float, in_all: float
    ) -> tuple[wire.Envelope, wire.Reply]:
        """Raises Silence."""
        sent = wire.Envelope(os.urandom(16), __version__, "", wire.encode(request))
        got = wire.decode(
            await self.link.call(queue, wire.encode(sent), each, in_all), wire.Envelope
        )
        if got.id != sent.id:  # An old reply, played again.
            raise Silence
        if got.version != __version__ and not isinstance(request, wire.Hello):
            raise Misfit(other_version(got))
        return got, wire.decode(got.message, wire.Reply)

    async def perform(
        self, task: Task, given: Spool | None, is_repeatable: bool, note: Callable[[str], object]
    ) -> Answer:
        """Raises PoolDown or WorkerLost."""
        # Nothing is lost by giving a fetch to another worker early.
        silence = self._times.patience * (2 / 3 if is_repeatable else 1)
        for _ in range(_MOST_WORKERS if is_repeatable else 1):
            worker, ticket = await self._ticket()
            note(f"{self.name}/{worker}")
            try:
                answer = await self._collect(ticket, wire.encode(task), given, silence)
            except anyio.get_cancelled_exc_class():
                with anyio.move_on_after(SHORT_WAIT, shield=True), suppress(Silence):
                    await self.ask(ticket.queue, wire.Stop(ticket.id), SHORT_WAIT, SHORT_WAIT)
                raise
            if answer:
                return await _opened(answer)
        then = "So had others before it." if is_repeatable else "Its script is not run again."
        raise WorkerLost(f"Worker '{worker}' of pool '{self.name}' stopped or was cut off. {then}")

    async def check(self, spec: JobSpec) -> wire.Checked:
        """What a worker finds wrong with the job. Raises PoolDown."""
        if anyio.current_time() - self._unchecked_at > _UNCHECKED_FOR:
            try:
                queue = wire.pool_queue(self.name)
                got, checked = await self.ask(queue, wire.Check(spec), SHORT_WAIT, SHORT_WAIT)
                if not isinstance(checked, wire.Checked):
                    return wire.Checked([], [f"Worker '{got.worker}' failed. Read its log."])
                if spec.monitor_path:
                    checked.warnings.extend(await self._file_warnings(queue))
                return checked
            except Silence as fault:
                self._fault, self._unchecked_at = fault, anyio.current_time()
        raise self.down(self._fault)

    async def _file_warnings(self, queue: str) -> list[str]:
        names = {each.rpartition("/")[0] for each in await self.link.pollers(queue, SHORT_WAIT)}
        return [
            f"Any worker of pool '{self.name}' may take a look, and it has several. Unless they "
            "share --monitor-path, give the machine that has it a pool of its own."
        ] * (len(names) > 1)

    def down(self, fault: Silence) -> PoolDown:
        if isinstance(fault, NoServer | Misfit):
            return PoolDown(f"Pool '{self.name}' cannot be reached. {fault}")
        start = f"Start one with `wakegate worker {self.name}`."
        return PoolDown(f"Pool '{self.name}' has no worker that answers. {start}")

    async def _ticket(self) -> tuple[str, wire.Ticket]:
        """A full pool is waited for, as a local place is. Raises PoolDown for a silent one."""
        times, began, misfits = self._times, anyio.current_time(), 0
        queue, offer = wire.pool_queue(self.name), wire.Offer(times.patience)
        async with self._offers:
            while anyio.current_time() - max(began, self._heard_at) < times.patience:
                try:
                    got, reply = await self.ask(queue, offer, times.offer, 2 * times.offer)
                except Silence as fault:
                    self._fault, misfits = fault, misfits + isinstance(fault, Misfit)
                    if misfits >= _MOST_MISFITS and self._heard_at < began - times.patience:
                        break
                    await anyio.sleep(_PAUSE)
                else:
                    self._heard_at = anyio.current_time()
                    if isinstance(reply, wire.Ticket):
                        return got.worker, reply
        raise self.down(self._fault)

    async def _collect(
        self, ticket: wire.Ticket, task: bytes, given: Spool | None, silence: float
    ) -> Spool | None:
        """None if the worker is lost."""
        sizes, answer, offset = (len(task), given.size if given else 0), bodies.spool(), 0
        pieces = _pieces(task, given)
        while True:
            data = await anext(pieces, b"")
            request = wire.Exchange(ticket.id, sizes, offset, data, answer.size)
            reply = await self._insist(ticket.queue, request, silence)
            offset += len(data)
            if isinstance(reply, wire.Piece):
                await answer.write(reply.data)
                if answer.size >= reply.total:
                    return answer
            elif not isinstance(reply, wire.NotYet):
                return None

    async def _insist(self, queue: str, request: wire.Exchange, silence: float) -> wire.Reply:
        """Repeats it, through a restart of the server too. A slow link gets longer next time."""
        wait = self._times.exchange
        with anyio.move_on_after(silence):
            while True:
                with suppress(Silence):
                    return (await self.ask(queue, request, wait, wait))[1]
                wait = 2 * self._times.exchange
                await anyio.sleep(_PAUSE)
        return wire.Gone()


def other_version(got: wire.Envelope) -> str:
    return (
        f"Worker '{got.worker}' is wakegate {got.version}, and the gateway is {__version__}. "
        "Install the same version on both."
    )


async def _pieces(task: bytes, given: Spool | None) -> AsyncIterator[bytes]:
    for start in range(0, len(task), wire.PIECE):
        yield task[start : start + wire.PIECE]
    if given:
        for start in range(0, given.size, wire.PIECE):
            yield await given.read(wire.PIECE, start)


async def _opened(answer: Spool) -> Answer:
    """Raises SourceError."""
    await bodies.push_back(answer)
    return cast(Answer, wire.decode(await bodies.admit(answer), Answer))
