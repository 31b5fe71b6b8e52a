"""The news as an Atom feed, behind a token that opens nothing else."""

import hmac
import itertools
import secrets
from datetime import UTC

import anyio.to_thread
from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from cron.definition.validate import convert
from cron.store import Event, Tx
from cron.support.errors import Conflict
from cron.support.text import sha256
from gateway.panel.news import NewsPage, feed_id, matching_messages
from gateway.service.core import Service
from gateway.service.operation import Json, operation
from gateway.service.views import iso

FEED_PATH = "/feed.atom"
ENTRIES = 200
_NO_TOKEN = "This needs the feed's own token. The panel's News page makes an address that has it."


class FeedSwitch(Struct):
    """`ends` is the id of the address that the owner knows of, and means to end."""

    on: bool
    ends: str | None = None


@operation("POST", "/api/panel/feed")
async def switch_feed(service: Service, query: FeedSwitch) -> Json:
    """Make a new feed address, or with `on: false` have none."""
    token = secrets.token_urlsafe(24) if query.on else None

    def work(tx: Tx) -> Json:
        if feed_id(tx) not in (None, query.ends):
            raise Conflict("The feed has got a new address meanwhile, so nothing was changed.")
        tx.news.set_feed_digest(token and sha256(token.encode()))
        tx.announce(Event("news_updated"))
        return {"id": feed_id(tx), "path": token and f"{FEED_PATH[1:]}?token={token}"}

    return await service.write(work)


async def serve_feed(service: Service, request: Request) -> Response:
    given = request.query_params
    digest = sha256(given.get("token", "").strip().encode(errors="replace"))

    def read(tx: Tx) -> list[Json]:
        if not hmac.compare_digest(digest, tx.news.feed_digest() or ""):
            raise HTTPException(401, _NO_TOKEN)
        asked = {key: given[key] for key in ("q", "show") if key in given}
        query = convert(asked | {"tag": given.getlist("tag")}, NewsPage)
        return list(itertools.islice(matching_messages(tx, service, query), ENTRIES))

    messages = await service.read(read)
    tag = f'"{sha256(repr([(each["id"], each["job_name"]) for each in messages]).encode())[:32]}"'
    headers = {"ETag": tag, "Cache-Control": "private, no-cache"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    updated = messages[0]["at"] if messages else str(iso(service.clock.now(), UTC))
    from gateway.panel.atom import atom  # It loads an XML library.

    body = await anyio.to_thread.run_sync(atom, digest, updated, messages)
    return Response(body, headers=headers, media_type="application/atom+xml; charset=utf-8")
