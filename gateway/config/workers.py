"""The config's [workers] table."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from cron.support.errors import Refusal
from cron.support.units import HOUR, Duration

KEY = "WAKEGATE_WORKER_KEY"


class WorkersSettings(Struct, frozen=True, kw_only=True):
    """How a gateway and its workers reach their Temporal server."""

    temporal: str | None = None
    """The server, as `HOST:PORT`. Without it, no job can have `--run-on`."""
    namespace: str = "default"
    """Its namespace."""
    api_key_env: str = "TEMPORAL_API_KEY"
    """The variable that holds its API key, if it needs one."""
    tls: bool | None = None
    """Whether to use TLS. By default, if there is an API key or any `tls_` key."""
    tls_ca: str | None = None
    """A PEM file of the authorities to trust, in place of the system's."""
    tls_cert: str | None = None
    """This machine's certificate, as a PEM file, for mutual TLS."""
    tls_key: str | None = None
    """That certificate's private key, as a PEM file."""
    tls_server_name: str | None = None
    """The name on the server's certificate, if it is not the host's."""
    patience: Duration = Duration(45)
    """On the gateway: how long a pool or a worker may be silent before its runs end."""
    max_tasks: Annotated[int, Meta(ge=1, le=1000)] = 32
    """On a worker: the looks and scripts that it takes at once."""

    def check(self) -> None:
        if self.temporal is not None:
            check_server("workers.temporal", self.temporal)
        if bool(self.tls_cert) != bool(self.tls_key):
            raise Refusal("workers.tls_cert and workers.tls_key go together. Give both.")
        if not 3 <= self.patience <= HOUR:
            raise Refusal("workers.patience must be between 3s and 1h.")


def check_server(name: str, address: str) -> None:
    match = re.fullmatch(r"(?:\[[\da-fA-F:]+\]|[\w.-]+):(\d{1,5})", address, re.ASCII)
    if not (match and 0 < int(match[1]) <= 65535):
        raise Refusal(f'{name} must be a host and a port, such as "127.0.0.1:7233".')


def key_variables(pool: str) -> tuple[str, str]:
    """The first that is set holds the pool's key."""
    return f"{KEY}_{pool.upper().replace('-', '_')}", KEY
