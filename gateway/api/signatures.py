"""The ways that a hook may prove its sender: two signatures of the raw body, and a token."""

import base64
import hmac
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Literal

from msgspec import Struct


class Delivery(Struct, frozen=True):
    """`sent_at` is there only if the signature covers it."""

    scheme: Literal["github", "gitlab", "standard"]
    id: str | None
    event: str | None = None
    sent_at: int | None = None


def verified(secret: str, headers: Mapping[str, str], body: bytes) -> Delivery | None:
    """None unless a signature matches. The headers' names are in lower case."""
    return (
        _standard(secret, headers, body)
        or _github(secret, headers, body)
        or _gitlab(secret, headers)
    )


def _gitlab(secret: str, headers: Mapping[str, str]) -> Delivery | None:
    # Digests, so that the time taken does not tell the secret's length either.
    given = sha256(headers.get("x-gitlab-token", "").encode("latin-1")).digest()
    if not hmac.compare_digest(given, sha256(_literal(secret)).digest()):
        return None
    # Not X-Gitlab-Event-UUID, which the events in one chain of hooks share.
    delivery_id = headers.get("idempotency-key") or headers.get("webhook-id") or None
    return Delivery("gitlab", delivery_id, headers.get("x-gitlab-event") or None)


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
            return Delivery("standard", message_id, headers.get("x-gitlab-event"), int(timestamp))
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
