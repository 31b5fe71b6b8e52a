"""One update being answered. It acts once, in the same commit that says so in the inbox."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from cron.ledger.history import record_action
from cron.ledger.mail import post
from cron.records.chat import Button, Received
from cron.records.reasons import Reason
from cron.records.run import Detail
from cron.store import Tx
from cron.support.errors import Conflict, Overloaded
from cron.support.units import HOUR
from gateway.config.channels import ChannelSettings
from gateway.delivery.buttons import Choice, offer
from gateway.service.core import Service
from gateway.service.operation import OPERATIONS, Json

STALE = "That button is stale: it has been used, or it has expired."


class Turn:
    def __init__(
        self,
        service: Service,
        item: Received,
        settings: ChannelSettings,
        on_answered: Callable[[], None],
    ) -> None:
        self.service, self.item, self.settings = service, item, settings
        self.update, self.channel, self._on_answered = item.update, item.channel, on_answered
        self.button: Button | None = None
        self.has_closed_menu = False
        # A name for the choices of its answer that exclude each other.
        self.menu = uuid.uuid4().hex

    @property
    def who(self) -> str:
        user, name = self.update.user, self.update.user_name
        known = f"{name} ({user})" if name else user
        return f"{known or 'a subscriber'} on {self.channel}"

    @property
    def slash(self) -> str:
        """What a command starts with in this chat."""
        return "!" if self.settings.kind == "slack" else "/"

    async def replied_run(self) -> str | None:
        """The run whose message this one replies to."""
        replies_to = self.update.replies_to
        return await self.service.read(lambda tx: tx.sent_messages.run_id(self.channel, replies_to))

    async def get(self, path: str, /, **given: Any) -> Json:
        """An operation that changes nothing. A path with no leading slash is under /api/crons/."""
        return await self._call(self.service, "GET", path, given)

    async def post(self, path: str, /, **given: Any) -> Json:
        """A POST that is safe to repeat, or to lose in a crash."""
        return await self._call(self.service, "POST", path, given)

    async def act(self, path: str, did: str, /, *, log_in: str | None = None, **given: Any) -> Json:
        """An operation that changes something. `did` is what, as in "paused it".

        With `log_in`, a job's id, the job's history says who did it. Others say so themselves.
        """
        acted = replace(self.item, state="acted", did=did)

        def mark(tx: Tx) -> None:
            self._use_button(tx)
            tx.inbox.save(acted)
            if log_in:
                self.log(tx, log_in, did)

        result = await self._call(self.service.also_writing(mark), "POST", path, given)
        self.has_closed_menu = bool(self.button and self.button.menu)
        return result

    async def close_menu(self) -> None:
        """Uses up the tapped menu with no action, as Cancel does."""
        await self.service.write(self._use_button)
        self.has_closed_menu = True

    def _use_button(self, tx: Tx) -> None:
        if self.button:
            if (current := tx.buttons.get(self.button.token)) is None or current.is_used:
                raise Conflict(STALE)
            tx.buttons.use(self.button)

    def log(self, tx: Tx, job_id: str, did: str) -> None:
        job, setup, now = tx.jobs.find(job_id), self.service.setup, self.service.clock.now()
        what = f"{self.who} {did}"
        tx.jobs.save(record_action(tx, setup, job, Reason.ACTION, what, Detail(), now))

    async def charge(self) -> None:
        """Counts it among the requests that can cost money. Raises Overloaded past the limit."""
        most, at = self.settings.hourly_requests, self.item.at

        def count(tx: Tx) -> None:
            tx.inbox.mark_costly(self.item)
            if tx.inbox.count_since(self.channel, at - HOUR, at, costly=True) > most:
                raise Overloaded(
                    f"This chat has had its {most} runs, replies and watches for the hour. Try "
                    f"later, or raise requests_per_hour under [channels.{self.channel}]."
                )

        await self.service.write(count)

    async def say(self, text: str, choices: Sequence[Choice] = ()) -> None:
        """Ends the turn, with a message unless `text` is empty."""
        setup, now = self.service.setup, self.service.clock.now()
        text, under = setup.secrets.mask(text), self.update.answer_under
        answered = replace(self.item, state="answered", update=replace(self.update, text=""))

        def work(tx: Tx) -> None:
            tx.inbox.save(answered)
            if self.button and self.settings.kind == "ntfy":
                tx.buttons.use(self.button)
            buttons = offer(tx, self.channel, self.settings, choices, now)
            to = [self.channel] if text else []
            post(tx, setup, None, None, "answer", text, to, now, reply_to=under, buttons=buttons)

        await self.service.write(work)
        self._on_answered()

    async def _call(self, service: Service, method: str, path: str, given: Json) -> Json:
        path = path if path.startswith("/") else f"/api/crons/{path}".rstrip("/")
        result = await OPERATIONS[method, path].call(service, given)
        plain: Json = msgspec.json.decode(msgspec.json.encode(result, enc_hook=str))
        return plain
