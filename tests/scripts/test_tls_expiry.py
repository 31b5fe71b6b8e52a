import socket
import threading
from contextlib import suppress

import pytest


@pytest.fixture
def check(job, certificate):
    def tick(days_left, *args, trusted=True, form="{}"):
        context, file = certificate(days_left)

        def shake_hands():
            with suppress(OSError), context.wrap_socket(listener.accept()[0], True) as tls:
                tls.recv(1)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=shake_hands, daemon=True).start()
            server = form.format(f"127.0.0.1:{listener.getsockname()[1]}")
            return job("tls_expiry.py", server, *args, SSL_CERT_FILE=file if trusted else "").tick()

    return tick


def test_each_stage_has_its_own_key(check):
    assert check(20).quiet
    soon, very_soon, expired = check(10), check(2), check(-1)
    assert "expires in 10.0 days" in soon.report and "has expired" in expired.report
    assert len({tick.gate["key"] for tick in (soon, very_soon, expired)}) == 3
    assert [tick.gate["urgent"] for tick in (soon, very_soon, expired)] == [False, True, True]


def test_a_longer_warning_and_a_pasted_url(check):
    assert check(20, "30", form="https://{}/page").gate["key"] == "expiring"


def test_an_untrusted_certificate_is_a_finding(check):
    assert "rejected" in check(90, trusted=False).report


def test_no_connection_is_an_error(job):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"certificate of {server}" in job("tls_expiry.py", server).tick().failure


@pytest.mark.parametrize("server", ["", "127.0.0.1:port"])
def test_a_bad_server_is_refused(job, server):
    assert "give a HOST" in job("tls_expiry.py", server).tick().failure
