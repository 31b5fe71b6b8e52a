"""Pointing at a part of a page: the page itself for a frame, and the list that a part is in."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from cron.definition.declare import Text
from cron.formats import Document
from cron.support.errors import NotFound, Refusal
from gateway.panel.watch import inert
from gateway.panel.watch.steps import list_json
from gateway.service.core import Service
from gateway.service.operation import Json, operation
from gateway.service.propose.choose import in_worker
from gateway.service.propose.new import watch
from gateway.service.propose.samples import kept_sample

# The frame may show text and use the panel's stylesheet. It may not run, load or send anything.
_INERT = {
    "Content-Security-Policy": (
        "sandbox allow-same-origin; default-src 'none'; style-src 'self'; form-action 'none'; "
        "base-uri 'none'; frame-ancestors 'self'"
    ),
    "X-Frame-Options": "SAMEORIGIN",
}


def _document(sample_id: str | None) -> Document:
    if not (sample := kept_sample(sample_id)):
        raise NotFound("This copy of the page has expired. Press “Look at it” for a new one.")
    return sample.look[0]


async def serve_page(request: Request) -> Response:
    try:
        document = _document(request.query_params.get("sample_id"))
        return HTMLResponse(await in_worker(inert.inert_page, document), headers=_INERT)
    except Refusal as refusal:
        return PlainTextResponse(str(refusal), headers=_INERT)


class Pointing(Struct):
    url: Text
    sample_id: Text
    element: Annotated[int, Meta(ge=0)]
    wish: Text = ""
    render: bool = False


@operation("POST", "/api/panel/watch/point")
async def point(service: Service, query: Pointing) -> Json:
    """The list that an element belongs to, if it has siblings like it; and the element alone."""
    selector, text = await in_worker(inert.single_out, _document(query.sample_id), query.element)
    asked = {name: getattr(query, name) for name in ("url", "wish", "sample_id")}
    asked |= {"point": selector, "ask_model": False, "monitor_render": query.render or None}
    found = await watch(service, asked)
    around = list_json(found["lists"][found["list"] - 1])
    # One thing, such as a price, changes. As a list it would be removed, and another added.
    alone = {
        "name": "Only the part that you pointed at",
        "count": 1,
        "options": {"monitor_css": selector},
        "items": [{"title": text, "fields": {}}],
    }
    return {"lists": [around, alone] if around["count"] > 1 else [alone]}


class Selecting(Struct):
    sample_id: Text
    selector: Text


@operation("GET", "/api/panel/watch/parts")
async def parts(service: Service, query: Selecting) -> Json:
    """The numbers of the elements that a selector matches."""
    return {"elements": await in_worker(inert.matching, _document(query.sample_id), query.selector)}
