"""The tokens that guard TCP. Commands load this too, so it imports almost nothing."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from cron.support.errors import Refusal
from gateway.config.home import Home

_TOKEN = re.compile(r"[!-~]{16,512}")


def sign_in_link(home: Home, panel_url: str, *, read_only: bool = False) -> str:
    """Opening it signs a browser in, so it is as secret as the token."""
    token = read_token(home.read_only_token if read_only else home.token)
    return f"{panel_url.rstrip('/')}/signin?{urlencode({'token': token})}"


def read_token(path: Path, *, create: bool = True) -> str:
    """Blocks. Keeps the file private. Without `create`, a missing file gives an empty token."""
    try:
        if not path.exists():
            if not create:
                return ""
            _create(path)
        if path.stat().st_mode & 0o077:
            path.chmod(0o600)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(4096).strip()
    except OSError as error:
        raise Refusal(f"{path} cannot be used: {error.strerror}.") from None
    if not _TOKEN.fullmatch(token):
        raise Refusal(
            f"{path} must hold 16 to 512 ASCII characters and no spaces. "
            "Delete it, and a new token is made."
        )
    return token


def _create(path: Path) -> None:
    # A link appears whole or not at all, and loses to a token that another process made first.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".token-") as draft:
        draft.write(f"{secrets.token_urlsafe(32)}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
