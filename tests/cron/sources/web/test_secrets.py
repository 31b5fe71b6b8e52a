"""A URL's secrets reach its site, and nothing else."""

import json
import random
import re
import string
import uuid
from urllib.parse import quote

import pytest

from cron.definition.masks import with_job_secrets
from cron.definition.spec import JobSpec
from cron.support.credentials import looks_random, without_credentials
from cron.support.repeats import of_url
from cron.support.secrets import Secrets
from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.model import call
from tests.support.world import Refused, status

TOKEN, OTHER = "Zk3vQ9xLm2Rt7YbN4cWd", "p8Hs1GfT6uJe0AoK5yXq"


@pytest.fixture
def site():
    """Its answer repeats the address, as `self` and `next` links do."""

    def respond(request):
        own = server.url + request.path
        links = {"self": own, "next": f"{own}&page=2", "share": f"/to?u={quote(own, safe='')}"}
        return Response(200, links | {"stock": server.stock})

    with LoopbackServer(respond) as server:
        server.stock = 1
        yield server


async def everything_shown(world):
    job, runs = await world.job(), await world.runs()
    files = [path.read_text() for path in world.home.root.glob("cron/output/*/*")]
    tried = await world.post("test", job_id="job", force=True)
    return json.dumps([job, runs, files, tried, await world.get("export")])


async def set_variable(world, value):
    (world.home.root / ".env").write_text(f"FEED='{value}'\n")
    await world.service.reload()


@pytest.mark.parametrize(
    "ending",
    [
        *(f"/v1?{name}={TOKEN}" for name in ("jwt", "pass", "appid", "X-Amz-Signature", "session")),
        f"/v1/{TOKEN}/items?a=1",
        f"/bot12:{TOKEN}/updates?a=1",
        f"/v1?{TOKEN}",
        f"/v1?sig={TOKEN}%2Fa%2Bb%3D",
        f"/v1?u=http%3A%2F%2F127.0.0.1%2Ff%3Fkey%3D{TOKEN}",
    ],
)
async def test_it_is_shown_nowhere_and_a_change_is_still_told(world, site, hook, ending):
    await world.create(monitor_url=site.url + ending)
    await world.run()
    assert status(await world.run()) == "no_change"
    site.stock = 2
    assert '+  "stock": 2' in (await world.run())["message"]
    assert site.requests[0].path == ending
    assert TOKEN not in await everything_shown(world) + str([r.body for r in hook.requests])
    exported = (await world.get("export"))["toml"]
    await world.post("apply", toml=exported.replace("Report.", "Tell."))
    assert status(await world.run()) == "no_change" and site.requests[-1].path == ending


@pytest.mark.parametrize("changes_meanwhile", [False, True])
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"monitor_json": "@"},
        {"monitor_json": "@", "monitor_items": True},
        {"monitor_json": "@", "monitor_items": True, "monitor_id": "self"},
    ],
)
async def test_a_value_that_becomes_a_secret_is_no_news(
    world, monkeypatch, fields, changes_meanwhile
):
    stock = [1] * 120

    def respond(request):
        rows = [{"id": n, "self": f"{request.path}&n={n}", "n": k} for n, k in enumerate(stock)]
        return Response(200, "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")

    with LoopbackServer(respond) as site:
        await world.create(monitor_url=f"{site.url}/?appid={TOKEN}", **fields)
        with monkeypatch.context() as as_before:
            as_before.setattr(Secrets, "hiding_repeats", lambda self, *given: self)
            await world.run()
        if not changes_meanwhile:
            assert status(await world.run()) == "no_change"
        stock[7] = 4711
        message = (await world.run())["message"]
        assert status(await world.run()) == "no_change"
    assert "4711" in message and len(message) < 900 and TOKEN not in message


async def test_a_token_in_a_header_is_masked_where_the_site_repeats_it(world):
    with LoopbackServer(lambda request: Response(200, request.headers["X-App"])) as site:
        await world.create(monitor_url=site.url, monitor_header=[f"X-App: Bearer {TOKEN}"])
        assert (await world.run())["message"] == "Bearer [redacted:header.X-App]"


