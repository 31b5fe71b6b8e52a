"""Long messages as files, and links to the panel, where the chat tests do not reach."""

from tests.support.channels import DiscordServer, SlackServer, deliver
from tests.support.http import Response
from tests.support.mail_servers import ntfy_topic, published

LONG = "\n".join(f"line {number}" for number in range(2000))


async def test_an_ntfy_server_with_attachments_off_gets_parts(tmp_path):
    with ntfy_topic(tmp_path) as topic:
        await deliver({"kind": "ntfy", "url": topic, "attach": True}, {}, LONG)
        assert "\n".join(event["message"] for event in published(topic)) == LONG


async def test_discord_takes_a_file_and_a_few_parts_stay_messages():
    with DiscordServer() as discord:
        as_message = discord.accept

        def accept(request):
            is_form = "multipart" in request.headers["Content-Type"]
            return Response(200, {"id": "1"}) if is_form else as_message(request)

        discord.accept = accept
        await deliver(discord.table | {"attach": True}, {}, LONG)
        assert LONG.encode() in discord.requests[0].body and len(discord.messages) == 1
        await deliver(discord.table | {"attach": True}, {}, LONG[:5000])
        assert "\n".join(discord.messages[1:]) == LONG[:5000].rstrip()


async def test_each_service_gets_the_link_in_its_own_way(world, tmp_path):
    with DiscordServer() as discord, SlackServer() as slack, ntfy_topic(tmp_path) as topic:
        channels = {"d": discord.table, "s": slack.table, "n": {"kind": "ntfy", "url": topic}}
        await world.configure(channels=channels, gateway={"public_url": "https://example.org"})
        job = await world.create(message="Hello", deliver="d,s,n")
        link = f"https://example.org/#/jobs/{job['id']}/runs/{(await world.run())['id']}"
        [request] = discord.requests
        assert request.json["components"][0]["components"][0]["url"] == link
        assert "with_components=true" in request.path
        assert slack.messages == [f"Hello\n\n<{link}|Open in wakegate>"]
        assert published(topic)[0]["actions"][0]["url"] == link


async def test_ntfy_gets_a_file_only_on_request_and_is_told_when_it_expires(tmp_path):
    with ntfy_topic(tmp_path, attachments=True) as topic:
        await deliver({"kind": "ntfy", "url": topic, "listen": True}, {}, LONG)
        assert "\n".join(event["message"] for event in published(topic)) == LONG
        await deliver({"kind": "ntfy", "url": topic, "attach": True}, {}, LONG)
        *_, file, summary = published(topic)
        assert "attachment" in file and "It expires in 3h." in summary["message"]
