"""Each recipe that needs no script, typed as the manual has it, against a real gateway."""

import json
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.browser import need_chromium, run
from tests.support.calendar import calendar, event
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.judge import is_screening, judging
from tests.support.model import ModelServer
from tests.support.pdf import pdf
from tests.support.pictures import menu, saved
from tests.support.school import PASSWORD, School
from tests.support.search import Searxng
from tests.support.workbook import workbook
from tests.support.world import model_config

MANUAL = (Path(__file__).parents[2] / "docs/how-to/recipes.md").read_text()
HTML = {"Content-Type": "text/html"}


@pytest.fixture
def site():
    with LoopbackServer(lambda request: server.pages.get(request.path, Response(404))) as server:
        server.pages = {}
        yield server


@pytest.fixture
def follow(wakegate, site, tmp_path):
    """Starts the gateway, and types the recipe with this name."""

    def create(name):
        line = next(line for line in MANUAL.splitlines() if f" --name {name} " in line)
        words = shlex.split(line.replace("https://example.com", site.url))
        wakegate.start().cli(*words[1:], env={"HOME": str(tmp_path)})

    return create


def product(price, availability="InStock"):
    offer = {"price": price, "priceCurrency": "EUR", "availability": availability}
    data = json.dumps({"@type": "Product", "name": "Oven", "offers": offer})
    return f'<script type="application/ld+json">{data}</script><h1>Oven</h1>'


def app(seats, nonce):
    return f"<p id=seats></p><script nonce={nonce}>seats.innerText = {seats} + ' seats'</script>"


def fines(*rows):
    return workbook(Register=[["Fines"], [], ["Case", "Fine"], *rows])


def chart(colour, clock):
    return f"<p>{clock}</p><div id=chart style='height: 50px; background: {colour}'></div>"


def releases(*names):
    return json.dumps({"data": {"releases": [{"id": name, "name": name} for name in names]}})


# A recipe's name and path; the first body, one with no news, one with news, and its words.
PAGES = {
    "price": ("/oven", product(120), product(110), product("99.50"), "99.5"),
    "stock": ("/oven", product(9, "OutOfStock"), product(8, "OutOfStock"), product(8), "InStock"),
    "seats": ("/app", app(4, 1), app(4, 2), app(3, 3), "3 seats"),
    "orders": (
        "/orders.csv",
        "id;loaf;count\n1;Rye;2\n",
        "id;loaf;count\n1;Oat;2\n",
        "id;loaf;count\n2;Spelt;1\n",
        "Spelt",
    ),
    "fines": (
        "/fines.xlsx",
        fines(("C-1", 500)),
        fines(("C-1", 500), ("C-2", 900)),
        fines(("C-1", 500), ("C-3", 2_500_000)),
        "Fine: 2,500,000",
    ),
    "menu": (
        "/menu.jpg",
        saved(menu(), "JPEG", quality=90),
        saved(menu(), "JPEG", quality=60),
        saved(menu("9.50"), "JPEG"),
        "has changed, at the top right",
    ),
    "chart": ("/status", chart("green", 1), chart("green", 2), chart("red", 3), "100% of"),
    "terms": ("/terms.pdf", pdf("Fee: 3"), pdf("Fee: 3", made="2027"), pdf("Fee: 4"), "+Fee: 4"),
    "releases": (
        "/graphql",
        releases("a", "b"),
        releases("b", "a"),
        releases("v2", "a", "b"),
        "v2",
    ),
}


@pytest.mark.parametrize("name", PAGES)
def test_a_page(wakegate, site, follow, name):
    if is_rendered := name in ("seats", "chart"):
        need_chromium()
    path, *bodies, words = PAGES[name]
    wakegate.home.dotenv.write_text("API_TOKEN=a-private-token\n")
    follow(name)
    runs = []
    for body in bodies:
        site.pages[path] = Response(200, body, HTML if is_rendered else {})
        runs.append(run(wakegate, name))
    assert [each["outcome"] for each in runs[1:]] == ["no_change", "ok"]
    assert words in runs[2]["message"]
    if name == "releases":
        sent = site.requests[-1]
        assert (sent.method, sent.json) == ("POST", {"query": "{ releases { id name } }"})
        assert sent.headers["Authorization"] == "Bearer a-private-token"