async def test_urls_that_differ_only_in_a_secret_stay_apart(world):
    stock = {TOKEN: 1, OTHER: 1}
    with LoopbackServer(lambda r: Response(200, [{"id": 1, "n": stock[r.path[-20:]]}])) as site:
        await world.create(monitor_url=[f"{site.url}/?u={u}" for u in stock], monitor_json="@")
        await world.run()
        for user in stock:
            stock[user] = 2
            assert status(await world.run()) == "ok"
        shown = await everything_shown(world)
        assert TOKEN not in shown and OTHER not in shown
        first, second = re.findall(r'"(http:.*?)"', (await world.get("export"))["toml"])
        await world.edit(monitor_url=[second, first])
        await world.edit(monitor_url=[second])
        await world.run()
        assert site.requests[-1].path.endswith(OTHER)


async def test_an_items_link_keeps_the_name_that_it_shares_with_the_url(world):
    cards, board = ["1"], "3f2b8c1e-77aa-4d10-9c55-0e1f2a3b4c5d"

    def respond(request):
        html = "".join(f"<li><a href='cards/{n}?v={OTHER}'>Card {n}</a></li>" for n in cards)
        return Response(200, f"<ul>{html}</ul>", {"Content-Type": "text/html"})

    with LoopbackServer(respond) as site:
        url = f"{site.url}/boards/{board}/cards"
        await world.create(monitor_url=url, monitor_css="li", monitor_items=True)
        await world.run()
        cards.append("2")
        assert f"{url}/2?v={OTHER}" in (await world.run())["message"]


@pytest.fixture
def board():
    """Each item's link repeats the token in the path of the list's address."""

    def respond(request):
        rows = [{"id": n, "url": f"{server.url}/{TOKEN}/cards/{n}"} for n in range(server.cards)]
        return Response(200, rows if request.path.endswith("all") else "A card.")

    with LoopbackServer(respond) as server:
        server.cards, server.masked = 2, f"{server.url}/[redacted:url.path]/cards/1"
        server.fields = {"monitor_url": f"{server.url}/{TOKEN}/all", "monitor_json": "@"}
        yield server


@pytest.mark.parametrize("asks_first", [False, True])
async def test_the_model_gets_no_token_in_a_link_and_the_owner_gets_the_link_whole(
    world, model, board, asks_first
):
    await world.configure(web={"allow_private": True})
    await world.create(**board.fields, tools="web", approve="web" * asks_first)
    other = f"http://127.0.0.1:9/?u={board.masked}"
    model.queue(call("fetch_url", url=board.masked), f"[A card]({board.masked}). Not {other}")
    run = await world.run()
    if asks_first:
        await world.post("approvals/approve", id=(await world.job())["approval_id"])
        run = await world.next(1)
    assert board.masked in model.prompts[0] and model.tool_results == ["A card."]
    assert board.requests[-1].path == f"/{TOKEN}/cards/1"
    assert run["message"] == f"[A card]({board.url}/{TOKEN}/cards/1). Not {other}"
    assert TOKEN not in str([request.body for request in model.requests])


@pytest.mark.parametrize("link", ["collect_from", "context_from", "after"])
async def test_nor_does_the_model_of_a_job_that_reads_the_report(world, model, board, link):
    await world.create(**board.fields, provider="relay")
    await world.create("next", **{link: ["job"]})
    model.answer = board.masked
    await world.run()
    run = await (world.next(1, "next") if link == "after" else world.run("next"))
    assert board.masked in model.prompts[0] and TOKEN not in model.prompts[0]
    assert run["message"] == f"{board.url}/{TOKEN}/cards/1"


@pytest.mark.parametrize(
    "arguments",
    [
        [f"postgres://ann:{TOKEN}@127.0.0.1/shop"],
        [f"--url=http://127.0.0.1/a?appid={TOKEN}"],
        ["--api-key", TOKEN],
        [f"Authorization: Bearer {TOKEN}"],
        [f'{{"password": "{TOKEN}"}}'],
    ],
)
async def test_one_typed_into_an_argument_reaches_only_the_script(world, model, arguments):
    script = world.script("echo.sh", 'echo "$@" | tee got.txt')
    await world.create(script=script, arg=arguments)
    await world.run()
    assert TOKEN not in await everything_shown(world) + model.prompts[0]
    exported = (await world.get("export"))["toml"]
    await world.post("apply", toml=exported.replace("arg = [", 'arg = ["-v",'))
    await world.run()
    assert (world.home.scripts / "got.txt").read_text() == f"-v {' '.join(arguments)}\n"


