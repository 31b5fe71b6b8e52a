"""The token that guards TCP. Commands load this too, so it imports almost nothing."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from urllib.parse import urlencode

from cron.support.errors import Refusal
from gateway.config.home import Home

_TOKEN = re.compile(r"[!-~]{16,512}")


def sign_in_link(home: Home, panel_url: str) -> str:
    """Opening it signs a browser in, so it is as secret as the token."""
    return f"{panel_url.rstrip('/')}/signin?{urlencode({'token': read_token(home)})}"


def read_token(home: Home) -> str:
    """Blocks. Makes the file if there is none, and keeps it private."""
    try:
        if not home.token.exists():
            _create(home)
        if home.token.stat().st_mode & 0o077:
            home.token.chmod(0o600)
        with home.token.open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(4096).strip()
    except OSError as error:
        raise Refusal(f"{home.token} cannot be used: {error.strerror}.") from None
    if not _TOKEN.fullmatch(token):
        raise Refusal(
            f"{home.token} must hold 16 to 512 ASCII characters and no spaces. "
            "Delete it, and a new token is made."
        )
    return token


def _create(home: Home) -> None:
    # A link appears whole or not at all, and loses to a token that another process made first.
    with tempfile.NamedTemporaryFile("w", dir=home.root, prefix=".token-") as draft:
        draft.write(f"{secrets.token_urlsafe(32)}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, home.token)
