#!/usr/bin/env python3
"""Report a URL that is down: no answer, a status other than 2xx, or a page without TEXT.

Usage: http_health.py URL [TEXT] [--timeout SECONDS]

Redirects are followed. TEXT is looked for in the first MiB.
"""

import argparse
import json
from http.client import HTTPException, InvalidURL
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

MAX_BYTES = 1024 * 1024


def problem(url: str, text: str, timeout: int) -> str | None:
    try:
        with urlopen(Request(url, headers={"User-Agent": "wakegate"}), timeout=timeout) as response:
            body = response.read(MAX_BYTES) if text else b""
    except HTTPError as error:
        return f"HTTP {error.code}"
    except InvalidURL:
        raise ValueError from None
    except (OSError, HTTPException) as error:
        return f"no answer ({getattr(error, 'reason', error)})"
    return None if text.encode() in body else f"the page does not contain {text!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", metavar="URL")
    parser.add_argument("text", nargs="?", default="", metavar="TEXT")
    parser.add_argument("--timeout", type=int, default=15, metavar="SECONDS")
    args = parser.parse_intermixed_args()
    if not 1 <= args.timeout <= 600:
        parser.error("--timeout must be from 1 to 600")
    try:
        url = urlsplit(args.url.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.username or url.port == 0:
            raise ValueError
        found = problem(url.geturl(), args.text, args.timeout)
    except ValueError:
        parser.error("URL must be http(s)://HOST/PATH, percent-encoded, without user:password@")

    if found:
        # The query is left out, as it may hold a token.
        print(f"{url.scheme}://{url.netloc}{url.path} is down: {found}")
        # One key for every cause: an outage that swings between 502 and 504 is one outage.
        print(json.dumps({"wakeAgent": True, "key": "down"}))
    else:
        print(json.dumps({"wakeAgent": False}))


if __name__ == "__main__":
    main()