async def test_an_id_in_an_arguments_path_stays_in_the_report_but_not_in_an_export(world):
    commit = "3f786850e387550fdab836ed7e6dc881de23001b"
    url, script = f"http://127.0.0.1/commit/{commit}", world.script("a.sh", 'echo "${1##*/} $1"')
    await world.create(script=script, arg=[url], no_agent=True, prompt="")
    assert (await world.run())["message"] == f"{commit} {url}"
    exported = (await world.get("export"))["toml"]
    assert commit not in exported
    await world.post("apply", toml=exported.replace('"]', '", "-v"]'))
    assert (await world.run())["message"] == f"{commit} {url}"


@pytest.mark.parametrize(
    ("query", "body"), [("", '{"token":"1000PEPE"}'), ("?token=1000PEPE", None)]
)
async def test_a_token_that_a_condition_names_does_not_blind_it(world, query, body):
    coin = {"id": 1, "symbol": "1000PEPE", "price": 9}
    when = "symbol == '1000PEPE' and price < 5"
    rules = {"monitor_json": "@", "monitor_items": True, "when": when}
    with LoopbackServer(lambda _: Response(200, [coin])) as site:
        await world.create(
            monitor_url=f"{site.url}/{query}", monitor_body=body, provider="relay", **rules
        )
        await world.run()
        coin["price"] = 2
        assert "1000PEPE" in (await world.run())["message"]


@pytest.mark.parametrize(
    ("url", "rule"),
    [
        (f"127.0.0.1/?api_key={TOKEN}", {"monitor_ignore": (TOKEN,)}),
        (f"127.0.0.1/?api_key={TOKEN}", {"monitor_next": f"join('', ['?api_key={TOKEN}&p=', p])"}),
        (f"ann:{TOKEN}@127.0.0.1/", {"when": f"'{TOKEN}' in text"}),
    ],
)
def test_a_rule_that_quotes_a_real_secret_does_not_unmask_it(url, rule):
    secrets = with_job_secrets(Secrets({}), JobSpec(monitor_url=f"http://{url}", **rule))
    assert secrets.mask(TOKEN).startswith("[redacted:")


async def test_in_a_prompt_a_name_alone_makes_no_secret(world, model):
    plain = "The token 1000PEPE, at http://127.0.0.1/browse?key=PROJ-1234"
    model.answer = f"{plain} with token {TOKEN} or http://ann:hunter22@127.0.0.1/"
    await world.create(prompt=model.answer)
    for text in ((await world.run())["message"], (await world.job())["prompt"]):
        assert text.startswith(plain) and TOKEN not in text and "hunter22" not in text


async def test_one_written_in_the_prompt_reaches_only_the_model(world, model):
    feed, page = f"http://127.0.0.1/a?api_key={TOKEN}", f"http://127.0.0.1/d/{OTHER}/edit"
    await world.create(prompt=f"Read {feed}, and link to {page}.")
    await world.run()
    shown = await everything_shown(world)
    assert TOKEN not in shown and OTHER not in shown
    await world.edit(prompt=(await world.job())["prompt"].replace("Read", "Get"))
    model.answer = f"{feed} {page}"
    assert (await world.run())[
        "message"
    ] == f"{feed.replace(TOKEN, '[redacted:url.api_key]')} {page}"
    assert model.prompts[-1] == f"Get {feed}, and link to {page}."


