"""A connection to one folder, opened read-only. IMAPClient blocks, so each call takes a thread."""

import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple, TypeVar, TypeVarTuple

import anyio
import anyio.to_thread
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from cron.ports import SourceRequest
from cron.sources.imap.address import USUAL_PASSWORD, Address
from cron.sources.script_runner import run_command
from cron.support.errors import Refusal, SourceError, did_you_mean
from cron.support.http.network import Network, tls_context
from cron.support.text import decode, one_line

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

# Seconds that the server may be silent, and that one step may take in all.
SILENCE, LONGEST_STEP = 30.0, 120.0


class Folder(NamedTuple):
    """Under another `validity`, the UIDs mean other mails. Not every server tells `next_uid`."""

    validity: int
    next_uid: int | None
    mails: int


class Connection:
    client: IMAPClient

    def __init__(self, address: Address, secret: str, *, is_token: bool) -> None:
        self.address, self._secret, self._is_token = address, secret, is_token
        # A limiter of its own, so that a server that hangs takes no thread from anything else.
        self._thread, self._is_closed = anyio.CapacityLimiter(1), False

    async def call(self, function: Callable[[*Args], Result], *args: *Args) -> Result:
        """Raises SourceError."""
        host = self.address.host
        try:
            with anyio.fail_after(LONGEST_STEP):
                return await anyio.to_thread.run_sync(
                    function, *args, abandon_on_cancel=True, limiter=self._thread
                )
        except ssl.SSLCertVerificationError as error:
            raise SourceError(
                f"The certificate of {host} is not trusted: {error.verify_message}. Check the "
                "server's name, or name your own authority in SSL_CERT_FILE."
            ) from None
        except TimeoutError:
            raise SourceError(f"{host} did not answer in time.", may_pass=True) from None
        except (OSError, IMAPClientError, ValueError) as error:
            is_plain = getattr(error, "reason", "") == "WRONG_VERSION_NUMBER"
            fix = " If this port uses STARTTLS, write imap:// for imaps://." * is_plain
            problem = f"The mail at {host} could not be read: {self._said(error)}."
            raise SourceError(problem + fix, may_pass=not is_plain) from None

    def open(self, cert_file: str | None, cert_dir: str | None) -> None:
        """No password leaves the machine in the clear."""
        address = self.address
        try:
            context = tls_context(cert_file, cert_dir)
        except Refusal as refusal:
            raise SourceError(str(refusal)) from None
        is_tls = address.scheme == "imaps"
        self.client = IMAPClient(
            address.host, address.port, ssl=is_tls, ssl_context=context, timeout=SILENCE
        )
        self.client.normalise_times = False
        if self._is_closed:  # The run was cancelled meanwhile.
            return self.close()
        if not (is_tls or address.is_local):
            if not self.client.has_capability("STARTTLS"):
                raise SourceError(f"{address.host} offers no STARTTLS. Use imaps://.")
            self.client.starttls(context)
        return self._sign_in()

    def _sign_in(self) -> None:
        client, user = self.client, self.address.user
        try:
            if self._is_token:
                client.oauth2_login(user, self._secret)
            elif client.has_capability("AUTH=PLAIN"):  # Unlike LOGIN, it takes any character.
                client.plain_login(user, self._secret)
            else:
                client.login(user, self._secret)
        except LoginError as error:
            if isinstance(error.__context__, IMAPClientAbortError) or "UNAVAILABLE" in str(error):
                raise
            fix = (
                "Check that --monitor-mail-token prints a current access token."
                if self._is_token
                else f"Check the user, and {self.address.variable or USUAL_PASSWORD} in .env. Many "
                "services need an app password, or OAuth with --monitor-mail-token."
            )
            problem = f"{self.address.host} refused the sign-in of {user}: {self._said(error)}."
            raise SourceError(f"{problem} {fix}") from None

    def examine(self) -> Folder:
        name = self.address.folder
        try:
            told = self.client.select_folder(name, readonly=True)
        except IMAPClientError:
            if name in (names := [each for *_, each in self.client.list_folders()]):
                raise
            hint = did_you_mean(name, names) or f" It has {one_line(', '.join(names))}."
            raise SourceError(f"The mailbox has no folder '{name}'.{hint}") from None
        return Folder(told.get(b"UIDVALIDITY", 0), told.get(b"UIDNEXT"), told.get(b"EXISTS", 0))

    def close(self) -> None:
        """Also ends a call that waits in its thread."""
        self._is_closed = True
        if hasattr(self, "client"):
            with suppress(OSError):
                self.client.socket().shutdown(socket.SHUT_RDWR)
            self.client.socket().close()

    def _said(self, error: Exception) -> str:
        said = getattr(error, "strerror", None) or str(error)
        return one_line(said.replace(self._secret, "[redacted]")).rstrip(".")


@asynccontextmanager
async def connected(
    request: SourceRequest, address: Address, token_command: str | None
) -> AsyncIterator[Connection]:
    """Signed in. Raises SourceError or Stopped."""
    secret = await _token(request, token_command) if token_command else _password(request, address)
    connection = Connection(address, secret, is_token=bool(token_command))
    try:
        network = Network.of(request.secrets.get)
        await connection.call(connection.open, network.cert_file, network.cert_dir)
        yield connection
        with suppress(SourceError), anyio.move_on_after(2):
            await connection.call(connection.client.logout)
    finally:
        connection.close()


def _password(request: SourceRequest, address: Address) -> str:
    name = address.variable or USUAL_PASSWORD
    if password := request.secrets.get(name):
        return password
    raise SourceError(request.secrets.unset([name])[0])


async def _token(request: SourceRequest, command: str) -> str:
    try:
        async with request.places.script(request.cancel):
            words = decode(await run_command(request, command)).split()
    except SourceError as error:  # Without what it printed, which may be a token.
        raise SourceError(f"--monitor-mail-token: {error}", may_pass=error.may_pass) from None
    if len(words) != 1:
        raise SourceError("--monitor-mail-token must print an access token, and nothing else.")
    return words[0]
