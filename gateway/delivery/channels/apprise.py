"""Email and a hundred other services, through Apprise.

Each attempt is a process of its own: Apprise blocks in ways that no thread can be cancelled out
of, and its plugins would stay in the daemon's memory for good.
"""

import re
import sys
from pathlib import Path

import anyio.to_thread
from msgspec.structs import replace

from cron.support.http.network import VARIABLES
from cron.support.processes.process import run_process
from cron.support.text import decode, one_line
from cron.support.units import MIB
from gateway.delivery.account import Account
from gateway.delivery.channel import NO_PICTURES, DeliveryError, Mail
from gateway.delivery.exchange import to_json
from gateway.delivery.text.markdown import has_markup, parse
from gateway.delivery.text.render import HTML, ZERO_WIDTH_SPACE, render
from gateway.delivery.text.split import Limit

DEADLINE = 60.0
EMAIL_LIMIT = Limit(30_000, len)
# Apprise cuts a part again for a service that takes less.
LIMIT = Limit(4000, lambda text: len(text) + text.count("@") + text.count("<"))

_SENDER = str(Path(__file__).with_name("apprise_sender.py"))
_UNUSABLE_URL = 3
_TYPES = {"alert": "failure", "recovery": "success", "approval": "warning"}
_PING = re.compile(r"@(?=(?:everyone|here|channel|all|room)\b)|<(?=[!@])", re.I)


class Apprise:
    def __init__(self, account: Account) -> None:
        self._url, secrets = account.url(), account.secrets
        self._env = secrets.script_env | {n: v for n in VARIABLES if (v := secrets.get(n))}
        self._quote = account.exchange("Apprise").quote
        self.destination = self._url.partition("://")[0] + "://…"

    async def send(self, mail: Mail) -> None:
        if mail.link:
            mail = replace(mail, message=f"{mail.message}\n\n{mail.link}")
        body, body_format = await anyio.to_thread.run_sync(_body, mail.message, is_email(self._url))
        request = {
            "url": self._url,
            "title": one_line(mail.job_name, 100),
            "body": body,
            "format": body_format,
            "type": _TYPES.get(mail.kind, "info"),
            "pictures": {picture.file_name: picture.base64 for picture in mail.pictures},
            "no_pictures": NO_PICTURES,
        }
        try:
            # -P keeps this folder off the import path, where this file would hide the library.
            finished = await run_process(
                [sys.executable, "-P", _SENDER],
                cwd="/",
                env=self._env,
                timeout=DEADLINE,
                stdin=to_json(request),
                max_output=MIB,
            )
        except OSError as error:
            raise DeliveryError(f"Apprise could not be started: {error.strerror}.") from None
        if finished.ending == "timeout":
            raise DeliveryError(
                f"Apprise did not finish within {DEADLINE:g} s. Check the network and the address."
            )
        if finished.code != 0:
            said = decode(finished.stdout) or decode(finished.stderr).strip().rpartition("\n")[2]
            raise self._failure(finished.code, self._quote(said) or "it gave no reason")

    def _failure(self, code: int | None, said: str) -> DeliveryError:
        if code == _UNUSABLE_URL:
            return DeliveryError(
                f"Apprise cannot use the {self.destination} URL. "
                "Compare it with that service's page in Apprise's manual."
            )
        return DeliveryError(f"Apprise could not send: {said}. Check the URL and its credentials.")


def is_email(url: str) -> bool:
    return url.lower().startswith(("mailto://", "mailtos://"))


def _body(message: str, is_for_email: bool) -> tuple[str, str]:
    if not is_for_email:
        return _PING.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", message), "text"
    if not has_markup(blocks := parse(message)):
        return message, "text"
    markup = render(blocks, HTML, spare=EMAIL_LIMIT.most).replace("\n", "<br>")
    return f'<div style="white-space: pre-wrap">{markup}</div>', "html"
