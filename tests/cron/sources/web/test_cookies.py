import pytest

from cron.sources.web.cookie_file import Cookie, read_cookie_file
from cron.support.errors import Refusal
from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.world import status

FILE = (
    "# Netscape HTTP Cookie File\n\n"
    "#HttpOnly_.example.com\tTRUE\t/\tTRUE\t4102444800\tsession\ta b\n"
    "example.com\tFALSE\t/shop\tFALSE\t0\tcart\t\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.replace("\t", "    ").replace("TRUE", "true").encode(),
        FILE.partition("\n")[2].replace("\t0\t", "\t\t").rstrip().encode(),
        FILE.replace("800\t", "800.25\t").encode(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    (path := tmp_path / "cookies.txt").write_bytes(saved)
    assert read_cookie_file(str(path)) == [
        Cookie(".example.com", "/", "session", "a b", True, 4102444800),
        Cookie("example.com", "/shop", "cart", ""),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[{"value": "hush"}]', "JSON"),
        ("#\nid=hush", "Line 2"),
        ("#", "no cookies"),
        ("a\tTRUE\t/\tTRUE\t4,102\tid\thush", "Line 1"),
    ],
)
def test_another_kind_of_file_is_refused_and_not_quoted(tmp_path, text, said):
    (path := tmp_path / "cookies.txt").write_text(text)
    with pytest.raises(Refusal, match=said) as refusal:
        read_cookie_file(str(path))
    assert "hush" not in str(refusal.value)


class Sessions(LoopbackServer):
    """Accepts each session's value once, repeats it on the page, and gives the next."""

    valid = "a-session-numbered-0"

    def respond(self, request):
        if request.path != "/" or request.headers["Cookie"] != f"session={self.valid}":
            return Response(401)
        page, self.valid = f"<p>Hello {self.valid}", f"a-session-numbered-{len(self.requests)}"
        headers = {"Set-Cookie": f"session={self.valid}; Path=/", "Content-Type": "text/html"}
        return Response(200, page, headers)


@pytest.mark.parametrize(
    ("host", "more"), [("127.0.0.1", {}), ("localhost", {}), ("127.0.0.1", {"monitor_wait": "p"})]
)
async def test_renewed_cookies_are_kept_until_a_new_export(world, tmp_path, host, more):
    def export(value):
        lines = (f"{name}\tFALSE\t/\tFALSE\t0\tsession\t{value}\n" for name in (host, "other.test"))
        path.write_text("".join(lines))

    if more:
        need_chromium()
    path = tmp_path / "cookies.txt"
    with Sessions() as site:
        export(site.valid)
        before = path.read_text()
        url = f"http://{host}:{site.port}"
        await world.create(monitor_url=url, monitor_cookies=str(path), monitor_text=True, **more)
        assert (await world.run())["message"] == "Hello [redacted:cookie]"
        await world.post("test", job_id="job")
        await world.restart()
        assert (status(await world.run()), path.read_text()) == ("no_change", before)
        site.valid = "a-session-signed-in-anew"
        export(site.valid)
        assert status(await world.run()) == "no_change"


async def test_cookies_do_not_follow_a_redirect_to_another_host(world, tmp_path):
    (path := tmp_path / "c.txt").write_text("localhost\tFALSE\t/\tFALSE\t0\tid\tmine\n")
    with (
        LoopbackServer(lambda request: Response(200, "A")) as other,
        LoopbackServer(lambda request: Response(302, headers={"Location": other.url})) as site,
    ):
        await world.create(monitor_url=f"http://localhost:{site.port}", monitor_cookies=str(path))
        await world.run()
    assert [r.headers["Cookie"] for r in site.requests + other.requests] == ["id=mine", None]
