#!/usr/bin/env python3
"""Report a TLS certificate that expires within DAYS, or that clients already reject.

Usage: tls_expiry.py HOST[:PORT] [DAYS]

The defaults are port 443 and 14 days. For a private CA, set SSL_CERT_FILE.
"""

import argparse
import json
import socket
import ssl
import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

URGENT_DAYS = 3


def expiry(host: str, port: int) -> datetime:
    with (
        socket.create_connection((host, port), timeout=15) as connection,
        ssl.create_default_context().wrap_socket(connection, server_hostname=host) as tls,
    ):
        not_after = str((tls.getpeercert() or {})["notAfter"])
    return datetime.fromtimestamp(ssl.cert_time_to_seconds(not_after), UTC)


def check(host: str, port: int, days: int) -> dict[str, object]:
    """Prints any finding, and returns the gate line."""
    try:
        end = expiry(host, port)
    except ssl.SSLCertVerificationError as error:
        print(f"The certificate of {host}:{port} is rejected: {error.verify_message}")
        return {"wakeAgent": True, "key": "rejected", "urgent": True}
    except (OSError, UnicodeError) as error:
        sys.exit(f"Cannot get the certificate of {host}:{port}: {error}")
    left = (end - datetime.now(UTC)) / timedelta(days=1)
    if left >= days:
        return {"wakeAgent": False}
    print(f"The certificate of {host}:{port} expires in {left:.1f} days, at {end:%F %R} UTC.")
    urgent = left < URGENT_DAYS
    return {"wakeAgent": True, "key": "about to expire" if urgent else "expiring", "urgent": urgent}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", metavar="HOST[:PORT]", type=str.strip)
    parser.add_argument("days", nargs="?", type=int, default=14, metavar="DAYS")
    args = parser.parse_args()
    try:
        server = urlsplit(args.server if "//" in args.server else f"//{args.server}")
        host, port = server.hostname, server.port or 443
    except ValueError:
        host = None
    if not host or args.days < 1:
        parser.error("give a HOST or HOST:PORT, and DAYS of 1 or more")
    print(json.dumps(check(host, port, args.days)))


if __name__ == "__main__":
    main()
