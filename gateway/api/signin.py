"""Who is let in: the bearer of a token, or a browser with the session that a token earns.

A session is an empty file, named by a digest of its cookie and its token. Signing out deletes the
file, and a new token matches none of the old files.
"""

import hmac
import math
import secrets
import time
from functools import partial
from pathlib import Path
from typing import Literal

import anyio
import anyio.to_thread
import structlog
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from cron.support.errors import Refusal
from gateway.api.bodies import error_response, read_json
from gateway.api.token import read_token
from gateway.config.home import Home
from gateway.panel.routes import signin_page

_COOKIE_SECONDS = 30 * 24 * 3600
MAX_SESSIONS = 200
_MAX_BODY = 4096
_SETTLED = 2.0
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="wakegate"'}

log = structlog.get_logger()


Role = Literal["owner", "reader"]


class SignIn:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._files: dict[Role, Path] = {"owner": home.token, "reader": home.read_only_token}
        # Its own limiter, so that a flood of guesses takes no thread from a run.
        self._one_thread = anyio.CapacityLimiter(1)
        self._known: dict[Role, tuple[object, str]] = {}

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/signin", self._sign_in, methods=["GET", "POST"]),
            Route("/signout", self._sign_out, methods=["POST"]),
        ]

    async def role_of(self, request: Request) -> Role | None:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (role := await self._role_with(bearer)):
            return role
        return next(iter(await self._sessions_of(request)), None)

    async def _role_with(self, given: object) -> Role | None:
        for role in self._files:
            if isinstance(given, str) and _same(given, await self._token(role)):
                return role
        return None

    async def _sessions_of(self, request: Request) -> dict[Role, Path]:
        """The owner's first: an owner who tries the read-only link stays the owner."""
        found = {}
        for role in self._files if request.cookies else ():
            if token := await self._token(role):
                file = self._session(role, token, request.cookies.get(_cookie_name(token), ""))
                if _age(file) < _COOKIE_SECONDS:
                    found[role] = file
        return found

    def _session(self, role: Role, token: str, cookie: str) -> Path:
        digest = hmac.digest(token.encode(), cookie.encode(errors="replace"), "sha256")
        return self._home.sessions / f"{role}-{digest.hex()}"

    async def _token(self, role: Role) -> str:
        """Read again whenever its file changes, so that deleting that revokes it at once."""
        file = self._files[role]
        stamp, (known_stamp, token) = _stamp(file), self._known.get(role, (None, ""))
        if stamp and stamp == known_stamp:
            return token
        if role == "reader" and _age(file) == math.inf:
            return ""
        read = partial(read_token, file, create=role == "owner")
        try:
            token = await anyio.to_thread.run_sync(read, limiter=self._one_thread)
        except Refusal as refusal:
            log.error("token_unusable", error=str(refusal))
            if role == "owner":
                raise HTTPException(503, "The gateway cannot use its token. See its log.") from None
            token = ""
        self._known[role] = stamp, token
        return token

    async def _sign_in(self, request: Request) -> Response:
        response: Response
        if request.method == "POST":
            given = (await read_json(request, _MAX_BODY)).get("token")
            if not (role := await self._role_with(given)):
                wrong = "That is not this gateway's token. `wakegate panel` prints a sign-in link."
                return error_response(401, wrong, CHALLENGE)
            response = JSONResponse({"ok": True})
        elif "token" not in request.query_params:
            return signin_page(200)
        elif role := await self._role_with(request.query_params["token"]):
            response = RedirectResponse("./", 303)
        else:
            return signin_page(401, after_bad_link=True)
        token, cookie = await self._token(role), secrets.token_urlsafe(32)
        if role in await self._sessions_of(request):  # Or Sign out would leave the older one open.
            cookie = request.cookies[_cookie_name(token)]
        file = self._session(role, token, cookie)
        await anyio.to_thread.run_sync(_begin_session, file, role, limiter=self._one_thread)
        _set_cookie(request, response, _cookie_name(token), cookie, _COOKIE_SECONDS)
        return response

    async def _sign_out(self, request: Request) -> Response:
        response = JSONResponse({"ok": True})
        for role, file in (await self._sessions_of(request)).items():
            await anyio.Path(file).unlink(missing_ok=True)
            _set_cookie(request, response, _cookie_name(await self._token(role)), "", 0)
        return response


def _begin_session(file: Path, role: Role) -> None:
    """Blocks. Each role has its own bound, so that no reader can push the owner out."""
    try:
        file.parent.mkdir(mode=0o700, exist_ok=True)
        for old in sorted(file.parent.glob(f"{role}-*"), key=_age)[MAX_SESSIONS - 1 :]:
            old.unlink(missing_ok=True)
        file.touch()
    except OSError as error:
        raise HTTPException(503, f"The session cannot be stored: {error.strerror}.") from None


def _age(file: Path) -> float:
    try:
        return time.time() - file.stat().st_mtime
    except OSError:
        return math.inf


def _stamp(file: Path) -> tuple[int, int] | None:
    """None for a file so new that a second change might get the same time.

    A look at one inode holds the event loop for less than a trip to a thread would.
    """
    try:
        status = file.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_ctime_ns) if time.time() - status.st_ctime > _SETTLED else None


def _same(given: str, token: str) -> bool:
    typed = given.strip().encode(errors="replace")
    return bool(token) and hmac.compare_digest(typed, token.encode())


def _cookie_name(token: str) -> str:
    """Cookies ignore ports, so each gateway has its own. The name does not reveal the token."""
    return f"wakegate_{hmac.digest(token.encode(), b'name', 'sha256').hex()[:8]}"


def _set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # Whoever forges these headers only makes their own cookie stricter.
    hints = (request.headers.get(header, "").lower() for header in ("x-forwarded-proto", "origin"))
    is_https = any(hint.startswith("https") for hint in hints)
    # With no path, a browser takes the folder of the URL that it asked for, prefix and all.
    response.set_cookie(
        name, value, seconds, path=None, secure=is_https, httponly=True, samesite="lax"
    )
