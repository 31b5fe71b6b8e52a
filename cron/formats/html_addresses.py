"""Mail addresses that Cloudflare scrambles, anew for each request, and a browser unscrambles."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_LINK = "/cdn-cgi/l/email-protection#"
SCRAMBLED = f'[data-cfemail], a[href*="{_LINK}"]'


def unscramble(node: "LexborNode") -> None:
    if address := _plain((node.attrs.get("href") or "").partition(_LINK)[2]):
        node.attrs["href"] = f"mailto:{address}"
    if address := _plain(node.attrs.get("data-cfemail") or ""):
        node.attrs["data-cfemail"] = ""
        for child in [*node.iter(include_text=True)]:
            child.decompose(recursive=False)
        node.insert_child(address)


def _plain(digits: str) -> str:
    """The first byte is the key to the rest."""
    try:
        key, *rest = bytes.fromhex(digits)
    except ValueError:
        return ""
    return bytes(byte ^ key for byte in rest).decode(errors="replace").replace("\0", "")
