"""Runs a connection for each bot that is listened to, and answers what they put in the inbox."""

import math
from collections.abc import Callable
from contextlib import suppress

import anyio
import structlog
from anyio.abc import TaskGroup

from cron.records.chat import Received
from cron.support.errors import StoreError
from gateway.chat.connection import Connection
from gateway.chat.listener import Listener
from gateway.config.channels import ChannelSettings
from gateway.delivery.account import Account
from gateway.delivery.channel import DeliveryError
from gateway.service.core import Service

# Updates are answered in order, but one that takes longer than this is not waited for.
_IN_ORDER_FOR = 0.4
_STORE_RETRY = 2.0

log = structlog.get_logger()


class Door:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._connections: dict[tuple[str, ...], tuple[Connection, anyio.CancelScope]] = {}
        self._has_updates = anyio.Event()
        self._being_answered: set[int] = set()

    async def run(self) -> None:
        listening = self._service.listening
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._empty_inbox, tasks)
            while True:
                changed = listening.changed
                with anyio.move_on_after(self._connect(tasks)):
                    await changed.wait()

    def _connect(self, tasks: TaskGroup) -> float:
        """Starts and stops connections to match the config. Returns when to look again."""
        service, (wanted, look_again) = self._service, self._wanted()
        directory, problems = service.loaded.routing.directory, service.listening.problems
        names: dict[tuple[str, ...], list[str]] = {}
        for name in problems.keys() - wanted.keys():
            del problems[name]
        for name, settings in wanted.items():
            try:
                listener = _listener(settings.kind, directory.account(settings))
            except DeliveryError as error:
                problems[name] = str(error)
                continue
            names.setdefault(listener.address, []).append(name)
            if listener.address not in self._connections:
                connection = Connection(service, listener, lambda: self._has_updates.set())
                self._connections[listener.address] = connection, anyio.CancelScope()
                tasks.start_soon(_run_in, *self._connections[listener.address])
        for address, (connection, scope) in list(self._connections.items()):
            connection.names = names.get(address, [])
            if not connection.names:
                scope.cancel()
                del self._connections[address]
        return look_again

    def _wanted(self) -> tuple[dict[str, ChannelSettings], float]:
        """The channels that listen or are being paired, and the seconds until a code expires."""
        service, now = self._service, self._service.clock.now()
        pairings = {
            name: pairing
            for name, pairing in service.listening.pairings.items()
            if pairing.expires_at > now and not pairing.ended.is_set()
        }
        wanted = {name: pairing.settings for name, pairing in pairings.items()}
        soonest = min((pairing.expires_at for pairing in pairings.values()), default=math.inf)
        return wanted | service.loaded.routing.directory.listening, soonest - now

    async def _empty_inbox(self, tasks: TaskGroup) -> None:
        while True:
            self._has_updates, busy = anyio.Event(), set(self._being_answered)
            try:
                waiting = await self._service.read(lambda tx: tx.inbox.unanswered())
            except StoreError:
                await anyio.sleep(_STORE_RETRY)
                continue
            for item in (item for item in waiting if item.id not in busy):
                self._being_answered.add(item.id)
                tasks.start_soon(self._answer, item, done := anyio.Event())
                with anyio.move_on_after(_IN_ORDER_FOR):
                    await done.wait()
            await self._has_updates.wait()

    async def _answer(self, item: Received, done: anyio.Event) -> None:
        from gateway.chat.answer import answer

        turn = None
        try:
            turn = await answer(self._service, item, on_answered=done.set)
        except StoreError as error:  # It stays in the inbox, as far as it got.
            log.error("update_not_answered", channel=item.channel, error=str(error))
            await anyio.sleep(_STORE_RETRY)
            self._has_updates.set()
        except Exception:
            log.exception("update_crashed", channel=item.channel)
        finally:
            self._being_answered.discard(item.id)
            done.set()
        for connection, _ in list(self._connections.values()):
            if turn and turn.has_closed_menu and item.channel in connection.names:
                with suppress(DeliveryError):  # The buttons that stay say that they are stale.
                    await connection.listener.remove_buttons(item.update)


def _listener(kind: str, account: Account) -> Listener:
    from gateway.chat.listeners import ntfy, slack, telegram

    kinds: dict[str, Callable[[Account], Listener]] = {
        "telegram": telegram.TelegramListener,
        "slack": slack.SlackListener,
        "ntfy": ntfy.NtfyListener,
    }
    return kinds[kind](account)


async def _run_in(connection: Connection, scope: anyio.CancelScope) -> None:
    with scope:
        await connection.run()
