"""What tokens cost: the provider's own figure, else the config's price, else genai-prices."""

import anyio.to_thread

from gateway.agent.providers.base import Target, Tokens


async def cost(target: Target, tokens: Tokens) -> float | None:
    if tokens.billed is not None:
        return float(tokens.billed)
    if price := target.settings.price:
        cached = price.input if price.cached_input is None else price.cached_input
        fresh = tokens.input - tokens.cache_read
        return (
            fresh * price.input + tokens.cache_read * cached + tokens.output * price.output
        ) / 1e6
    if not _may_be_listed(target):
        return None
    return await anyio.to_thread.run_sync(_listed_cost, target, tokens)


async def worst_case(target: Target, most_input: int) -> float | None:
    """A full-length reply, with the input at its dearest rate: a cache write may cost extra."""
    output = target.settings.max_output_tokens
    plain = await cost(target, Tokens(most_input, output))
    if plain is None:
        return None
    return max(plain, await cost(target, Tokens(most_input, output, cache_write=most_input)) or 0)


def _may_be_listed(target: Target) -> bool:
    """Ollama's models share names with hosted ones, but not their prices."""
    is_ollama = target.name == "ollama" or target.host.endswith(":11434")
    return bool(target.model) and target.settings.api != "command" and not is_ollama


def _listed_cost(target: Target, tokens: Tokens) -> float | None:
    """By the host if it is a known one. Otherwise it may be a proxy, so by the model's name."""
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read or None,
        cache_write_tokens=tokens.cache_write or None,
    )
    for url in (target.settings.base_url, None):
        try:
            return float(calc_price(usage, target.model or "", provider_api_url=url).total_price)
        except (LookupError, ValueError):
            continue
    return None
