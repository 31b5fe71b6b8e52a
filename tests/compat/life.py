"""Lives an eventful hour in a home, and leaves it mid-run with work of every kind still owed."""

import hmac
import json
from contextlib import ExitStack, asynccontextmanager

from cron.records.chat import Update
from gateway.chat.inbox import admit
from gateway.service.admin.backups import back_up_if_due
from tests.compat import fixture
from tests.support.api import Api
from tests.support.channels import WebhookServer
from tests.support.chats import TelegramChat
from tests.support.http import LoopbackServer, Response
from tests.support.judge import judging
from tests.support.model import HANG, ModelServer, call, failure
from tests.support.pictures import filled
from tests.support.world import World, merged, model_config, until

SECRET = "a-secret-for-hooks"
_COUNTER = """
count=$(( ${WAKEGATE_STATE:-0} + 1 ))
echo "count $count"
echo "{\\"wakeAgent\\": true, \\"state\\": $count}"
"""
_FEED = "<rss version='2.0'><channel><item><guid>1</guid><title>One</title></item></channel></rss>"
_FEED_HEADERS = {
    "Content-Type": "application/rss+xml",
    "ETag": '"one"',
    "Last-Modified": "Fri, 08 Jan 2027 09:00:00 GMT",
}
# With the other jobs, these set every option to something other than its default.
_OPTIONS = {
    "tz": "Europe/Berlin",
    "repeat": 9,
    "catch_up": "skip",
    "jitter": "2m",
    "script": "counter.sh",
    "interpreter": "bash",
    "workdir": "/",
    "arg": ["-v"],
    "env": ["COLOUR=blue"],
    "script_timeout": "1h",
    "max_input": 500,
    "on_empty": "skip",
    "on_error": "alert",
    "monitor_url": "http://127.0.0.1:9/page",
    "monitor_header": ["Accept: text/html"],
    "monitor_max_bytes": 1000,
    "first_run": "record",
    "monitor_css": "main",
    "monitor_next": "a.next",
    "monitor_pages": 3,
    "monitor_sort": True,
    "monitor_only": "added",
    "active_hours": "22:00-06:00",
    "provider": "main",
    "model": "other",
    "reasoning_effort": "low",
    "timeout": "2m",
    "silence": "exact",
    "max_turns": 3,
    "approve_timeout": "2h",
    "daily_usd": 0.5,
    "daily_calls": 7,
    "skills": ["tone"],
    "continuity": True,
    "context_from": ["steady"],
    "alert_to": "gone",
    "alert_after": 2,
    "retry_source": ["1s"],
    "ping_url": "http://127.0.0.1:9/ping",
    "toast_notifications": False,
}


class Outside(ExitStack):
    """The model, and three channels: one works, one is down for a while, and one is gone."""

    def __enter__(self):
        self.model = self.enter_context(ModelServer())
        self.hook, self.down, self.gone = (self.enter_context(WebhookServer()) for _ in range(3))
        self.gone.fail_with = Response(410)
        channels = {name: getattr(self, name).table for name in ("hook", "down", "gone")}
        self.config = model_config(self.model) | {"channels": channels}
        return self


@asynccontextmanager
async def running(world):
    await world.start()
    try:
        yield world
    finally:
        await world.stop()


async def send_hook(world, delivery_id):
    body = f'{{"build": "{delivery_id}"}}'.encode()
    signature = f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}"
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": delivery_id}
    api = await Api(world).start()
    try:
        return (await api.visitor.post("/hooks/hooked", content=body, headers=headers)).json()
    finally:
        await api.stop()


async def write_fixture(root, folder):
    world = World(root)
    world.home.dotenv.write_text(f"HOOK_SECRET={SECRET}\n")
    (world.home.skills / "tone").mkdir()
    (world.home.skills / "tone" / "SKILL.md").write_text("Be brief.\n")
    with (
        Outside() as outside,
        LoopbackServer(lambda _: Response(200, _FEED, _FEED_HEADERS)) as feed,
    ):
        settings = {"cron": {"keep_quiet_runs": 2, "deliver": "hook"}}
        world.config = merged(world.config | outside.config, settings)
        async with running(world):
            await _create_jobs(world, feed.url)
            await _have_a_past(world, outside)
            await _leave_work_owed(world, outside)
            await fixture.record(world.service, folder)
    fixture.pack(world.home, folder)


async def _create_jobs(world, feed_url):
    def watching(name):
        return {"monitor_script": world.source(f"{name}: first\n", name)}

    def script(name, text):
        return {"script": world.source(text, name), "no_agent": True, "prompt": ""}

    await world.create("steady", **watching("steady"), monitor_ignore=[r"\d+"], expect_every="7d")
    await world.create("held", **watching("held"))
    await world.create("settling", **watching("settling"), settle=2, monitor_text=True)
    await world.create("cooling", script=world.source("cooling: warm", "cooling"), cooldown="2h")
    await world.create("feed", monitor_url=feed_url, monitor_feed=True, tools=["notepad"])
    await world.create("disk", **script("disk", 'Full.\n{"wakeAgent": true, "key": "full"}'))
    await world.create("broken", script=world.script("broken.sh", "echo no >&2; exit 3"))
    await world.create("unsent", "manual", **script("unsent", "unsent: news"), deliver="down")
    await world.create("refused", "manual", **script("refused", "refused: news"), deliver="gone")
    counter = world.script("counter.sh", _COUNTER)
    await world.create("counter", "manual", "", script=counter, no_agent=True)
    await world.create("digest", "CRON_TZ=Asia/Tokyo */20 * * * *", collect_from=["counter"])
    await world.create("done", "in 5m", "", message="Done.")
    await world.create("reminder", "2027-01-09T09:00+02:00", "", message="Remember.")
    await world.create("hooked", "manual", hook_secret_env="HOOK_SECRET")
    await world.create(
        "follower", "manual", "", after=["counter"], after_failure=["refused"], no_agent=True
    )
    await world.create("backup", "manual", "", heartbeat="30d", grace="2h")
    await world.post("heartbeat", job_id="backup")
    await world.create("options", "0 9 * * 1-5", paused=True, **_OPTIONS)
    json_source = world.source("{}", "json")
    await world.create("json", "manual", monitor_script=json_source, monitor_json="@")


