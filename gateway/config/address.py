"""Writing the address that the gateway listens on, for messages and links."""

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def local_url(host: str, port: int) -> str:
    """Where this machine reaches a listener. A wildcard is no address to connect to."""
    return f"http://{authority(_LOOPBACK_FOR.get(host, host), port)}"
