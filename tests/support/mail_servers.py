"""Real servers that take messages on loopback: ntfy's own, and SMTP."""

import email
import email.policy
import json
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.channels import free_port
from tests.support.installed import eventually


@contextmanager
def ntfy_topic(folder, attachments=False):
    """Gives a topic's URL. The test is skipped if `ntfy` is not on PATH."""
    if not shutil.which("ntfy"):
        pytest.skip("ntfy is not installed")
    address = f"127.0.0.1:{free_port()}"
    settings = f"listen-http: '{address}'\nvisitor-request-limit-exempt-hosts: 127.0.0.1\n"
    if attachments:
        settings += f"base-url: 'http://{address}'\nattachment-cache-dir: '{folder}/files'\n"
    (config := folder / "server.yml").write_text(settings)

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/v1/health", verify=False)

    with subprocess.Popen(["ntfy", "serve", "--config", config]) as server:
        try:
            eventually(is_up)
            yield f"http://{address}/reports"
        finally:
            server.kill()


def published(topic):
    """The topic's events, oldest first."""
    events = httpx.get(f"{topic}/json?poll=1", verify=False, timeout=30)
    return list(map(json.loads, events.text.splitlines()))


class Inbox:
    """An SMTP server. With a `login`, which is (user, password), it takes mail only from them."""

    def __init__(self, login=None):
        self.mail, self.answer, self.port, self._login = [], "250 OK", free_port(), login

    async def handle_DATA(self, server, session, envelope):
        self.mail.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.answer

    def _authenticate(self, server, session, envelope, mechanism, given):
        is_known = (given.login.decode(), given.password.decode()) == self._login
        return AuthResult(success=is_known, handled=False)

    def __enter__(self):
        guard = {"authenticator": self._authenticate, "auth_require_tls": False}
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            ready_timeout=30,
            **(guard if self._login else {}),
        )
        self._controller.start()
        return self

    def __exit__(self, *exc_info):
        self._controller.stop()
