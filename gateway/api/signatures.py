"""The two ways that a hook may be signed. Both cover the body's raw bytes."""

import base64
import hmac
import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class Delivery(Struct, frozen=True):
    """`sent_at` is there only if the signature covers it."""

    scheme: Literal["github", "standard"]
    id: str | None
    event: str | None = None
    sent_at: int | None = None


def verified(secret: str, headers: Mapping[str, str], body: bytes) -> Delivery | None:
    """None unless a signature matches. The headers' names are in lower case."""
    return _standard(secret, headers, body) or _github(secret, headers, body)


def _github(secret: str, headers: Mapping[str, str], body: bytes) -> Delivery | None:
    expected = "sha256=" + hmac.digest(_literal(secret), body, "sha256").hex()
    if not _matches(headers.get("x-hub-signature-256", "").lower(), expected):
        return None
    return Delivery(
        "github", headers.get("x-github-delivery") or None, headers.get("x-github-event") or None
    )


def _standard(secret: str, headers: Mapping[str, str], body: bytes) -> Delivery | None:
    message_id, timestamp = headers.get("webhook-id"), headers.get("webhook-timestamp", "")
    if not (message_id and re.fullmatch(r"[0-9]{1,15}", timestamp)):
        return None
    signed = f"{message_id}.{timestamp}.".encode("latin-1") + body
    given = headers.get("webhook-signature", "").split()
    for key in _standard_keys(secret):
        expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
        if any(_matches(signature, expected) for signature in given):
            return Delivery("standard", message_id, sent_at=int(timestamp))
    return None


def _standard_keys(secret: str) -> list[bytes]:
    """The key is the secret's base64, decoded. One that is not base64 is used as it stands."""
    text = secret.removeprefix("whsec_").rstrip("=")
    try:
        decoded = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        decoded = b""
    # A plain word may be valid base64 by chance. An empty key would be everyone's.
    return [key for key in (decoded, _literal(secret)) if key]


def _literal(secret: str) -> bytes:
    return secret.encode(errors="surrogateescape")


def _matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
