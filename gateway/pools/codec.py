"""Seals every payload, so that the Temporal server can neither read one nor make one."""

import hmac
import os
import zlib
from collections.abc import Callable, Sequence

import anyio.to_thread
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

from cron.support.units import KIB

# A smaller payload is not compressed, so its length says nothing of what it holds.
_LARGE = 64 * KIB
_NONCE = 12


class Seal(PayloadCodec):
    """AES-256-GCM. Each pool and direction has its own key, so no reply passes for a request."""

    def __init__(self, key: str, pool: str, *, is_worker: bool) -> None:
        requests, replies = (
            AESGCM(hmac.digest(key.encode(), f"wakegate {kind} {pool}".encode(), "sha256"))
            for kind in ("request", "reply")
        )
        self._sent, self._received = (replies, requests) if is_worker else (requests, replies)

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await _apply(self._seal, each) for each in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        """Unlike most codecs, it lets no plain payload through. Raises InvalidTag or ValueError."""
        return [await _apply(self._open, each) for each in payloads]

    def _seal(self, payload: Payload) -> Payload:
        plain, nonce = payload.SerializeToString(), os.urandom(_NONCE)
        packed = zlib.compress(plain, level=int(len(plain) > _LARGE))
        sealed = nonce + self._sent.encrypt(nonce, packed, None)
        return Payload(metadata={"encoding": b"binary/encrypted"}, data=sealed)

    def _open(self, payload: Payload) -> Payload:
        packed = self._received.decrypt(payload.data[:_NONCE], payload.data[_NONCE:], None)
        return Payload.FromString(zlib.decompress(packed))


async def _apply(change: Callable[[Payload], Payload], payload: Payload) -> Payload:
    if len(payload.data) > _LARGE:
        return await anyio.to_thread.run_sync(change, payload)
    return change(payload)
