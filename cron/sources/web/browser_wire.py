"""What the gateway and its browser helper say to each other about one page."""

from msgspec import Struct

from cron.sources.web.cookie_file import Cookie


class Order(Struct, frozen=True):
    """Both selectors are waited for, but only `required` is an error if it never comes."""

    url: str
    headers: dict[str, str]
    cookies: list[Cookie]
    required: str | None
    hoped_for: str | None
    limit: int
    deadline: float
    proxy: str | None
    # None is the Chromium that Playwright downloads.
    program: str | None
    sandbox: bool


class Rendered(Struct, frozen=True):
    """`html` is None for a page over the limit, and `cookies` if the browser could not say."""

    html: bytes | None = None
    url: str = ""
    status: int = 200
    retry_after: str = ""
    cookies: list[Cookie] | None = None
    error: str | None = None
    # The browser did not start, and this helper is of no more use.
    is_broken: bool = False
