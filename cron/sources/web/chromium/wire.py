"""What the gateway and its browser helper say to each other about one page."""

from typing import Any, Literal

from msgspec import Struct

from cron.sources.web.cookie_file import Cookie
from cron.sources.web.steps import Step

# `unsure`: a password was typed, and nothing shows that it was taken.
SignIn = Literal["", "withheld", "unsure", "refused"]


class Launch(Struct, frozen=True):
    """Which Chromium. With neither `endpoint` nor `program`, the one that Playwright downloads."""

    endpoint: str | None
    program: str | None
    sandbox: bool
    loads_images: bool


class Session(Struct, frozen=True):
    """What a sign-in left. `storage` has its cookies and local storage, in Playwright's form."""

    storage: Any
    # How many of the job's steps it took.
    steps: int
    # Where the site then went, if that was not the job's URL.
    landed: str | None = None
    # The digest of a URL that turns away whoever is not signed in.
    guarded: str | None = None


class Order(Struct, frozen=True, kw_only=True):
    """Both selectors are waited for, but only `required` is an error if it never comes."""

    url: str
    launch: Launch
    headers: dict[str, str]
    cookies: list[Cookie]
    required: str | None
    hoped_for: str | None
    limit: int
    max_memory: int
    deadline: float
    proxy: str | None
    # In place of the HTML, a PNG of this element, or with "" of the whole page.
    picture: str | None = None
    # The secrets that no picture may show, by their labels.
    hidden: dict[str, str] = {}
    steps: tuple[Step, ...] = ()
    # Seconds that a step waits for its element.
    patience: float = 0
    session: Session | None = None
    may_sign_in: bool = True


class Rendered(Struct, frozen=True):
    """`body` is None for a page over the limit, and `cookies` if the browser could not say."""

    body: bytes | None = None
    url: str = ""
    status: int = 200
    retry_after: str = ""
    cookies: list[Cookie] | None = None
    error: str | None = None
    may_pass: bool = True
    # The browser did not start, and this helper is of no more use.
    is_broken: bool = False
    # A PNG of the page at the step that failed.
    screenshot: bytes | None = None
    session: Session | None = None
    sign_in: SignIn = ""
