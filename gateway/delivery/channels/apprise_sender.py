"""The process behind apprise.py: a JSON request on standard input, and reasons on standard output.

Exits 0 when sent, 1 when not, and 3 for a URL that Apprise cannot use.
"""

import base64
import json
import logging
import sys


def main() -> int:
    import apprise
    from apprise.attachment.memory import AttachMemory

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
    pictures = [
        AttachMemory(content=base64.b64decode(data), name=name, mimetype="image/jpeg")  # type: ignore[no-untyped-call]
        for name, data in request["pictures"].items()
    ]
    if pictures and not service.attachment_support:
        pictures, request["body"] = [], f"{request['body']}\n\n{request['no_pictures']}"
    sent = apprise.Apprise(service).notify(
        body=request["body"],
        title=request["title"],
        notify_type=request["type"],
        body_format=request["format"],
        attach=pictures or None,
    )
    return 0 if sent else 1


if __name__ == "__main__":
    sys.exit(main())
