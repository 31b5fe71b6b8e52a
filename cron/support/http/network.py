"""The proxy and certificate variables, and what they mean for one request."""

import functools
import ipaddress
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from cron.support.errors import Refusal

if TYPE_CHECKING:
    import ssl

NO_PROXY = "direct"
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_ENTRY = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?P<host>\[[\da-f:.]+\]|\*?[\w.-]+|\*|<local>)(?::(?P<port>\d+))?/?"
)
_NAMES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
VARIABLES = (*_NAMES, *map(str.lower, _NAMES), "SSL_CERT_FILE", "SSL_CERT_DIR")


class Network(Struct, frozen=True):
    http_proxy: str | None = None
    https_proxy: str | None = None
    all_proxy: str | None = None
    no_proxy: str | None = None
    cert_file: str | None = None
    cert_dir: str | None = None
    # How a site's operator can reach the owner.
    contact: str = ""

    @classmethod
    def of(cls, variable: Callable[[str], str | None], contact: str = "") -> Self:
        """As in curl, a name in lower case wins. On macOS, the system's proxies are the default."""
        proxies = [variable(name.lower()) or variable(name) for name in _NAMES]
        if sys.platform.startswith("darwin") and not any(proxies):
            from urllib.request import getproxies

            proxies[:2] = map(getproxies().get, ("http", "https"))
        http, https, every, exempt = proxies
        certificates = variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR")
        return cls(http, https, every, exempt, *certificates, contact.strip())

    @property
    def headers(self) -> dict[str, str]:
        name = f"wakegate ({self.contact})" if self.contact else "wakegate"
        return {"User-Agent": name, "Accept": "*/*", "Accept-Encoding": "gzip"}

    def through(self, proxy: str | None) -> Self:
        """With this proxy, or none for NO_PROXY, in place of the variables. None keeps them."""
        if not proxy:
            return self
        url = None if proxy == NO_PROXY else proxy
        return replace(self, http_proxy=None, https_proxy=None, all_proxy=url, no_proxy=None)

    def proxy_for(self, scheme: str, host: str, port: int | None) -> str | None:
        """The proxy's URL, or None to connect directly. Raises Refusal for a bad variable."""
        own = self.https_proxy if scheme == "https" else self.http_proxy
        if not (proxy := own or self.all_proxy):
            return None
        port = (443 if scheme == "https" else 80) if port is None else port
        entries = re.findall(r"[^,\s]+", (self.no_proxy or "").lower())
        # All are read, so that a mistake shows wherever it stands in the list.
        matches = [_is_exempt(entry, scheme, host.rstrip("."), port) for entry in entries]
        name = f"{scheme.upper()}_PROXY" if own else "ALL_PROXY"
        return None if any(matches) else proxy_url(name, proxy)

    def problems(self) -> list[str]:
        """Blocks. What would stop a request, each with its fix."""
        found = []
        for scheme in ("http", "https"):
            try:
                self.proxy_for(scheme, "host.invalid", 0)
                if self.cert_file or self.cert_dir:
                    tls_context(self.cert_file, self.cert_dir)
            except Refusal as refusal:
                found.append(str(refusal))
        return list(dict.fromkeys(found))


def proxy_url(name: str, value: str) -> str:
    url = value if "://" in value else f"http://{value}"
    try:
        parts = urlsplit(url)
        if parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    # Its value may hold a password.
    raise Refusal(f"{name} is not a proxy's URL. Write http://HOST:PORT or socks5://HOST:PORT.")


def _is_exempt(entry: str, scheme: str, host: str, port: int) -> bool:
    """Whether one entry of NO_PROXY covers this address. No name is looked up."""
    if network := _network(entry):
        address = _network(host)
        return address is not None and address.network_address in network
    if not (found := _ENTRY.fullmatch(entry)):
        raise Refusal(
            f"NO_PROXY has the entry '{entry[:100]}', which cannot be read. "
            "Write a host, a domain, an address, or a network such as 10.0.0.0/8."
        )
    if found["scheme"] not in (None, "all", scheme) or int(found["port"] or port) != port:
        return False
    name = found["host"].strip("[]").lstrip("*").rstrip(".")
    if name == "<local>":
        return not {".", ":"}.intersection(host)
    return not name or host == name or host.endswith("." + name.lstrip("."))


@functools.lru_cache(maxsize=256)
def _network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(re.sub(r"^\[(.*)\](?=/|$)", r"\1", text), strict=False)
    except ValueError:
        return None


@functools.lru_cache(maxsize=4)
def tls_context(cert_file: str | None, cert_dir: str | None) -> "ssl.SSLContext":
    """Trusts the given certificates, or else the machine's. Blocks, and raises Refusal."""
    import ssl

    # Here truststore would read the same file, but again for every connection.
    has_file = sys.platform.startswith("linux") and ssl.get_default_verify_paths().cafile
    if not (cert_file or cert_dir or has_file):
        import certifi
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(certifi.where())  # A small container may have no store.
        return context
    try:
        standard = ssl.create_default_context(cafile=cert_file, capath=cert_dir)
    except OSError as error:
        raise Refusal(
            f"SSL_CERT_FILE cannot be used ({error.strerror}). Set it to a PEM file's path."
        ) from None
    # As curl does, on every Python. From 3.13 its default refuses most home-made authorities.
    standard.verify_flags &= ~ssl.VERIFY_X509_STRICT
    standard.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return standard
