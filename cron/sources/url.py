"""--monitor-url: one GET, bounded in time, redirects and size."""

from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from cron.definition.spec import JobSpec
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.records.memory import Snapshot
from cron.sources.limits import max_bytes, too_large
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.http import BodyTooLarge, new_client, read_body
from cron.support.secrets import Secrets
from cron.support.text import VARIABLE

if TYPE_CHECKING:
    import httpx

OPTION = "monitor_url"
IS_REMOTE = True
DEADLINE = 30.0
MAX_REDIRECTS = 5


def identity(spec: JobSpec) -> tuple[object, ...]:
    """Headers are left out, so a new token keeps the baseline."""
    return (spec.monitor_url,)


def check(spec: JobSpec, home: Path, secrets: Secrets) -> list[str]:
    return secrets.unset(VARIABLE.findall("\n".join(spec.monitor_header)))


async def read(request: SourceRequest) -> Page | None:
    with request.cancel.scope():
        return await fetch(request.spec, request.secrets, request.seen)
    raise Stopped


async def fetch(
    spec: JobSpec, secrets: Secrets, seen: Snapshot | None, deadline: float = DEADLINE
) -> Page | None:
    """None if the server says that `seen` is still current. Raises SourceError."""
    private = _headers(spec, secrets)
    async with await new_client() as client:
        import httpx

        try:
            with anyio.fail_after(deadline):
                return await _follow(client, spec, private, seen)
        except TimeoutError:
            raise SourceError(f"The URL gave no answer in {deadline:g} s.", may_pass=True) from None
        except BodyTooLarge:
            raise too_large(max_bytes(spec)) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = str(error) or type(error).__name__
            raise SourceError(f"The URL could not be fetched: {cause}", may_pass=True) from None


async def _follow(
    client: "httpx.AsyncClient", spec: JobSpec, private: dict[str, bytes], seen: Snapshot | None
) -> Page | None:
    first = url = client.build_request("GET", spec.monitor_url or "").url
    for _ in range(MAX_REDIRECTS + 1):
        address = str(url.copy_with(userinfo=b""))
        conditions = _conditions(seen) if seen and seen.url == address else {}
        headers = conditions | (private if _is_same_site(first, url) else {})
        async with client.stream(
            "GET", url, headers=[(k.encode(), v) for k, v in headers.items()]
        ) as response:
            status, sent = response.status_code, response.headers
            if response.next_request:
                url = response.next_request.url
            elif status == 304 and conditions:
                if seen and _agrees(sent, seen):
                    return None
                break
            elif response.is_success:
                body, kind = await read_body(response, max_bytes(spec)), sent.get("content-type")
                return Page(body, kind, sent.get("etag"), _modified(sent), address)
            else:
                raise SourceError(
                    f"The URL answered HTTP {status} {response.reason_phrase[:80]}".strip() + ".",
                    may_pass=status in (408, 425, 429) or status >= 500,
                )
    else:
        raise SourceError(
            f"The URL redirected more than {MAX_REDIRECTS} times. Use its last address."
        )
    return await _follow(client, spec, private, None)


def _conditions(seen: Snapshot) -> dict[str, bytes]:
    pairs = {"If-None-Match": seen.etag, "If-Modified-Since": seen.last_modified}
    return {name: value.encode() for name, value in pairs.items() if value}


def _agrees(headers: "httpx.Headers", seen: Snapshot) -> bool:
    """A server says "not modified since" of an older file too, as after a rollback."""
    modified = headers.get("last-modified")
    return not (modified and seen.last_modified) or modified == seen.last_modified


def _is_same_site(first: "httpx.URL", url: "httpx.URL") -> bool:
    is_upgrade = url.scheme == "https" and url.port is None and first.port is None
    return url.host == first.host and (
        is_upgrade or (url.scheme, url.port) == (first.scheme, first.port)
    )


def _modified(headers: "httpx.Headers") -> str | None:
    # Dates have whole seconds, so one from this very second could hide a second change in it.
    modified: str | None = headers.get("last-modified")
    return None if modified == headers.get("date") else modified


def _headers(spec: JobSpec, secrets: Secrets) -> dict[str, bytes]:
    headers = {}
    for header in spec.monitor_header:
        if missing := [name for name in VARIABLE.findall(header) if not secrets.get(name)]:
            raise SourceError(
                f"--monitor-header needs {missing[0]}, which is not set. Add it to .env, then run "
                "`wakegate gateway reload`."
            )
        name, _, value = VARIABLE.sub(lambda m: secrets.get(m[1]) or "", header).partition(":")
        if not value.isprintable():
            raise SourceError(f"The header {name} has a line break in it. Correct its variable.")
        headers[name.strip()] = value.strip().encode()
    return headers
