#!/usr/bin/env python3
"""Print JSON in one fixed form, so that a monitor wakes only when the data changes.

Usage: stable_json.py URL|FILE [KEY_TO_DROP ...]

Keys are sorted, and the named ones are dropped at every depth. Lists keep their order.
"""

import argparse
import json
import sys
from http.client import HTTPException, InvalidURL
from pathlib import Path
from urllib.request import Request, urlopen

MAX_BYTES = 8 * 1024 * 1024


def read(source: str) -> bytes:
    if source.lower().startswith(("http://", "https://")):
        request = Request(source, headers={"Accept": "application/json", "User-Agent": "wakegate"})
        stream = urlopen(request, timeout=30)
    else:
        stream = Path(source).expanduser().open("rb")
    with stream:
        body: bytes = stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        sys.exit("The JSON is over 8 MiB, the most that a script may print.")
    return body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", metavar="URL|FILE")
    parser.add_argument("drop", nargs="*", default=[], metavar="KEY_TO_DROP")
    args = parser.parse_args()

    def without_noise(pairs: list[tuple[str, object]]) -> dict[str, object]:
        return {key: value for key, value in pairs if key not in args.drop}

    try:
        body = read(args.source.strip())
    except (InvalidURL, ValueError):  # their text would repeat any token in the URL
        sys.exit("The URL is not valid. Percent-encode spaces, and leave out user:password@.")
    except (OSError, HTTPException) as error:
        sys.exit(f"Cannot read the source: {error}")
    try:
        data = json.loads(body, object_pairs_hook=without_noise)
        text = json.dumps(data, indent=1, sort_keys=True, ensure_ascii=False)
    except RecursionError:
        sys.exit("The JSON is nested too deeply.")
    except ValueError as error:
        sys.exit(f"The source is not JSON: {error}")
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")


if __name__ == "__main__":
    main()
