"""Serving under the path of `public_url`, for a proxy that passes that path on.

A proxy that strips it needs nothing from here, since every URL in the panel is relative.
"""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.service.core import Service


class PathPrefix:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prefix, app = self._service.loaded.config.gateway.path_prefix, self._app
        if scope["path"] == prefix:  # Relative URLs need the final slash.
            app = RedirectResponse(f"{prefix}/", 307)
        elif scope["path"].startswith(f"{prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(prefix)}
        await app(scope, receive, send)