def test_flats_that_allow_dogs(wakegate, site, follow):
    def let(*flats):
        cards = ""
        for name, rent, pets in flats:
            cards += f"<li class=flat><a href='/{name}'><h2>{name}</h2></a><p class=rent>{rent} €"
            page = f"<nav>Dogs welcome: search</nav><h1>{name}</h1><span>{pets}</span>"
            site.pages[f"/{name}"] = Response(200, page, HTML)
        site.pages["/flats"] = Response(200, f"<ul>{cards}</ul>", HTML)
        return run(wakegate, "flats")

    follow("flats")
    old = ("Attic", 900, "No pets")
    let(old)
    message = let(("Loft", 2400, "Dogs welcome"), ("Mews", 1100, "Dogs welcome"), old)["message"]
    assert "Mews" in message and "Loft" not in message and "Attic" not in message
    assert [each.path for each in site.requests if each.path != "/flats"] == ["/Attic", "/Mews"]


def test_a_whole_site(wakegate, site, follow):
    def publish(day, **pages):
        urls = "".join(
            f"<url><loc>{site.url}/{name}</loc><lastmod>2027-01-0{day}</lastmod></url>"
            for name in pages
        )
        space = "http://www.sitemaps.org/schemas/sitemap/0.9"
        site.pages["/sitemap.xml"] = Response(200, f'<urlset xmlns="{space}">{urls}</urlset>')
        site.pages |= {f"/{name}": Response(200, f"<p>{pages[name]}", HTML) for name in pages}
        return run(wakegate, "whole-site")

    follow("whole-site")
    publish(1, fees="It costs 3.", team="Ann bakes.")
    assert publish(2, fees="It costs 3.", team="Ann bakes.")["outcome"] == "no_change"
    message = publish(3, fees="It costs 4.", team="Ann bakes.", jobs="We hire.")["message"]
    assert "It costs 3. → It costs 4." in message and "We hire." in message
    assert "team" not in message and "New: We hire." in message


def test_a_question(wakegate, site, follow):
    with Searxng() as engine, ModelServer(judging("3 May", "It opens on 3 May.")) as model:
        wakegate.configure(**model_config(model), search=engine.config, web={"allow_private": True})
        follow("bridge")
        runs = [run(wakegate, "bridge")]
        for path, text in (("/talks", "Talks go on."), ("/date", "It reopens on 3 May.")):
            site.pages[path] = Response(200, f"<p>{text}", HTML)
            engine.results.append((site.url + path, "The bridge", "Read more"))
            runs.append(run(wakegate, "bridge"))
    assert [each["message"] for each in runs] == [None, None, "It opens on 3 May."]


def test_a_weekly_meeting(wakegate, site, follow):
    def weekly(title, minutes):
        first = datetime.now(UTC) + timedelta(weeks=-3, minutes=minutes)
        lines = (f"DTSTART:{first:%Y%m%dT%H%M00Z}", "DURATION:PT30M", "RRULE:FREQ=WEEKLY")
        return event(title, title, *lines)

    body = calendar(weekly("Over", -60), weekly("Stand-up", 10), weekly("Lunch", 120))
    site.pages["/team.ics"] = Response(200, body)
    follow("meeting")
    assert [run(wakegate, "meeting") for _ in range(2)][-1]["outcome"] == "no_change"
    (message,) = heard(wakegate, "meeting")
    assert message.count("Stand-up") and "Lunch" not in message and "Over" not in message


def test_marks_behind_a_login(wakegate):
    need_chromium()
    wakegate.home.dotenv.write_text(f"SCHOOL_USER=ann\nSCHOOL_PASSWORD='{PASSWORD}'\n")
    line = next(line for line in MANUAL.splitlines() if " --name marks " in line)
    with School() as school:
        wakegate.start().cli(*shlex.split(line.replace("https://example.com", school.url))[1:])
        run(wakegate, "marks")
        school.marks.append("Latin: A")
        message = run(wakegate, "marks")["message"]
    assert "Latin: A" in message and "Maths" not in message and school.tries == [PASSWORD]


