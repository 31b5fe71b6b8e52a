"""What --monitor-step keeps between looks: its session, and which passwords were refused."""

import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.ports import SourceRequest
from cron.sources.web.chromium.wire import Order, Rendered, Session
from cron.sources.web.request import address_of, filled
from cron.sources.web.steps import Step, parse_step
from cron.support.errors import SourceError
from cron.support.files import remove_file, write_file
from cron.support.text import sha256
from cron.support.units import DAY
from cron.support.urls import host_of

Record = TypeVar("Record")

# A refusal is final. A sign-in that only failed to finish, as in an outage, gets a second try.
_MOST_TRIES = 2
_LONGEST_LOOK = 300.0
_KEPT_FOR = 90 * DAY
_CURE = (
    "So that the account is not locked, the password is not tried again until it changes in .env, "
    "or you use `wakegate cron run --force`."
)
_turns: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()


class _Tries(Struct, frozen=True):
    """The sign-ins to one account that have failed in a row, and the digests of their steps."""

    count: int = 0
    steps: tuple[str, ...] = ()


async def with_session(
    request: SourceRequest, order: Order, load: Callable[[Order], Awaitable[Rendered]]
) -> Rendered:
    """Loads the page with the job's steps. Jobs of one account take turns. Raises SourceError."""
    steps, host = _steps_of(request), host_of(order.url).lower()
    typed = [step.value for step in steps if step.has_variable]
    account, key = _digest(host, *typed), _digest(host, *steps)
    folder = request.home / "cron" / "browser"
    tries_file, session_file = folder / f"{account}.tries.json", folder / f"{key}.session.json"
    # A page that a link led to gets the session, and no steps.
    own = (address_of(url, request.secrets) for url in request.spec.monitor_urls)
    if not (request.takes_steps and order.url in own):
        return await load(replace(order, session=await _read(session_file, Session)))
    async with _turns.setdefault(str(tries_file if typed else session_file), anyio.Lock()):
        tries = await _read(tries_file, _Tries) or _Tries()
        # Whoever tests other steps is at work on the fault.
        is_asked = request.force or ("WAKEGATE_DRY_RUN" in request.env and key not in tries.steps)
        may_sign_in = is_asked or tries.count < _MOST_TRIES
        session = await _read(session_file, Session)
        withheld = SourceError(f"The last sign-in to {host} failed. {_CURE}")
        if not (may_sign_in or session):
            raise withheld
        failed = _Tries(tries.count + 1, (*tries.steps[-50:], key))
        if typed and may_sign_in:  # First, so that a crash cannot forget a try.
            await _write(tries_file, failed)
        waits = sum(step.seconds or order.patience for step in steps)
        order = replace(order, deadline=min(order.deadline + waits, _LONGEST_LOOK), steps=steps)
        page = await load(replace(order, session=session, may_sign_in=may_sign_in))
        if page.sign_in == "refused":
            await _write(tries_file, replace(failed, count=_MOST_TRIES))
        elif page.sign_in != "unsure" and typed and may_sign_in:
            await _write(tries_file, tries if tries.count and page.body is None else None)
        if page.session or page.sign_in in ("unsure", "refused"):
            await _write(session_file, page.session)
    if page.sign_in == "withheld":
        raise withheld
    return await _explained(page, folder / f"{key}.png")


def _steps_of(request: SourceRequest) -> tuple[Step, ...]:
    return tuple(
        replace(step, value=filled(step.value, "--monitor-step", request.secrets, str))
        for step in map(parse_step, request.spec.monitor_step)
    )


async def _explained(page: Rendered, picture: Path) -> Rendered:
    notes = [page.error, _CURE * (page.sign_in == "refused")]
    if page.screenshot:
        await _write(picture, page.screenshot)
        notes.append(f"A screenshot is in {picture}.")
    return replace(page, error=" ".join(filter(None, notes))) if page.error else page


def _digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts))[:32]


async def _read(file: Path, kind: type[Record]) -> Record | None:
    try:
        return msgspec.json.decode(await anyio.Path(file).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None


async def _write(file: Path, value: object) -> None:
    """None removes it."""
    try:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(_save, file, value)
    except OSError as error:
        problem = f"The browser's session could not be saved in {file.parent}: {error.strerror}."
        raise SourceError(problem, may_pass=True) from None


def _save(file: Path, value: object) -> None:
    if value is None:
        remove_file(str(file))
        return
    os.makedirs(file.parent, 0o700, exist_ok=True)
    if not file.exists():  # What edited and removed jobs left. A refusal stays.
        for old in file.parent.iterdir():
            with suppress(OSError):
                if ".tries." not in old.name and old.stat().st_mtime < time.time() - _KEPT_FOR:
                    old.unlink()
    write_file(str(file), value if isinstance(value, bytes) else msgspec.json.encode(value))
