"""Reaches the service: through the gateway's socket or, if it is down, in this process."""

import _socket  # `socket` adds only conveniences, and a tenth to every command's time.
import json
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, Self

from cron.support.errors import Refusal, WakegateError
from gateway.config.home import Home

Json = dict[str, Any]
Transport = Callable[[str, str, Json], tuple[int, bytes]]

TIMEOUT = 120.0


class GatewayDown(WakegateError):
    pass


class GatewayFrozen(WakegateError):
    pass


class Client:
    """Use it in a `with`: with the gateway down, leaving waits for the runs that it started."""

    def __init__(self, home: Home, option_names: str | None = None) -> None:
        self.home, self.timeout, self._option_names = home, TIMEOUT, option_names
        self._stack = ExitStack()
        self._local: Transport | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def is_local(self) -> bool:
        return self._local is not None

    def get(self, path: str, /, **given: Any) -> Json:
        return self.call("GET", path, given)

    def post(self, path: str, /, **given: Any) -> Json:
        return self.call("POST", path, given)

    def call(self, method: str, path: str, given: Json) -> Json:
        """Raises Refusal with the service's own words."""
        if self._local is None:
            try:
                return self.call_gateway(method, path, given)
            except GatewayDown:
                from gateway.service.local import local_service

                self._local = self._stack.enter_context(local_service(self.home))
        return _answer(*self._local(method, path, self._sent(given)))

    def call_gateway(
        self, method: str, path: str, given: Json, timeout: float | None = None
    ) -> Json:
        """Raises GatewayDown or GatewayFrozen, and never falls back."""
        try:
            return _answer(
                *self._exchange(method, path, self._sent(given), timeout or self.timeout)
            )
        except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError):
            raise GatewayDown(
                "The gateway is not running. Start it with `wakegate gateway run`."
            ) from None
        except (TimeoutError, BlockingIOError):
            raise GatewayFrozen(
                f"The gateway (pid {self.home.gateway_pid()}) does not answer. It may be frozen: "
                "read its log, and restart it."
            ) from None
        except (ConnectionError, ValueError):
            raise WakegateError(
                "The gateway stopped before it answered. Check what was done, and try again."
            ) from None

    def _sent(self, given: Json) -> Json:
        given = given | {"option_names": self._option_names}
        return {key: value for key, value in given.items() if value is not None}

    def _exchange(self, method: str, path: str, given: Json, timeout: float) -> tuple[int, bytes]:
        # HTTP/1.0 ends its reply by closing, so this needs no http.client, whose import (with ssl
        # and email) would make a command take 60% longer.
        body = json.dumps(given).encode() if method == "POST" else b""
        target = _with_query(path, given) if given and not body else path
        head = (
            f"{method} {target} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with closing(_socket.socket(_socket.AF_UNIX)) as connection:
            connection.settimeout(timeout)
            self.home.at_socket(connection.connect)
            try:
                connection.sendall(head.encode() + body)
            except BrokenPipeError:
                raise Refusal("The request is larger than the gateway takes (20 MiB).") from None
            reply = b"".join(iter(lambda: connection.recv(1 << 20), b""))
        return int(reply[9:12]), reply.partition(b"\r\n\r\n")[2]


def _with_query(path: str, given: Json) -> str:
    from urllib.parse import urlencode

    return f"{path}?{urlencode(given, doseq=True, errors='replace')}"


def _answer(status: int, body: bytes) -> Json:
    answer: Json = json.loads(body)
    if status >= 400:
        raise Refusal(answer["error"], field=answer.get("field"))
    return answer


def refuse_inside_a_run() -> None:
    if os.environ.get("WAKEGATE_RUN_ID"):
        raise Refusal(
            "A run cannot manage jobs (WAKEGATE_RUN_ID is set). Do this from your own shell."
        )
