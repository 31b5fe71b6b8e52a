"""--monitor-mail: each mail that arrives in an IMAP folder."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from cron.definition.declare import Declared, Problem, Text, fault, option
from cron.formats import Format
from cron.sources import Source
from cron.sources.imap.address import USUAL_PASSWORD, Address
from cron.support.errors import Refusal, SourceError
from cron.support.notice import Notice, message_of
from cron.support.text import VARIABLE

if TYPE_CHECKING:
    from cron.ports import SourceRequest
    from cron.records.look import Page
    from cron.setup import Setup

_NO_EXTRA = Notice(
    "{--monitor-mail} needs IMAPClient, which the plain install leaves out. Run `pip install "
    "'wakegate[mail]'` in wakegate's environment."
)


class Mail(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_mail: Annotated[
            Text | None,
            option(
                "monitor",
                "wake for new mail, as in imaps://me@host/INBOX",
                "ADDRESS",
                chat="mail",
            ),
        ] = None
        monitor_mail_token: Annotated[
            Text | None,
            option(
                "monitor",
                "sign in to the mailbox with the OAuth token that this prints",
                "'SHELL'",
                chat="commands",
            ),
        ] = None

    options: Options
    OPTION, IS_REMOTE, SCHEMES, LISTENS = "monitor_mail", True, ("imaps", "imap"), True
    RECORD = "mail"
    FIELDS = ("subject", "sender", "address", "to", "date", "attachments", "body")

    @property
    def _address(self) -> Address:
        return Address.of(self.options.monitor_mail or "")

    @property
    def name(self) -> str:
        return "mail"

    @property
    def is_log(self) -> bool:
        return True

    @property
    def variables(self) -> list[str]:
        if self.options.monitor_mail_token:
            return []
        return VARIABLE.findall(self.options.monitor_mail or "") or [USUAL_PASSWORD]

    @property
    def identity(self) -> tuple[object, ...]:
        """Its position knows the folder, and whether another address leads to the same mail."""
        return ()

    def problems(self, format: Format) -> Iterator[Problem]:
        yield from super().problems(format)
        if not self.options.monitor_mail:
            return
        try:
            if self._address.variable and self.options.monitor_mail_token:
                yield fault(
                    "monitor_mail", "Give {--monitor-mail} a password or a token, not both."
                )
        except Refusal as refusal:
            yield "monitor_mail", message_of(refusal)
        if self.spec.monitor_ignore:
            yield fault(
                "monitor_ignore", "{--monitor-mail} has no changes to ignore. Use {--when}."
            )

    def check(self, setup: "Setup") -> list[str]:
        if not find_spec("imapclient"):
            raise Refusal(_NO_EXTRA, field="monitor_mail")
        return setup.secrets.unset(self.variables)

    async def read(self, request: "SourceRequest") -> "Page":
        if not find_spec("imapclient"):
            raise SourceError(_NO_EXTRA)
        from cron.sources.imap.read import read

        return await read(request, self._address, self.options.monitor_mail_token)

    async def listen(self, request: "SourceRequest", on_change: Callable[[], object]) -> None:
        if find_spec("imapclient"):
            from cron.sources.imap.idle import listen

            await listen(request, self._address, self.options.monitor_mail_token, on_change)
