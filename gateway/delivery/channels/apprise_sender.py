"""The process behind apprise.py: a JSON request on standard input, and reasons on standard output.

Exits 0 when sent, 1 when not, and 3 for a URL that Apprise cannot use.
"""

import json
import logging
import sys


def main() -> int:
    import apprise

    request = json.load(sys.stdin.buffer)
    service = apprise.Apprise.instantiate(request["url"])
    if not service:
        return 3
    # By default Apprise leaves a long body for the service to refuse or cut.
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        service.overflow_mode = apprise.OverflowMode.SPLIT
    # One email takes a whole part, however much its HTML adds.
    if request["format"] == "html":
        service.overflow_mode = apprise.OverflowMode.UPSTREAM
    logging.basicConfig(stream=sys.stdout, level=logging.WARNING, format="%(message)s")
    sent = apprise.Apprise(service).notify(
        body=request["body"],
        title=request["title"],
        notify_type=request["type"],
        body_format=request["format"],
    )
    return 0 if sent else 1


if __name__ == "__main__":
    sys.exit(main())