async def _have_a_past(world, outside):
    outside.model.queue(call("notepad_set", key="owner", value="the platform team"))
    await world.run("feed", force=True)
    await world.run("counter", context="By hand.", force=True)
    judge = {"screen_if": "it is urgent", "screen_model": "tiny", "screen_provider": "main"}
    await world.create("judged", "manual", script=world.source("judged: news", "judged"), **judge)
    outside.model.queue(judging("urgent"))
    await world.run("judged")
    await _watch_items(world)
    await _watch_a_picture(world)
    await world.create("removed", "manual")
    await world.run("removed")
    await world.post("delete", job_id="removed")
    for _ in range(4):
        await world.tick(300)
    [incident] = (await world.get("incidents", job_id="broken"))["incidents"]
    await world.post("incidents/ack", id=incident["id"])
    world.script("broken.sh", """echo '{"wakeAgent": false}'""")
    await world.post("pause", job_id="steady", reason="moving house")
    await world.tick(300)
    await world.post("resume", job_id="steady")
    await world.restart(downtime=1000)
    await _fail_a_backup(world)
    await world.post("pause", job_id="feed", reason="on holiday", duration="30d")


async def _watch_items(world):
    """The second change stays held, with its items."""
    rules = {"monitor_id": "id", "monitor_watch": "price", "monitor_on": "added,removed"}
    rules |= {"when": "price < 9", "clear_when": "price > 20", "mute": "item:9", "max_reports": 5}
    rules |= {"monitor_css": "li", "monitor_field": ["id=@id", "price=b"], "monitor_forget": "30d"}
    source = {"monitor_script": world.source("", "shop"), "monitor_items": True}
    await world.create("shop", "manual", "", message="{finding}", cooldown="9d", **source, **rules)
    for page in ("<li id=1><b>8</b><li id=2><b>10</b><li id=3>", "<li id=1><b>7</b><li id=2><b>5"):
        world.source(page, "shop")
        await world.run("shop")
    # More hidden changes than one tick keeps.
    source = {"monitor_script": world.source("", "busy"), "monitor_json": "@", "monitor_id": "id"}
    source |= {"monitor_items": True, "mute": "field:views"}
    await world.create("busy", "manual", "", message="{finding}", **source)
    for views in (1, 2):
        world.source(json.dumps([{"id": n, "views": views} for n in range(501)]), "busy")
        await world.run("busy")


async def _watch_a_picture(world):
    """The second change is too small to report."""
    file = world.home.root / "scripts" / "menu.png"
    watched = {"monitor_command": 'cat "$WAKEGATE_HOME/scripts/menu.png"', "monitor_image": 5}
    await world.create("menu", "manual", "", message="{finding}", **watched)
    for percent in (10, 30, 32):
        file.write_bytes(filled(percent))
        await world.run("menu")


async def _leave_work_owed(world, outside):
    world.script("broken.sh", "echo 'something else' >&2; exit 4")
    world.source("held: second\n", "held")
    world.source("settling: second\n", "settling")
    outside.model.answer = failure(503)
    await world.tick(300)
    outside.down.fail_with = Response(503)
    await _ask_for_approvals(world, outside)
    await world.create("acted", "manual", tools=["shell"])
    outside.model.queue(call("shell", command="echo acted"))
    await world.run("acted")
    await world.post("snooze", job_id="acted", duration="1d")
    await _leave_a_tap(world)
    await world.run("refused")
    await world.run("unsent")
    outside.model.answer, asked = HANG, len(outside.model.requests)
    await send_hook(world, "in-flight")
    await world.tick(wait=False)
    await until(lambda: len(outside.model.requests) > asked)
    await send_hook(world, "queued")


async def _fail_a_backup(world):
    """Leaves an incident that has no job."""
    for backup in ({"schedule": "every 1d", "folder": "/dev/null"}, {"schedule": ""}):
        await world.configure(backup=backup)
        await back_up_if_due(world.service)
    await world.service.courier.flush()


async def _ask_for_approvals(world, outside):
    """One for a job's findings, and one for a reply to its earlier report."""
    await world.create("careful", "manual", tools=["shell"], approve=["shell"])
    outside.model.queue("Careful.", *[call("shell", command="echo approved")] * 2)
    report = await world.run("careful")
    await world.post("reply", run_id=report["id"], text="Go on.", channel="hook")
    await world.tick()
    await world.run("careful")
    await world.post("snooze", job_id="careful", duration="1d")


async def _leave_a_tap(world):
    """It is stored, and not yet answered."""
    with TelegramChat() as chat:
        with world.home.dotenv.open("a") as dotenv:
            dotenv.write(f"TELEGRAM_BOT_TOKEN={chat.token}\n")
        await world.configure(channels={"phone": chat.table})
        await world.create("tapped", "manual", "", message="Tap.", deliver="phone")
        await world.run("tapped")
        tap = Update("tap 1", chat.chat_id, chat.user, token=chat.sent[0].buttons["Snooze"])
        assert await admit(world.service, ["phone"], tap)
