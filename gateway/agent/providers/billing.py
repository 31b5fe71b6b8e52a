"""The usage that OpenAI's two APIs report, with the dollar figures that OpenRouter adds."""

from typing import Any

from msgspec import Struct

from gateway.agent.providers.base import Json, TokenCount, Tokens


class InputDetails(Struct, frozen=True):
    cached_tokens: TokenCount | None = None
    cache_write_tokens: TokenCount | None = None


def tokens_used(usage: Json, sent: int, received: int, details: InputDetails | None) -> Tokens:
    details = details or InputDetails()
    read = min(details.cached_tokens or 0, sent)
    written = min(details.cache_write_tokens or 0, sent - read)
    cost = _dollars(usage.get("cost"))
    if usage.get("is_byok") is not True:
        return Tokens(sent, received, read, written, billed=cost)
    # With the user's own upstream key, `cost` is only OpenRouter's fee.
    costs = usage.get("cost_details")
    upstream = _dollars(costs.get("upstream_inference_cost")) if isinstance(costs, dict) else None
    return Tokens(sent, received, read, written, billed=upstream, fee=cost or 0.0)


def _dollars(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e6 else None
