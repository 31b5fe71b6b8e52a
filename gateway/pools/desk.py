"""A worker's side: its tickets, and the tasks that they have started."""

import secrets
from collections.abc import Callable
from typing import cast

import anyio
import anyio.to_thread
import structlog
from anyio.abc import TaskGroup

from cron.ports import Clock
from cron.records.task import Answer, Failure, Task
from cron.setup import Setup
from cron.sources.checks import check_here
from cron.steps.context import Context
from cron.steps.reading import answer_to
from cron.support.cancel import CancelEvent, Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.memory.spool import Spool
from cron.support.places import Places
from gateway import __version__
from gateway.pools import wire

# With those whose answers are kept, in case a reply was lost.
_MOST_TICKETS = 4096
_TO_END = 3.0

log = structlog.get_logger()


class _Errand:
    """One ticket's task, from its first byte to its answer."""

    def __init__(self, setup: Setup, times: wire.Times) -> None:
        self.setup, self.times, self.cancel = setup, times, CancelEvent()
        self.task, self.given = Spool(setup.scratch), Spool(setup.scratch)
        self.answer: Spool | None = None
        self.has_arrived, self.is_over = anyio.Event(), anyio.Event()
        self.is_collected = False
        self.lease = anyio.CancelScope(deadline=anyio.current_time() + times.lease)
        # The job and the run, unless it is a test.
        self.of: tuple[str, str] | None = None


