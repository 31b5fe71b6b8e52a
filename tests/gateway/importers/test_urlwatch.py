import pytest

from tests.support.world import Refused

PROGRAM = "urlwatch"


@pytest.fixture
def urls(samples):
    return samples / "urlwatch" / "urls.yaml"


@pytest.mark.parametrize(
    ("job", "edits", "expected"),
    [
        ("Kettle", [("10:00", "11:00"), ("Basket: 0", "1"), ("Sold out", "Few left")], [0, 0, 1]),
        ("Status", [('"time":1', '"time":2'), ('"up"', '"down"')], [0, 1]),
        ("Prices", [("Sold out", "Few"), ("49.00 EUR", ""), ("Few", "9 EUR")], [0, 0, 1]),
    ],
)
async def test_a_job_wakes_for_what_it_did(imported, wakes, urls, job, edits, expected):
    await imported(PROGRAM, urls, activate=True)
    assert await wakes(job, *edits) == expected


async def test_its_request_command_and_reporter_work(world, site, imported, wakes, urls):
    await imported(PROGRAM, urls, activate=True)
    await wakes("Status", ('"up"', '"down"'))
    fetch, _, message = site.requests
    assert (fetch.method, fetch.body) == ("POST", b"all=1&q=a+b")
    assert fetch.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert fetch.headers["Cookie"] == "session=sample-cookie-456"
    assert fetch.headers["X-Api-Key"] == "sample-key-123"
    assert message.path == "/slack" and b"down" in message.body
    await world.edit("Greeting", first_run="wake")
    assert "HELLO" in (await world.run("Greeting"))["message"]


async def test_what_is_lost_is_named(imported, urls):
    extra = "---\nname: Links\nurl: http://127.0.0.1/\nssl_no_verify: true\n"
    urls.write_text(f"{urls.read_text()}{extra}filter: [css: a, grep: href]\n---\nname: None\n")
    answer = await imported(PROGRAM, urls, activate=True)
    jobs, warnings = answer["jobs"], " ".join(answer["warnings"])
    paused = {name for name, job in jobs.items() if job["state"] == "paused"}
    assert paused == {"Links", "Rendered", "Without ads"}
    assert jobs["Without ads"]["monitor_exclude"] == [".ad"]
    assert "shellpipe" in str(jobs["Without ads"]["obstacles"])
    assert all(word in str(jobs["Links"]["obstacles"]) for word in ("ssl_no_verify", "grep `href`"))
    assert all(word in str(jobs["Prices"]["differences"]) for word in ("timeout", "ignore_conn"))
    assert "The reporter shell" in warnings and "It has no url" in warnings
    rendered = jobs["Rendered"]
    assert (rendered["monitor_wait"], rendered["monitor_css"]) == ("#product", ".stock")


async def test_each_telegram_chat_becomes_a_channel(world, imported, urls):
    config = "report: {telegram: {enabled: true, bot_token: '1:abcdefg', chat_id: [11, '-22']}}"
    urls.with_name("urlwatch.yaml").write_text(config)
    job = (await imported(PROGRAM, urls))["jobs"]["Kettle"]
    tables = [world.service.loaded.config.channels[name] for name in job["deliver"].split(",")]
    assert [table.chat_id for table in tables] == ["11", "-22"]
    assert {world.service.setup.secrets.get(table.token_env) for table in tables} == {"1:abcdefg"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("url: http://a.example\nurl: http://b.example\n", "line 2: a key is there twice"),
        ("name: a\n\turl: http://a.example\n", "line 2: not valid YAML"),
        ("name: a\nfilter:\n- css:\xa0p\n", "line 3: it has a non-breaking space"),
        ("http://a.example\n", "line 1: a job is lines such as"),
        ("url: !!python/object:os.system a\n", "not valid YAML"),
        ("url: " + "[" * 5000, "not valid YAML"),
    ],
    ids=lambda text: text[:20],
)
async def test_a_bad_file_is_refused_whole(world, imported, urls, text, cause):
    urls.write_text(text)
    with pytest.raises(Refused, match=cause):
        await imported(PROGRAM, urls)
    assert not world.home.dotenv.exists()


@pytest.mark.parametrize(
    ("chain", "before", "after", "is_paused"),
    [
        ("[jq: '.[].tag', grep: '^\"v']", '[{"tag":"v1"}]', '[{"tag":"v2"}]', True),
        ("[beautify, grepi: csrf]", "<p csrf=1>v1", "<p csrf=1>v2", True),
        ("[striplines, grep: ^Version]", "  Version 1", "  Version 2", True),
        (r"[re.findall: 'Version:\s+(\d+)']", "Version:\n 1", "Version:\n 2", True),
        ("[re.sub: {pattern: ',', repl: \"\\n\"}, grepi: time]", "v=1,time", "v=2,time", True),
        (r"[re.sub: '^.*\n']", "Made 1\nv1\n", "Made 1\nv2\n", False),
        ("[xpath: //table/tr/td]", "<table><tr><td>1", "<table><tr><td>2", False),
        ("[xpath: {path: //p, namespaces: {a: b}}]", "<p>1", "<p>2", True),
        ("[grepi: '(']", "1", "2", True),
    ],
)
async def test_no_filter_arrives_hiding_what_it_showed(
    world, site, imported, wakes, urls, chain, before, after, is_paused
):
    site.pages = {"/page.html": before}
    urls.write_text(f"name: 2024-01-01\nurl: {site.url}/page.html\nfilter: {chain}\n")
    job = (await imported(PROGRAM, urls, activate=True))["jobs"]["2024-01-01"]
    assert (job["state"] == "paused", bool(job["obstacles"])) == (is_paused, is_paused)
    await world.post("resume", job_id=job["id"])
    assert await wakes(job["id"], (before, after)) == [True]


@pytest.mark.parametrize("setting", ["PASS=hush", "A=1 PASS='hush hush'"])
async def test_a_password_does_not_become_a_name(imported, urls, setting):
    urls.write_text(f'command: "{setting} psql -l"\n')
    assert list((await imported(PROGRAM, urls))["jobs"]) == ["psql"]


@pytest.mark.parametrize(
    ("chain", "where", "words"),
    [
        ("html2text: pyhtml2text", "differences", "link's target"),
        ("html2text: {method: lynx}", "differences", "link's target"),
        ("xpath: //p/text()", "differences", "child elements"),
        ("xpath: {path: //div, exclude: //p/text()}", "obstacles", "exclude"),
    ],
)
async def test_a_filter_that_sees_other_text_says_so(imported, urls, chain, where, words):
    urls.write_text(f"name: A\nurl: http://127.0.0.1/\nfilter:\n- {chain}\n")
    assert words in str((await imported(PROGRAM, urls))["jobs"]["A"][where])


async def test_rows_straight_under_a_table_are_watched(site, imported, wakes, urls):
    site.pages["/t.html"] = "<h1>Fees</h1><table><tr><td>ten</td></tr></table>"
    urls.write_text(f"name: A\nurl: {site.url}/t.html\nfilter:\n- css: 'h1, table > tr'\n")
    await imported(PROGRAM, urls, activate=True)
    assert await wakes("A", ("<td>ten", "<td>six")) == [1]
