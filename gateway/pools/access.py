"""What a home must have before it can use a pool, as a gateway or as a worker."""

import os
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from gateway.config.workers import KEY, WorkersSettings, key_variables

_SHORTEST_KEY = 32


@dataclass(frozen=True)
class Access:
    pool: str
    settings: WorkersSettings
    server: str
    key: str = field(repr=False)
    api_key: str | None = field(repr=False)
    # The contents of tls_ca, tls_cert and tls_key.
    pems: tuple[bytes | None, ...] = field(repr=False)


def access_to(pool: str, settings: WorkersSettings, secrets: Secrets, home: Path) -> Access:
    """Blocks. Raises Refusal."""
    if not settings.temporal:
        raise Refusal(
            f"Pool '{pool}' needs a Temporal server. Set temporal = \"HOST:PORT\" under [workers] "
            f"in {home}/config.toml."
        )
    if not find_spec("temporalio"):
        raise Refusal(
            f"Pool '{pool}' needs Temporal's SDK, which the plain install leaves out. "
            "Run `pip install 'wakegate[workers]'` in wakegate's environment."
        )
    key = next(filter(None, map(secrets.get, key_variables(pool))), "")
    if len(key) < _SHORTEST_KEY:
        raise Refusal(
            f"Pool '{pool}' needs {KEY}, of at least {_SHORTEST_KEY} characters. Put one value "
            "from `openssl rand -hex 32` in the .env of the gateway and of each worker."
        )
    pems = tuple(_pem(name, settings, home) for name in ("tls_ca", "tls_cert", "tls_key"))
    return Access(pool, settings, settings.temporal, key, secrets.get(settings.api_key_env), pems)


def _pem(name: str, settings: WorkersSettings, home: Path) -> bytes | None:
    if not (given := getattr(settings, name)):
        return None
    path = home / os.path.expanduser(given)
    try:
        pem: bytes = path.read_bytes().removeprefix(BOM_UTF8)
    except OSError as error:
        raise Refusal(f"workers.{name}: {path} cannot be read: {error.strerror}.") from None
    if b"-----BEGIN " not in pem:
        raise Refusal(f"workers.{name}: {path} is not a PEM file. Convert it with openssl.")
    return pem
