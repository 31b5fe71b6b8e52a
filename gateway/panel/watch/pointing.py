"""Pointing at a part of a page: the page itself for a frame, and the list that a part is in."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from cron.definition.declare import Text
from cron.formats import Document
from cron.formats.price import Price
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
    address: Json
    sample_id: Text
    element: Annotated[int, Meta(ge=0)]
    wish: Text = ""


@operation("POST", "/api/panel/watch/point")
async def point(service: Service, query: Pointing) -> Json:
    """An element's list or product, and the element alone. The likelier comes first."""
    options, alone, is_wider = await in_worker(_pointed, _document(query.sample_id), query.element)
    if not options:
        return {"lists": [alone]}
    asked = {"wish": query.wish, "sample_id": query.sample_id, "ask_model": False}
    found = await watch(service, query.address | options | asked)
    around = list_json(found["lists"][found["list"] - 1])
    if options == Price.WHOLE:
        around["name"] = Price.TITLE
    return {"lists": [around, alone] if is_wider else [alone, around]}


def _pointed(document: Document, number: int) -> tuple[Json | None, Json, bool]:
    """It is loaded in the worker, so that the gateway loads no parser."""
    from gateway.panel.watch.pointed import pointed

    return pointed(document, number)


class Selecting(Struct):
    sample_id: Text
    selector: Text


@operation("GET", "/api/panel/watch/parts")
async def parts(service: Service, query: Selecting) -> Json:
    """The numbers of the elements that a selector matches."""
    return {"elements": await in_worker(inert.matching, _document(query.sample_id), query.selector)}