class Desk:
    def __init__(
        self, name: str, queue: str, clock: Clock, tasks: TaskGroup, setup: Callable[[], Setup]
    ) -> None:
        self._name, self._queue, self._clock = name, queue, clock
        self._tasks, self._setup = tasks, setup
        self.places, self.room = Places(), anyio.CapacityLimiter(1)
        self._errands: dict[str, _Errand] = {}

    async def reply(self, sealed: bytes) -> bytes:
        got: wire.Envelope = wire.decode(sealed, wire.Envelope)
        reply: wire.Reply = wire.Presence(self.room.borrowed_tokens)
        try:
            if got.version == __version__:
                reply = await self._reply(wire.decode(got.message, wire.Request)) or reply
            else:
                log.warning("gateway_refused", error=f"It is {got.version}, not {__version__}.")
        except Exception:  # Temporal would show its text to the server.
            log.exception("reply_crashed")
            reply = wire.Gone()
        return wire.encode(wire.Envelope(got.id, __version__, self._name, wire.encode(reply)))

    async def drain(self, grace: float) -> None:
        """Gives tasks `grace` seconds, then ends them, and lets their gateway hear of it."""
        with anyio.move_on_after(grace):
            await self._until_collected()
        self.interrupt_all()
        with anyio.move_on_after(_TO_END):
            await self._until_collected()

    def interrupt_all(self) -> None:
        for errand in self._errands.values():
            errand.cancel.set("interrupted")

    async def _until_collected(self) -> None:
        while not all(each.is_collected for each in self._errands.values()):  # noqa: ASYNC110
            await anyio.sleep(0.1)

    async def _reply(self, request: wire.Request) -> wire.Reply | None:
        if isinstance(request, wire.Hello):
            return None
        if isinstance(request, wire.Offer):
            return await self._offer(wire.Times(request.patience))
        if isinstance(request, wire.Check):
            return await anyio.to_thread.run_sync(self._check, request, abandon_on_cancel=True)
        if not (errand := self._errands.get(request.ticket)):
            return wire.Gone()
        if isinstance(request, wire.Exchange):
            return await self._exchange(errand, request)
        errand.cancel.set()
        errand.is_collected = True
        with anyio.move_on_after(_TO_END):
            await errand.is_over.wait()
        return wire.Gone()

    def _check(self, request: wire.Check) -> wire.Checked:
        setup = self._setup()
        found = check_here(request.spec, setup)

        def told(text: object) -> str:
            return f"On worker '{self._name}': {setup.secrets_for(request.spec).mask(str(text))}"

        refusals = [(refusal.field, told(refusal)) for refusal in found.refusals]
        return wire.Checked(refusals, list(map(told, found.warnings)))

    async def _offer(self, times: wire.Times) -> wire.Ticket | wire.NotYet:
        ticket, errand = secrets.token_hex(16), _Errand(self._setup(), times)
        with anyio.move_on_after(times.for_a_place):
            if len(self._errands) >= _MOST_TICKETS:
                await anyio.sleep_forever()
            await self.room.acquire_on_behalf_of(errand)
            self._errands[ticket] = errand
            self._tasks.start_soon(self._hold, ticket, errand)
            self._tasks.start_soon(self._work, errand)
            return wire.Ticket(ticket, self._queue)
        return wire.NotYet()

    async def _hold(self, ticket: str, errand: _Errand) -> None:
        with errand.lease:
            await anyio.sleep_forever()
        del self._errands[ticket]
        if errand.has_arrived.is_set() and not errand.is_over.is_set():
            log.warning("task_ended", error="Its gateway has stopped asking for it.")
        errand.cancel.set("interrupted")

    async def _exchange(self, errand: _Errand, request: wire.Exchange) -> wire.Reply:
        errand.lease.deadline = anyio.current_time() + errand.times.lease
        task, given = errand.task, errand.given
        is_new = request.offset == task.size + given.size and not errand.has_arrived.is_set()
        if request.data and is_new:
            await (task if task.size < request.sizes[0] else given).write(request.data)
        if (task.size, given.size) != request.sizes and not errand.is_over.is_set():
            return wire.NotYet()
        errand.has_arrived.set()
        with anyio.move_on_after(errand.times.for_an_answer) as waiting:
            await errand.is_over.wait()
        if waiting.cancelled_caught:
            return wire.NotYet()
        if not (answer := errand.answer):
            errand.is_collected = True
            return wire.Gone()
        data = await answer.read(wire.PIECE, request.wanted)
        errand.is_collected |= request.wanted + len(data) >= answer.size
        return wire.Piece(data, answer.size)

    async def _work(self, errand: _Errand) -> None:
        try:
            with errand.cancel.scope():
                await errand.has_arrived.wait()
            if not errand.cancel.why:
                with bodies.scope(errand.setup.scratch):
                    errand.answer = await self._answer(errand)
        except Stopped:
            pass
        finally:
            errand.task = errand.given = Spool(errand.setup.scratch)
            errand.has_arrived.set()
            errand.is_over.set()
            self.room.release_on_behalf_of(errand)

    async def _answer(self, errand: _Errand) -> Spool:
        """Raises Stopped."""
        hidden, answer = errand.setup.secrets, bodies.spool()
        try:
            task = cast(Task, wire.decode(await errand.task.read(), Task))
            hidden = errand.setup.secrets_for(task.job.spec)
            await self._end_earlier_runs(errand, task)
            context = Context(
                errand.setup, self._clock, self.places, hidden, errand.cancel, task.is_dry
            )
            given = errand.given if errand.given.size else None
            answer.add(wire.encode(await answer_to(context, task, given)))
            if answer.size > bodies.TINY:
                await answer.flush()
            log.debug("task_done", job=task.job.name, work=task.work, bytes=answer.size)
        except Stopped:
            raise
        except Exception as error:
            if not isinstance(error, SourceError):
                log.exception("task_crashed")
            problem = f"Worker '{self._name}' failed: {type(error).__name__}: {error}"
            answer = bodies.spool()
            answer.add(wire.encode(Answer(failure=Failure(ascii(hidden.mask(problem))[1:-1]))))
        return answer

    async def _end_earlier_runs(self, errand: _Errand, task: Task) -> None:
        """A job has one live run, so an earlier one's gateway has died."""
        if task.is_dry:
            return
        errand.of = (task.job.id, task.run.id)
        for other in [each for each in self._errands.values() if not each.is_over.is_set()]:
            if other.of and other.of[0] == task.job.id and other.of[1] < task.run.id:
                other.cancel.set("interrupted")
                with anyio.move_on_after(_TO_END):
                    await other.is_over.wait()