async def test_a_script_gets_none_of_the_gateways_secrets_and_passes_on_no_other(world, model):
    names = ["ANTHROPIC_API_KEY", "TELEGRAM_BOT_TOKEN", "WAKEGATE_PROVIDER_KEY", "WAKEGATE_X_TOKEN"]
    world.environ |= {name: f"{TOKEN}{number}" for number, name in enumerate(names)}
    world.environ |= {"GH_TOKEN": OTHER, "DATABASE_URL": "postgres://ann:s3cr3t-word@127.0.0.1/a"}
    world.environ |= {"AUTH_MODE": "production", "SSH_AUTH_SOCK": str(world.home.root)}
    world.environ |= {
        "AUTH_URL": "http://127.0.0.1:8",
        "A_WEBHOOK": "http://a/s3cr3tQ9xLm2Rt7YbN4c",
    }
    await world.service.reload()
    await world.create(script=world.script("env.sh", "env | tee got.txt"))
    await world.run()
    got, (prompt,) = (world.home.scripts / "got.txt").read_text(), model.prompts
    assert TOKEN not in got and OTHER in got and "s3cr3t-word" in got
    assert not re.search(f"{OTHER}|s3cr3t", prompt + await everything_shown(world))
    assert "AUTH_URL=http://127.0.0.1:8" in prompt
    assert "AUTH_MODE=production" in prompt and f"SOCK={world.home.root}" in prompt


@pytest.mark.parametrize(
    "html",
    [
        "<p>Your key is KEY.",
        "<input value=KEY size=40><textarea>KEY</textarea><input placeholder=KEY size=40>",
        "<div><template shadowrootmode=closed>KEY</template></div><iframe srcdoc=KEY></iframe>",
        "<input id=typed size=40>",
    ],
)
async def test_a_picture_shows_no_secret_and_still_shows_a_change(world, html):
    need_chromium()
    page = {"KEY": TOKEN, "more": ""}

    def respond(request):
        body = html.replace("KEY", page["KEY"]) + page["more"]
        return Response(200, body, {"Content-Type": "text/html"})

    with LoopbackServer(respond) as site:
        await set_variable(world, TOKEN)
        await world.create(
            monitor_url=site.url + "/?k=${FEED}",
            monitor_render=True,
            monitor_image=True,
            monitor_step=["fill #typed ${FEED}"] * ("typed" in html),
        )
        assert status(await world.run()) == "ok"
        # Two pictures can be the same only if neither shows its secret.
        page["KEY"] = OTHER
        await set_variable(world, OTHER)
        assert status(await world.run()) == "no_change"
        page["more"] = "<h1>Sold out</h1>"
        assert status(await world.run()) == "ok"


async def test_a_link_to_the_page_itself_does_not_bring_out_its_secret(world):
    html = "<ul><li><a href='?card=1'>Rye</a></li></ul>"
    with LoopbackServer(lambda r: Response(200, html, {"Content-Type": "text/html"})) as site:
        await world.create(monitor_url=f"{site.url}/{TOKEN}", monitor_css="li", monitor_items=True)
        await world.run()
    (item,) = (await world.get("items", job_id="job"))["items"]
    assert item["link"] == f"{site.url}/[redacted:url.path]?card=1"


@pytest.mark.parametrize("ending", [f"/a?jwt={TOKEN}", f"/{TOKEN}/a", "/a?t=${FEED}"])
async def test_a_chat_message_is_not_headed_by_such_a_url(world, ending):
    await world.configure(channels={"chat": {"kind": "slack", "url": "http://127.0.0.1/hook"}})
    head = world.service.setup.post.with_source
    url = "http://127.0.0.1"
    assert head("chat", "A", JobSpec(name="j", monitor_url=url)) == f"j · {url}\n\nA"
    assert head("chat", "A", JobSpec(name="j", monitor_url=url + ending)) == "j\n\nA"


async def test_an_id_that_a_filter_names_is_not_hidden_from_it(world):
    stock = {TOKEN: 1}
    with LoopbackServer(lambda request: Response(200, stock)) as site:
        await world.create(monitor_url=f"{site.url}/?ids={TOKEN}", monitor_json=TOKEN)
        await world.run()
        stock[TOKEN] = 2
        assert "+2" in (await world.run())["message"]


