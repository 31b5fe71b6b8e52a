"""A changed picture's way to the model, the judge and the channels."""

import base64
import json
import re

import pytest
from msgspec.structs import replace

from cron.records.conversation import UNSEEN, Prompt
from cron.records.picture import Picture
from cron.store.tables import pictures
from gateway.config.providers import Price
from gateway.delivery.channel import NO_PICTURES
from tests.support.agent import Rig
from tests.support.channels import (
    DiscordServer,
    NtfyServer,
    SlackServer,
    WebhookServer,
    deliver,
)
from tests.support.chats import SlackChat, TelegramChat
from tests.support.http import Response
from tests.support.judge import is_screening, judging
from tests.support.mail_servers import Inbox
from tests.support.model import ModelServer, failure
from tests.support.pictures import filled, menu, opened, saved
from tests.support.world import Refused

JPEG = saved(menu(), "JPEG")
PAIR = (Picture("before", "a" * 32, JPEG), Picture("after", "b" * 32, JPEG))


def count_in(request):
    return len(re.findall(r"/9j/[\w+/]{200}", json.dumps(request.json)))


@pytest.fixture
def show(world, tmp_path):
    async def show(percent, **options):
        (file := tmp_path / "menu.png").write_bytes(filled(percent))
        if options:
            await world.create("job", "manual", **{"monitor_path": str(file)} | options)
        return await world.run()

    return show


async def test_the_model_and_the_channel_get_before_and_after(world, show, model, hook):
    await show(10, monitor_image="5 %")
    assert (await show(12))["outcome"] == "no_change"
    assert (await show(30))["outcome"] == "ok"
    await world.service.courier.flush()
    assert [count_in(request) for request in model.requests] == [1, 2]
    assert "20% of the picture has changed" in model.prompts[-1]
    sent = hook.events[-1]["pictures"]
    before, after = (opened(base64.b64decode(p["url"].partition(",")[2])) for p in sent)
    assert before.getpixel((20, 50))[1] > 200 > 50 > after.getpixel((20, 50))[1]


async def test_held_pictures_outlast_a_restart_and_old_ones_go(
    world, show, model, monkeypatch, tmp_path
):
    monkeypatch.setattr(pictures, "KEPT", 4)
    await show(10, monitor_image=True)
    await world.edit(schedule="every 5m")
    await world.post("snooze", job_id="job", duration="1h")
    for percent in (20, 30, 40):
        (tmp_path / "menu.png").write_bytes(filled(percent))
        assert (await world.next())["outcome"] == "held"
    await world.restart()
    await world.tick(3600)
    assert count_in(model.requests[-1]) == 4 and model.prompts[-1].count("10% of") == 3


async def test_a_picture_that_settles_is_told_once_from_the_last_report(show, model):
    await show(10, monitor_image=5, settle=1)
    outcomes = [(await show(percent))["outcome"] for percent in (14, 40, 60, 61, 61)]
    assert outcomes == ["no_change", "held", "held", "ok", "no_change"]
    assert "51% of" in model.prompts[-1] and count_in(model.requests[-1]) == 2


async def test_a_message_without_the_finding_has_no_pictures(world, show, hook):
    await show(10, monitor_image=True, prompt="", message="It changed.")
    await show(20)
    await world.service.courier.flush()
    assert hook.events and not any("pictures" in event for event in hook.events)


async def test_a_condition_reads_its_brightness(show):
    await show(10, monitor_image=True, when="brightness < 20", prompt="", message="{finding}")
    assert "brightness: 90 → 5" in (await show(95))["message"]


