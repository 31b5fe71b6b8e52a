"""An httpx transport that takes each request's proxy and certificates from a `Network`."""

import logging
import ssl

import anyio.to_thread
import httpcore
import httpx

from cron.support.errors import Refusal
from cron.support.http.network import Network, tls_context
from cron.support.units import KIB

# Plain HTTP needs no certificates, and so does not wait for them to load. It trusts nobody.
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

# Each read passes through six layers, so it takes all that has come, and not 64 KiB of it.
httpcore.AsyncHTTP11Connection.READ_NUM_BYTES = 256 * KIB

# At INFO httpx logs whole URLs, and some of ours hold tokens.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, network: Network) -> None:
        self._network = network
        self._routes: dict[tuple[str | None, bool], httpx.AsyncBaseTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, is_tls = request.url, request.url.scheme == "https"
        if not (is_tls or url.scheme == "http"):
            raise httpx.UnsupportedProtocol(f"{url.scheme[:20]}:// is not http or https")
        if url.port is not None and not 0 < url.port < 2**16:  # It would wrap round to another.
            raise httpx.ConnectError(f"there is no port {url.port}")
        try:
            proxy = self._network.proxy_for(url.scheme, url.host, url.port)
            if (proxy, is_tls) not in self._routes:
                self._routes.setdefault((proxy, is_tls), await self._route(proxy, is_tls))
        except Refusal as refusal:
            raise httpx.ConnectError(str(refusal)) from None
        try:
            return await self._routes[proxy, is_tls].handle_async_request(request)
        except Exception as error:
            if type(error).__module__.startswith("socksio"):  # httpcore lets these through.
                raise httpx.ProxyError(f"the proxy does not speak SOCKS5 ({error})") from None
            raise

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()

    async def _route(self, proxy: str | None, is_tls: bool) -> httpx.AsyncBaseTransport:
        network, tls = self._network, _NO_TLS
        is_tls_proxy = proxy is not None and proxy.lower().startswith("https:")
        if is_tls or is_tls_proxy:
            tls = await anyio.to_thread.run_sync(tls_context, network.cert_file, network.cert_dir)
        via = httpx.Proxy(proxy, ssl_context=tls if is_tls_proxy else None) if proxy else None
        return httpx.AsyncHTTPTransport(verify=tls, proxy=via)
