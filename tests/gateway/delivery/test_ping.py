import pytest

from gateway.delivery import pinger as module
from gateway.delivery.pinger import ping
from tests.support.http import LoopbackServer, Response

CHECK = "/5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278"


async def test_signals_and_run_ids():
    with LoopbackServer(lambda request: Response(200, "OK")) as server:
        url = server.url + CHECK
        assert await ping(url) is None
        assert await ping(f" {url}/ ", "start", "0123456789abcdef" * 2) is None
        assert await ping(f"{url}?create=1", "fail") is None
    assert [request.path for request in server.requests] == [
        CHECK,
        f"{CHECK}/start?rid=01234567-89ab-cdef-0123-456789abcdef",
        f"{CHECK}/fail?create=1",
    ]


@pytest.mark.parametrize("response", [Response(202, "Got it"), Response(200, {"ok": True})])
async def test_other_services_answer_in_their_own_words(response):
    with LoopbackServer(lambda request: response) as server:
        assert await ping(server.url + CHECK) is None


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(200, "OK (not found)"), "no such check"),
        (Response(200, "OK (rate limited)\n"), "less often"),
        (Response(404, f"Cannot GET {CHECK}"), "404"),
        (Response(301, "", {"Location": "/x"}), "final URL"),
    ],
)
async def test_failures_are_told_without_the_url(response, cause):
    with LoopbackServer(lambda request: response) as server:
        error = await ping(server.url + CHECK)
    assert cause in error and CHECK[1:] not in error


async def test_no_answer(monkeypatch):
    monkeypatch.setattr(module, "DEADLINE", 0.05)
    with LoopbackServer(lambda request: server.hang) as server:
        assert "no answer" in await ping(server.url)
    assert "could not be reached" in await ping(server.url)


@pytest.mark.parametrize("url", ["", "hc-ping/abc", "ftp://x/y", "http://[", "http://x:99999/"])
async def test_a_bad_url_is_an_error_text(url):
    assert "must be a whole http" in await ping(url)