@pytest.mark.parametrize(
    ("value", "sent"), [(TOKEN, TOKEN), ("a&b=c d+efg", "a%26b%3Dc%20d%2Befg"), ("abc%2Fdef",) * 2]
)
async def test_a_variable_is_filled_in_as_one_value(world, site, value, sent):
    await set_variable(world, value)
    await world.create(monitor_url=site.url + "/v1/${FEED}?token=${FEED}")
    assert "token=[redacted:FEED]" in (await world.run())["message"]
    assert site.requests[0].path == f"/v1/{sent}?token={sent}"
    assert sent not in await everything_shown(world)
    await set_variable(world, OTHER)
    assert status(await world.run()) == "no_change"


async def test_a_variable_that_is_missing_or_names_the_site_is_refused(world, site):
    await world.create(monitor_url=site.url + "/?token=${FEED}", retry_source="none")
    assert "needs FEED, which is not set" in (await world.run())["error"] and not site.requests
    for url in ("${FEED}", "http://${FEED}/a", "http://me@127.0.0.1:${FEED}"):
        with pytest.raises(Refused, match="cannot choose the site"):
            await world.edit(monitor_url=url)
    await world.edit(monitor_url="http://${ME}:${FEED}@127.0.0.1/")


async def test_a_pages_own_link_gets_no_variable_filled_in(world):
    await set_variable(world, TOKEN)
    page = {"rows": [{"id": 1}], "next": "/more?x=${FEED}"}
    with LoopbackServer(lambda request: Response(200, page)) as site:
        await world.create(monitor_url=site.url, monitor_json="rows", monitor_next="next")
        await world.run()
    assert len(site.requests) == 2 and TOKEN not in site.requests[1].path


@pytest.mark.parametrize(
    ("url", "text", "masked"),
    [
        ("/?key=status", 'the status of "?key=status"', 'the status of "?key=[redacted:url.key]"'),
        ("/?u=12345678901234567890", '{"id":12345678901234567890}', None),
        (f"/?a={TOKEN}&b={OTHER}", f"{TOKEN} {OTHER}", "[redacted:url.a] [redacted:url.b]"),
        (f"/v/{TOKEN}/all", rf"\/v\/{TOKEN}\/all?p=2", r"\/v\/[redacted:url.path]\/all?p=2"),
        (f"/v/{TOKEN}/all", f"See /v/{TOKEN}.", "See /v/[redacted:url.path]."),
        (f"/v/{TOKEN}/all", f"/v/{TOKEN}/all/7 /board/{TOKEN}", None),
    ],
)
def test_masking_spares_words_numbers_and_links(url, text, masked):
    secrets, masked = Secrets({}).hiding_repeats(of_url(f"http://127.0.0.1{url}")), masked or text
    assert secrets.mask(text) == secrets.mask(masked) == masked
    assert secrets.mask_bytes(text.encode()) == masked.encode()


@pytest.mark.parametrize(
    "ending",
    [
        "/p/samsung-sm-g991b-5g-128gb-phantom-grey",
        "/wiki/Donaudampfschifffahrtsgesellschaft",
        "/api/GetCurrentOutagesByRegion?since=2027-01-02T10:00:00Z&status=1745000000000000000",
        "/search?keyword=sourdough&author=ann&passengers=2&symbols=AAPL,MSFT,NVDA,TSLA,GOOG",
        "/a?token=${FEED}",
    ],
)
def test_an_ordinary_address_has_no_secret(ending):
    assert without_credentials(f"http://127.0.0.1{ending}") == f"http://127.0.0.1{ending}"


@pytest.mark.parametrize(
    "alphabet",
    [string.ascii_letters + string.digits + "-_", string.hexdigits[:16], string.ascii_lowercase],
)
def test_nearly_every_random_token_looks_it(alphabet):
    chance = random.Random(7)
    assert sum(looks_random("".join(chance.choices(alphabet, k=24))) for _ in range(500)) > 480
    assert looks_random(str(uuid.UUID(int=chance.getrandbits(128))))


async def test_watched_text_cannot_drive_a_terminal_through_a_message_or_a_file(world, hook):
    await world.create(monitor_script=world.source("\x1b[31mrye\x1b]0;title\x07\x9b"))
    await world.run()
    (file,) = world.home.root.glob("cron/output/*/*")
    for text in (hook.events[0]["message"], file.read_text()):
        assert r"rye\x1b]0;title\x07\x9b" in text and "\x1b" not in text
