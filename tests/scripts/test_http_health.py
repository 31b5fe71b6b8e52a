import pytest

from tests.support.http import LoopbackServer, Response


def test_an_outage_is_one_condition_whatever_its_cause(job):
    with LoopbackServer(lambda _: Response(200, "all good")) as server:
        watch = job("http_health.py", f"{server.url}/health?token=s3cret", "good")
        assert watch.tick().quiet
        ticks = []
        for response in (Response(503), Response(200, "maintenance")):
            server.respond = lambda _, response=response: response
            ticks.append(watch.tick())
        server.respond = lambda _: server.hang
        ticks.append(job("http_health.py", "--timeout=1", *watch.args).tick())
    ticks.append(watch.tick())
    for tick, cause in zip(ticks, ["HTTP 503", "not contain", "timed out", "refused"], strict=True):
        assert cause in tick.report and "s3cret" not in tick.output
        assert tick.gate["key"] == "down"


def test_a_redirect_is_followed(job):
    pages = {"/": Response(302, "", {"Location": "/up"}), "/up": Response(204)}
    with LoopbackServer(lambda request: pages[request.path]) as server:
        assert job("http_health.py", server.url).tick().quiet


@pytest.mark.parametrize("url", ["health", "{}/a b?s3cret", "{}/é", "{}x", "http://"])
def test_a_bad_url_is_an_error_and_not_an_outage(job, url):
    with LoopbackServer() as server:
        failure = job("http_health.py", url.format(server.url)).tick().failure
    assert "URL must be" in failure and "s3cret" not in failure
