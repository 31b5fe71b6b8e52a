"""A Discord webhook."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import anyio.to_thread

from cron.support.urls import host_of
from gateway import __version__
from gateway.delivery.account import Account
from gateway.delivery.channel import LINK_LABEL, File, Mail
from gateway.delivery.exchange import Reply
from gateway.delivery.text.markdown import parse
from gateway.delivery.text.render import Dialect, backtick_block, render
from gateway.delivery.text.split import Limit, utf16_size

LIMIT = Limit(2000, lambda text: utf16_size(text) + sum(map(text.count, "\\*_~|`")))

# Discord may block a user agent of any other form.
_HEADERS = {"User-Agent": f"DiscordBot (wakegate, {__version__})"}
# What Discord would take for markup. It reads a URL whole, so there a backslash would show.
_ACTIVE = re.compile(
    r"""(?P<url>https?://[^\s<]+)
    | \\(?![A-Za-z0-9\s]) | `
    | (?<![ ])\* | \*(?![ ])
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])
    | ~(?=~) | (?<=~)~ | \|(?=\|) | (?<=\|)\|""",
    re.VERBOSE,
)
_LONGEST_LINK = 512
_FIXES = {
    401: "Copy the webhook's whole URL again from the channel's Integrations settings.",
    404: "The webhook is gone: make a new one in the channel's Integrations settings.",
}


def _escape(text: str) -> str:
    # The space keeps a list's "* " as it is.
    return _ACTIVE.sub(lambda found: found["url"] or "\\" + found[0], " " + text)[1:]


_DIALECT = Dialect(
    text=_escape,
    code=lambda code: f"`` {code} ``" if "`" in code else f"`{code}`",
    block=lambda code: backtick_block(code.text, code.language),
    # Discord does not show a link whose label is itself a URL.
    link=lambda label, url: url if label == url else f"[{label}]({url.replace(')', '%29')})",
    marks={"bold": ("**", "**"), "italic": ("*", "*"), "strike": ("~~", "~~")},
    has_headings=True,
)


class Discord:
    def __init__(self, account: Account) -> None:
        url = urlsplit(account.url())
        # Without `wait`, Discord reports no error for a message that it did not save.
        query = dict(parse_qsl(url.query), wait="true")
        if account.settings.thread_id is not None:
            query["thread_id"] = str(account.settings.thread_id)
        self._url = url._replace(query=urlencode(query)).geturl()
        self._exchange = account.exchange("Discord")
        self.destination = host_of(self._url)

    async def send(self, mail: Mail) -> None:
        content = await anyio.to_thread.run_sync(to_content, mail.message)
        payload: dict[str, object] = {"content": content, "allowed_mentions": {"parse": []}}
        url = self._url
        if mail.link and len(mail.link) <= _LONGEST_LINK:
            button = {"type": 2, "style": 5, "label": LINK_LABEL, "url": mail.link}
            payload["components"] = [{"type": 1, "components": [button]}]
            url += "&with_components=true"  # Or they are dropped without a word.
        reply = await self._exchange.post_json(url, payload, _HEADERS)
        if reply.status == 400 and payload.pop("components", None):  # A link that it does not take.
            reply = await self._exchange.post_json(self._url, payload, _HEADERS)
        self._check(reply)

    async def send_file(self, mail: Mail, file: File) -> None:
        fields = {"content": file.caption} if file.caption else {}
        files = {"files[0]": file.in_form}
        self._check(
            await self._exchange.request(self._url, data=fields, files=files, headers=_HEADERS)
        )

    def _check(self, reply: Reply) -> None:
        if not (reply.status == 204 or (reply.ok and "id" in reply.fields)):
            said, wait = reply.fields.get("message"), reply.fields.get("retry_after")
            raise self._exchange.failure(reply, said, fix=_FIXES.get(reply.status), wait=wait)


def to_content(message: str) -> str:
    content = render(parse(message), _DIALECT, spare=LIMIT.most - LIMIT.size(message))
    return content if utf16_size(content) <= LIMIT.most else _escape(message)
