"""Apprise itself, with a real SMTP server."""

import socket
from typing import get_args

import pytest

from cron.records.run import MailKind
from gateway.delivery.channel import DeliveryError
from gateway.delivery.channels import apprise
from tests.support.channels import deliver
from tests.support.http import LoopbackServer
from tests.support.mail_servers import Inbox


def email_table(port):
    url = f"mailto://127.0.0.1:{port}?from=gate@example.org&to=me@example.org"
    return {"kind": "apprise", "url": url}


@pytest.fixture
def inbox():
    with Inbox() as inbox:
        yield inbox


async def test_a_script_s_text_is_one_plain_email(inbox):
    text = "a_b_c <tag> 2 * 3 * 4 🎉 @everyone \\n\n" * 200 + "end"
    await deliver(email_table(inbox.port), {}, text, "Büro\r\nBcc: other@example.org")
    [mail] = inbox.mail
    assert mail.get_content().replace("\r\n", "\n") == text + "\n"
    assert (mail["Subject"], mail["Bcc"]) == ("Büro Bcc: other@example.org", None)


async def test_markdown_becomes_html(inbox):
    await deliver(email_table(inbox.port), {}, "**Two** <script>\nnext")
    assert "<b>Two</b> &lt;script&gt;<br>next" in inbox.mail[0].get_body(["html"]).get_content()


@pytest.mark.parametrize("kind", get_args(MailKind))
async def test_every_kind_of_mail_is_sent(inbox, kind):
    await deliver(email_table(inbox.port), {}, "hello", kind=kind)
    assert len(inbox.mail) == 1


async def test_a_refusal_is_no_success(inbox):
    inbox.answer = "451 Try later"
    with pytest.raises(DeliveryError, match="Apprise could not send") as raised:
        await deliver(email_table(inbox.port), {}, "hello")
    assert "no reason" not in str(raised.value) and not raised.value.permanent


async def test_a_silent_server_meets_the_deadline(monkeypatch):
    monkeypatch.setattr(apprise, "DEADLINE", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        table = email_table(listener.getsockname()[1])
        with pytest.raises(DeliveryError, match="did not finish"):
            await deliver(table, {}, "hello")


async def test_an_unknown_service_is_named_without_its_secret():
    with pytest.raises(DeliveryError, match="cannot use the nosuch://… URL") as raised:
        await deliver({"kind": "apprise", "url": "nosuch://hunter2secret"}, {}, "hello")
    assert "hunter2" not in str(raised.value)


async def test_other_services_get_text_with_pings_disarmed():
    with LoopbackServer() as server:
        table = {"kind": "apprise", "url": f"json://127.0.0.1:{server.port}/in"}
        await deliver(table, {}, "a_b @everyone <!channel>")
    assert server.requests[0].json["message"] == "a_b @\u200beveryone <\u200b!channel>"