@pytest.mark.parametrize("can_see", [True, False])
async def test_only_a_judge_that_sees_them_may_hide_a_change(show, model, can_see):
    await show(10, monitor_image=True, screen_if="it has fish", prompt="", message="{finding}")
    refusal = [] if can_see else [failure(400, "This model takes no images")]
    model.queue(*refusal, judging("fish"))
    assert (await show(20))["outcome"] == ("silent" if can_see else "ok")
    assert count_in([r for r in model.requests if is_screening(r)][-1 - len(refusal)]) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monitor_image": 100}, "100"),
        ({"monitor_items": True}, "no text"),
        ({"monitor_ignore": ["x"]}, "no text"),
        ({"monitor_css": "main"}, "needs --monitor-render"),
        ({"monitor_text": True}, "different formats"),
        ({"monitor_url": ["http://127.0.0.1:9/a", "http://127.0.0.1:9/b"]}, "one picture"),
    ],
)
async def test_refusals(world, options, cause):
    with pytest.raises(Refused, match=cause):
        await world.create(**{"monitor_url": "http://127.0.0.1:9/a", "monitor_image": 0} | options)


@pytest.mark.parametrize(
    ("api", "path"),
    [
        ("chat", ("messages", 1, "content", 1, "image_url", "url")),
        ("responses", ("input", 0, "content", 1, "image_url")),
        ("anthropic", ("messages", 0, "content", 0, "source", "data")),
        ("ollama", ("messages", 1, "images", 0)),
    ],
)
@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "unknown variant, expected `text`"),
        failure(404, "No endpoints found that support image input"),
        failure(500, "image input is not supported"),
    ],
)
async def test_each_api_sends_them_and_does_without_if_refused(tmp_path, api, path, refusal):
    with ModelServer() as server:
        rig, prompt = Rig(tmp_path, server.base_url, api), Prompt("Be brief.", "Look.", None, PAIR)
        assert (await rig.answer(prompt)).saw_pictures
        sent = server.requests[-1].json
        for step in path:
            sent = sent[step]
        assert base64.b64decode(sent.removeprefix("data:image/jpeg;base64,")) == JPEG
        server.queue(*[refusal] * (3 if refusal.status == 500 else 1))
        reply = await rig.answer(prompt)
        assert (reply.text, reply.saw_pictures) == ("Noted.", False)
        assert not count_in(server.requests[-1]) and UNSEEN in server.prompts[-1]


async def test_a_pictures_bytes_are_not_reserved_as_tokens(tmp_path):
    with ModelServer() as server:
        rig = Rig(tmp_path, server.base_url)
        rig.main["price"] = Price(input=1, output=0)
        large = tuple(replace(picture, jpeg=bytes(300_000)) for picture in PAIR)
        await rig.answer(Prompt("Be brief.", "Look.", None, large))
        assert 0.008 < rig.meter.reserved[-1][1] < 0.01


@pytest.mark.parametrize("kind", [TelegramChat, SlackChat, DiscordServer, NtfyServer])
async def test_a_chat_gets_each_as_a_file_after_the_text(kind):
    with kind() as chat:
        await deliver(chat.table, chat.env, "It changed.", pictures=PAIR)
    has = [JPEG in request.body for request in chat.requests]
    assert has.count(True) == 2 and not has[0]
    assert not any(b"did not take" in r.body.replace(b"+", b" ") for r in chat.requests)


async def test_an_email_has_them_attached():
    with Inbox() as inbox:
        url = f"mailto://127.0.0.1:{inbox.port}?from=gate@example.org&to=me@example.org"
        await deliver({"kind": "apprise", "url": url}, {}, "It changed.", pictures=PAIR)
    assert [part.get_content() for part in inbox.mail[0].iter_attachments()] == [JPEG, JPEG]


@pytest.mark.parametrize("kind", [SlackServer, NtfyServer, WebhookServer])
async def test_a_channel_that_takes_none_says_so(kind):
    with kind() as server:
        accept = server.accept
        server.accept = lambda r: Response(413) if len(r.body) > 4000 else accept(r)
        await deliver(server.table, server.env, "It changed.", pictures=PAIR)
    assert "\n\n".join(server.messages).replace("`", "") == f"It changed.\n\n{NO_PICTURES}".replace(
        "`", ""
    )
