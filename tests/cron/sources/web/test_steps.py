"""--monitor-step, in a real Chromium."""

import re
from pathlib import Path

import pytest

from cron.sources.web.chromium.actions import is_own_site
from cron.sources.web.steps import parse_step
from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.school import FORM, HTML, PASSWORD, School
from tests.support.world import Refused, status

SIGN_IN = ["fill #user ann", "fill #password ${WORD}", "click #stay", "click text=Sign in"]


@pytest.fixture
async def school(world):
    need_chromium()
    await set_password(world, PASSWORD)
    with School() as site:
        yield site


async def set_password(world, word):
    (world.home.root / ".env").write_text(f"WORD='{word}'\n")
    await world.service.reload()


async def create(world, site, steps=SIGN_IN, name="job", **fields):
    given = {"monitor_url": f"{site.url}/marks", "monitor_text": True, "retry_source": "none"}
    return await world.create(name, "manual", monitor_step=steps, **given | fields)


@pytest.mark.parametrize("more", [[], ["click text=Marks"]], ids=["sign in", "and go on"])
@pytest.mark.parametrize("wall", ["redirect", "401", "link"])
async def test_it_signs_in_only_when_it_must_and_always_ends_on_one_page(world, school, wall, more):
    steps = SIGN_IN + more
    if wall == "401":
        school.signed_out = Response(401, FORM, HTML)
    elif wall == "link":
        school.signed_out = Response(200, "<a href=/login>Log in</a>", HTML)
        steps = ["click text=Log in", *steps]
    await create(world, school, steps, monitor_wait=None if more or wall != "link" else "#marks")
    first = (await world.run())["message"]
    assert "Maths: B" in first and "a-session" not in first
    await world.restart()
    assert (status(await world.run()), len(school.tries)) == ("no_change", 1)
    school.session = None
    assert (status(await world.run()), len(school.tries)) == ("no_change", 2)


@pytest.mark.parametrize(
    "refusal",
    [None, Response(403, "No", HTML), Response(200, "<p>Wrong. Go back.", HTML)],
    ids=["form again", "403", "no form"],
)
async def test_a_refused_password_is_not_tried_again_until_the_owner_acts(world, school, refusal):
    school.refusal = refusal or school.refusal
    await set_password(world, "wrong horse")
    await create(world, school)
    await create(world, school, [*SIGN_IN, "scroll"], "other")
    error = (await world.run())["error"]
    assert "sign-in failed after step 4 (click text=Sign in)" in error and "horse" not in error
    await world.restart()
    for job in ("job", "other"):
        assert "not tried again" in (await world.run(job))["error"]
    assert "not tried again" in (await world.post("test", job_id="job"))["error"]
    assert len(school.tries) == 1
    await world.run(force=True)
    assert len(school.tries) == 2
    await set_password(world, PASSWORD)
    assert status(await world.run()) == "ok"


async def test_a_sign_in_that_meets_an_outage_gets_one_more_try(world, school):
    school.refusal = Response(502, "Down", HTML)
    await set_password(world, "any horse")
    await create(world, school)
    errors = [(await world.run())["error"] for _ in range(3)]
    assert "HTTP 502" in errors[1] and "not tried again" in errors[2] and len(school.tries) == 2


async def test_a_secret_is_typed_only_on_the_jobs_own_site(world, school):
    with School() as other:
        for page in (
            Response(302, headers={"Location": f"{other.url}/login"}),
            Response(200, f"<iframe src={other.url}/login></iframe>", HTML),
        ):
            school.signed_out = page
            await create(world, school, name=str(page.status))
            error = (await world.run(str(page.status)))["error"]
            assert "Step 2 (fill #password ${WORD})" in error and "own site" in error
    assert not other.tries


@pytest.mark.parametrize(
    ("url", "is_own"),
    [
        ("https://sso.school.example.co.uk/", True),
        ("https://example.co.uk/", True),
        ("http://www.example.co.uk/", False),
        ("https://other.co.uk/", False),
        ("https://www.example.co.uk.test/", False),
        ("about:blank", False),
    ],
)
def test_a_site_is_a_registered_domain(url, is_own):
    assert is_own_site("https://www.example.co.uk/marks", url) is is_own


async def test_each_kind_of_step_and_a_failed_one(world, school):
    html = """<form onsubmit="say(q.value, term.value, box.checked); return false">
    <input id=q name="the query"></form><input id=box type=checkbox>
    <select id=term><option>Autumn<option value=s>Spring</select>
    <button onclick="say('more')">More</button><div style="height: 5000px"></div><p id=out></p>
    <script>const say = (...words) => out.innerText += ` ${words.join(' ')};`
    addEventListener('scroll', () => say('end'), {once: true})</script>"""
    steps = [
        *("goto /form", "click? #banner", "select #term Spring", "fill #box on"),
        *("fill [name='the query'] rye bread", "press enter", "click button", "click button"),
        *("wait 10ms", "scroll", "wait #out >> text=end"),
    ]
    with LoopbackServer(lambda r: Response(200, html * (r.path == "/form"), HTML)) as site:
        await create(world, site, steps, monitor_css="#out", monitor_text=False)
        assert (await world.run())["message"] == "rye bread s true; more; more; end;"
        await world.edit(monitor_step=["goto /form", "click #gone"])
        error = (await world.run())["error"]
    assert "Step 2 (click #gone) failed" in error
    assert Path(re.search(r"screenshot is in (.*\.png)", error)[1]).read_bytes()[1:4] == b"PNG"


async def test_a_password_is_never_written_into_the_job(world, school):
    with pytest.raises(Refused, match=r"Put it in \.env") as refusal:
        await create(world, school, ["fill #password hunter2"])
    assert "hunter2" not in str(refusal.value)
    await create(world, school, ["fill #user+input hunter2", "press Enter"])
    error = (await world.run())["error"]
    assert "that is a password" in error and not school.tries


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("clik a", "Did you mean 'click'"),
        ("fill #user", "not whole"),
        ("wait 5m", "to 60s"),
        ("goto file:///etc/hostname", "goto takes"),
        ("goto /a?b=${WORD}", "only the value"),
    ],
)
async def test_a_step_that_cannot_work_is_refused(world, step, said):
    with pytest.raises(Refused, match=f"--monitor-step 2: .*{said}"):
        await world.create(monitor_url="http://127.0.0.1/", monitor_step=["scroll", step])


@pytest.mark.parametrize(
    ("text", "target", "value"),
    [
        ('Fill "form .name"  Ann Lee ', "form .name", "Ann Lee"),
        ("fill input[name='a b'] ''", "input[name='a b']", ""),
        ("click nav a:has-text('My marks')", "nav a:has-text('My marks')", ""),
    ],
)
def test_a_steps_words(text, target, value):
    assert (parse_step(text).target, parse_step(text).value) == (target, value)
