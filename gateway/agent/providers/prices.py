"""What tokens cost: the provider's own figure, else the config's price, else genai-prices."""

import anyio
import anyio.to_thread
import structlog

from cron.ports import Clock
from cron.records.conversation import Identity
from cron.support.text import one_line
from cron.support.units import DAY, HOUR, MINUTE
from gateway.agent.providers.base import Target, Tokens
from gateway.config.providers import Price, PriceListSettings

_MOST_RECENT = 256
_REFRESH_TIMEOUT = 15
# Reserved where only the reply tells the cost, so that a spent budget stops the next call.
_NOMINAL_USD = 0.001

log = structlog.get_logger()


class Prices:
    def __init__(self, settings: PriceListSettings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._next_refresh: float | None = None
        self._last_costs: dict[Identity, float] = {}
        self._recent: dict[object, float | None] = {}

    async def cost(self, target: Target, tokens: Tokens) -> float | None:
        if tokens.billed is not None:
            return tokens.billed + tokens.fee
        if price := target.settings.price:
            return _at_price(price, tokens) + tokens.fee
        # Ollama's models share names with hosted ones, but not their prices.
        if not target.model or target.api == "command" or target.is_ollama:
            return None
        await self._refresh()
        # Thousands of jobs may ask the same at once. A price may depend on the time of day.
        key = (target.settings.base_url, target.model, tokens, self._clock.now() // MINUTE)
        if key not in self._recent:
            listed = await anyio.to_thread.run_sync(_listed_cost, target, tokens)
            if len(self._recent) >= _MOST_RECENT:
                self._recent.clear()
            self._recent[key] = listed
        listed = self._recent[key]
        return None if listed is None else listed + tokens.fee

    async def worst_case(self, target: Target, most_input: int, most_output: int) -> float | None:
        """A full-length reply, with the input at its dearest rate: a cache write may cost extra."""
        plain = await self.cost(target, Tokens(most_input, most_output))
        if plain is None:
            nominal = _NOMINAL_USD if target.bills_in_reply else None
            return self._last_costs.get(target.identity, nominal)
        written = await self.cost(target, Tokens(most_input, most_output, cache_write=most_input))
        return max(plain, written or 0)

    def note_cost(self, target: Target, usd: float) -> None:
        """For a model that no list has, the last bill is the best guess at the next."""
        self._last_costs[target.identity] = usd

    async def _refresh(self) -> None:
        """Fetches the list once a day, if the config asks. A failure leaves the list in use."""
        now = self._clock.monotonic()
        if not self._settings.refresh or (self._next_refresh and now < self._next_refresh):
            return
        self._next_refresh = now + HOUR
        try:
            with anyio.fail_after(_REFRESH_TIMEOUT):
                await anyio.to_thread.run_sync(_fetch, self._settings.url, abandon_on_cancel=True)
        except Exception as error:  # The library lets its client's and its parser's errors out.
            log.warning("price_refresh_failed", error=one_line(repr(error), 300))
        else:
            self._next_refresh, self._recent = now + DAY, {}


def _at_price(price: Price, tokens: Tokens) -> float:
    read = price.input if price.cached_input is None else price.cached_input
    written = price.input if price.cache_write is None else price.cache_write
    fresh = tokens.input - tokens.cache_read - tokens.cache_write
    sent = fresh * price.input + tokens.cache_read * read + tokens.cache_write * written
    return (sent + tokens.output * price.output) / 1e6


def _fetch(url: str | None) -> None:
    from genai_prices import UpdatePrices
    from genai_prices.data_snapshot import set_custom_snapshot

    snapshot = (UpdatePrices(url=url) if url else UpdatePrices()).fetch()
    if not snapshot or not snapshot.providers:
        raise ValueError("the list is empty")
    set_custom_snapshot(snapshot)


def _listed_cost(target: Target, tokens: Tokens) -> float | None:
    """By the host if it is a known one. Otherwise it may be a proxy, so by the model's name.

    The name that was asked for may be an alias, such as an Azure deployment, so the name in the
    reply is tried too.
    """
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read or None,
        cache_write_tokens=tokens.cache_write or None,
    )
    for model in filter(None, (target.model, tokens.model)):
        for url in (target.settings.base_url, None):
            try:
                return float(calc_price(usage, model, provider_api_url=url).total_price)
            except (LookupError, ValueError):
                continue
    return None