def heard(wakegate, name):
    return [each["message"] for each in wakegate.runs(name) if each["outcome"] == "ok"]


def test_a_new_file_is_heard_of_without_waiting_for_the_schedule(wakegate, follow, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "old.txt").write_text("Rye")
    follow("inbox")
    eventually(lambda: wakegate.runs("inbox"))
    (inbox / "scan.pdf.part").write_text("Oat")
    (inbox / "scan.pdf.part").rename(inbox / "scan.pdf")
    (message,) = eventually(lambda: heard(wakegate, "inbox"), 60)
    assert "scan.pdf" in message and "old.txt" not in message and ".part" not in message
    assert {each["trigger"] for each in wakegate.runs("inbox")} == {"file"}
    assert wakegate.stop() == 0


def test_a_logs_errors_survive_a_crash_and_a_rotation(wakegate, follow, tmp_path):
    (log := tmp_path / "app.log").write_text("ERROR long ago\n")
    follow("errors")
    eventually(lambda: wakegate.runs("errors"))
    wakegate.kill()
    with log.open("a") as file:
        file.write("INFO fine\nERROR oven\n")
    log.rename(tmp_path / "app.log.1")
    log.write_text("ERROR door\n")
    wakegate.start()
    run(wakegate, "errors")
    assert heard(wakegate, "errors") == ["ERROR oven\nERROR door"]


def test_three_feeds_screened_by_topic(wakegate, site, follow):
    def publish(*titles):
        rss = "".join(f"<item><title>A: {title}</title></item>" for title in titles)
        atom = "".join(
            f"<entry><id>{n}</id><title>B: {t}</title></entry>" for n, t in enumerate(titles)
        )
        items = [{"id": title, "title": f"C: {title}"} for title in titles]
        site.pages = {
            "/a.rss": Response(200, f"<rss version='2.0'><channel>{rss}</channel></rss>"),
            "/b.atom": Response(200, f"<feed xmlns='http://www.w3.org/2005/Atom'>{atom}</feed>"),
            "/c.json": Response(
                200, {"version": "https://jsonfeed.org/version/1.1", "items": items}
            ),
        }

    with ModelServer(judging("security")) as model:
        wakegate.configure(model_config(model))
        follow("security")
        publish("Hello")
        run(wakegate, "security")
        publish("Hello", "A new logo", "A security hole")
        assert run(wakegate, "security")["outcome"] == "ok"
    (prompt,) = [
        p for p, r in zip(model.prompts, model.requests, strict=True) if not is_screening(r)
    ]
    assert all(f"{feed}: A security hole" in prompt for feed in "ABC") and "logo" not in prompt


def test_what_has_changed_in_terms_since_the_first_look(wakegate, site, follow):
    def publish(fee, notice, nonce):
        page = f"<script>{nonce}</script><p>The fee is {fee}.<p>You get {notice} days' notice."
        site.pages["/tos"] = Response(200, page, HTML)

    publish(3, 30, 0)
    follow("tos")
    for state in ((3, 30, 0), (4, 30, 1), (4, 30, 2), (4, 7, 3)):
        publish(*state)
        run(wakegate, "tos")
    line = next(line for line in MANUAL.splitlines() if line.startswith("wakegate cron diff"))
    shown = wakegate.cli(*line.split()[1:]).stdout
    assert shown.startswith("--- version 1, ") and "+++ version 3, " in shown
    assert all(text in shown for text in ("-The fee is 3.", "+The fee is 4.", "+You get 7 days"))
    assert "+The fee" not in wakegate.cli("cron", "diff", "tos").stdout
    assert len(wakegate.cli("cron", "versions", "tos").stdout.splitlines()) == 4
    assert "The fee is 4." in wakegate.cli("cron", "versions", "tos", "2").stdout
    assert " MB (database " in wakegate.cli("cron", "status").stdout
