"""A picture cannot be masked, so the page's text is, before the picture is taken.

The page is handed only masked text. It never learns what was looked for.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page

from cron.sources.web.chromium.actions import StepFailed
from cron.sources.web.chromium.dom import in_each_session
from cron.sources.web.chromium.wire import Order
from cron.support.secrets import Secrets

_TRIES = 5
_SHORTEST_COOKIE = 16
_TEXT = 3
_NOT_DRAWN = ("script", "style", "noscript", "title")
_DRAWN_ATTRIBUTES = ("placeholder", "alt")
_SET = "function (name, text) { this[name] = text }"


async def masked_picture(page: Page, order: Order, shoot: Callable[[], Awaitable[bytes]]) -> bytes:
    """Raises Error or StepFailed."""
    cookies = (each["value"] for each in await page.context.cookies(page.url))
    long = (value for value in cookies if len(value) >= _SHORTEST_COOKIE)
    secrets = [Secrets({}, hidden=order.hidden), *(Secrets({}, hidden={"cookie": c}) for c in long)]

    def mask(text: str) -> str:
        for each in secrets:
            text = each.mask(text)
        return text

    async def showed_any() -> bool:
        return any(await in_each_session(page, lambda session: _mask_texts(session, mask)))

    await showed_any()
    for _ in range(_TRIES):
        picture = await shoot()
        if not await showed_any():  # The page may have written it back meanwhile.
            return picture
    raise StepFailed(
        "The page keeps drawing a secret anew, so no picture can be taken without it. Watch its "
        "text, without --monitor-image."
    )


async def _mask_texts(session: CDPSession, mask: Callable[[str], str]) -> bool:
    snapshot = await session.send("DOMSnapshot.captureSnapshot", {"computedStyles": []})
    strings, found = [*snapshot["strings"], ""], False  # An empty one has the number -1.
    for nodes in (document["nodes"] for document in snapshot["documents"]):
        for node, name, text in _texts(nodes, strings):
            if (masked := mask(text)) != text:
                found = True
                with suppress(Error):  # It has left the page.
                    await _write(session, nodes["backendNodeId"][node], name, masked)
    return found


def _texts(nodes: dict[str, Any], strings: list[str]) -> Iterator[tuple[int, str, str]]:
    """Each node that may draw a text, with the property that holds it."""
    for node, kind in enumerate(nodes["nodeType"]):
        parent = strings[nodes["nodeName"][nodes["parentIndex"][node]]].lower()
        if kind == _TEXT and parent not in _NOT_DRAWN:
            yield node, "data", strings[nodes["nodeValue"][node]]
        words = [strings[each] for each in nodes["attributes"][node]]
        pairs = zip(words[::2], words[1::2], strict=True)
        yield from ((node, name, text) for name, text in pairs if name in _DRAWN_ATTRIBUTES)
    for values in filter(None, map(nodes.get, ("inputValue", "textValue"))):
        for node, value in zip(values["index"], values["value"], strict=True):
            yield node, "value", strings[value]


async def _write(session: CDPSession, handle: int, name: str, text: str) -> None:
    node = await session.send("DOM.resolveNode", {"backendNodeId": handle})
    call = {"functionDeclaration": _SET, "arguments": [{"value": name}, {"value": text}]}
    await session.send("Runtime.callFunctionOn", {"objectId": node["object"]["objectId"], **call})
