"""The web tool. Every name resolves to the test's own server, and nothing else is contacted."""

import pytest

from cron.support.units import MIB
from gateway.agent.tools.base import PAGE
from gateway.agent.tools.web import is_allowed
from gateway.config.providers import WebSettings
from tests.support.http import LoopbackServer, Response


@pytest.fixture
def site(rig):
    async def resolver(host):
        server.lookups.append(host)
        return ["127.0.0.1"]

    rig.resolver, rig.web = resolver, WebSettings(allow=("Site.test",))
    with LoopbackServer(lambda request: server.pages.get(request.path, Response(404))) as server:
        server.pages, server.lookups = {}, []
        yield server


@pytest.fixture
def fetch(site, use):
    def fetch(path="/", host="site.test", **more):
        return use("web", "fetch_url", url=f"http://{host}:{site.port}{path}", **more)

    return fetch


async def test_a_page_becomes_text_from_the_address_that_was_checked(site, fetch):
    html = "<script>x()</script><h1>Café</h1><p>See <a href='more'>this</a>.</p>"
    site.pages["/"] = Response(302, b"", {"Location": "/docs/"})
    site.pages["/docs/"] = Response(
        200, html.encode("latin-1"), {"Content-Type": "text/html; charset=iso-8859-1"}
    )
    assert (await fetch()).result == f"Café\nSee this <http://site.test:{site.port}/docs/more>."
    assert site.lookups == ["site.test"] * 2
    assert site.requests[0].headers["Host"] == f"site.test:{site.port}"


@pytest.mark.parametrize("host", ["site.test", "127.0.0.1"])
async def test_loopback_is_refused_by_default(rig, site, fetch, host):
    rig.web = WebSettings()
    made = await fetch(host=host)
    assert made.is_error and "[web]" in made.result and not site.requests


@pytest.mark.parametrize(
    ("location", "cause"),
    [("http://inner.test:{port}/inner", "private"), ("ftp://site.test:{port}/", "Only http")],
)
async def test_every_redirect_is_checked(site, fetch, location, cause):
    site.pages["/"] = Response(302, b"", {"Location": location.format(port=site.port)})
    assert cause in (await fetch()).result
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(500), "HTTP 500"),
        (Response(302, b"", {"Location": "/"}), "more than 5 times"),
        (Response(200, b"x" * (4 * MIB + 1)), "over 4 MiB"),
        (Response(200, b"\x89PNG\0", {"Content-Type": "image/png"}), "not text"),
    ],
)
async def test_failures_go_back_to_the_model(site, fetch, response, cause):
    site.pages["/"] = response
    made = await fetch()
    assert made.is_error and cause in made.result


@pytest.mark.parametrize("url", ["", "http://", "http://[", "unknown.test", "http://a:b/"])
async def test_bad_urls_are_errors(use, url):
    assert (await use("web", "fetch_url", url=url)).is_error


async def test_a_long_page_is_read_in_parts(site, fetch):
    site.pages["/"] = Response(200, "a" * PAGE + "the end")
    assert f"offset={PAGE}" in (await fetch()).result
    assert (await fetch(offset=PAGE)).result == "the end"


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.2", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.9", "169.254.7.7"),
        *("100.64.0.9", "224.0.0.9", "::1", "::", "fe80::9%eth0", "fd00::9", "fec0::9"),
        *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_allowed(WebSettings(), "site.test", address)
    assert is_allowed(WebSettings(allow_private=True), "site.test", address)


def test_public_and_listed_addresses():
    settings = WebSettings(allow=("192.168.1.0/24",))
    for address in ("93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "192.168.1.9"):
        assert is_allowed(settings, "site.test", address)
    assert not is_allowed(settings, "site.test", "192.168.2.9")
