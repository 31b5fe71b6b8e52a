"""Who is let in: the bearer of the token, or a browser with the cookie that it earns."""

import hmac
import time
from pathlib import Path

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
_MAX_BODY = 4096
_SETTLED = 2.0
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="wakegate"'}

log = structlog.get_logger()


class SignIn:
    def __init__(self, home: Home) -> None:
        self._home = home
        # Its own limiter, so that a flood of guesses takes no thread from a run.
        self._one_thread = anyio.CapacityLimiter(1)
        self._known: tuple[object, str] = None, ""

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/signin", self._sign_in, methods=["GET", "POST"]),
            Route("/signout", self._sign_out, methods=["POST"]),
        ]

    async def admits(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer, await self._token()):
            return True
        if not request.cookies:
            return False
        name, value = _cookie(await self._token())
        return _same(request.cookies.get(name, ""), value)

    async def _token(self) -> str:
        """Read again whenever its file changes, so that deleting that revokes it at once."""
        stamp = _stamp(self._home.token)
        if stamp and stamp == self._known[0]:
            return self._known[1]
        try:
            token = await anyio.to_thread.run_sync(read_token, self._home, limiter=self._one_thread)
        except Refusal as refusal:
            log.error("token_unusable", error=str(refusal))
            raise HTTPException(503, "The gateway cannot use its token. See its log.") from None
        self._known = stamp, token
        return token

    async def _sign_in(self, request: Request) -> Response:
        response: Response
        if request.method == "POST":
            given = (await read_json(request, _MAX_BODY)).get("token")
            if not (isinstance(given, str) and _same(given, token := await self._token())):
                wrong = "That is not this gateway's token. `wakegate panel` prints a sign-in link."
                return error_response(401, wrong, CHALLENGE)
            response = JSONResponse({"ok": True})
        elif "token" not in request.query_params:
            return signin_page(200)
        elif _same(request.query_params["token"], token := await self._token()):
            response = RedirectResponse("./", 303)
        else:
            return signin_page(401, after_bad_link=True)
        _set_cookie(request, response, *_cookie(token), _COOKIE_SECONDS)
        return response

    async def _sign_out(self, request: Request) -> Response:
        response, (name, _) = JSONResponse({"ok": True}), _cookie(await self._token())
        _set_cookie(request, response, name, "", 0)
        return response


def _stamp(file: Path) -> tuple[int, int] | None:
    """None for a file so new that a second change might get the same time.

    A look at one inode holds the event loop for less than a trip to a thread would.
    """
    try:
        status = file.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_ctime_ns) if time.time() - status.st_ctime > _SETTLED else None


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.strip().encode(errors="replace"), expected.encode())


def _cookie(token: str) -> tuple[str, str]:
    """Cookies ignore ports, so each gateway has its own name. Neither half reveals the token."""
    name, value = (hmac.digest(token.encode(), use, "sha256").hex() for use in (b"name", b"value"))
    return f"wakegate_{name[:8]}", value


def _set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # Whoever forges these headers only makes their own cookie stricter.
    hints = (request.headers.get(header, "").lower() for header in ("x-forwarded-proto", "origin"))
    is_https = any(hint.startswith("https") for hint in hints)
    # With no path, a browser takes the folder of the URL that it asked for, prefix and all.
    response.set_cookie(
        name, value, seconds, path=None, secure=is_https, httponly=True, samesite="lax"
    )
