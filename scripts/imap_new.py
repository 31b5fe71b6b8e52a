#!/usr/bin/env python3
"""List the sender and subject of mail that has arrived since the last run.

Usage: imap_new.py HOST[:PORT] USER [MAILBOX] [--starttls]

The password comes from IMAP_PASSWORD. The connection is always encrypted (port 993, or 143
with --starttls), and nothing is marked as read. The first run is quiet.
"""

import argparse
import base64
import imaplib
import json
import os
import re
import ssl
import sys
from email import policy
from email.headerregistry import HeaderRegistry
from email.parser import BytesHeaderParser
from typing import Any
from urllib.parse import urlsplit

MAX_MESSAGES = 50  # the rest are listed by the next run
# Every header is read as plain text, so that a malformed address cannot stop the watch.
PLAIN_HEADERS = policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))


def connect(host: str, port: int | None, starttls: bool) -> imaplib.IMAP4:
    context = ssl.create_default_context()  # imaplib's own does not check certificates
    if not starttls:
        return imaplib.IMAP4_SSL(host, port or 993, ssl_context=context, timeout=30)
    imap = imaplib.IMAP4(host, port or 143, timeout=30)
    imap.starttls(context)
    return imap


def log_in(imap: imaplib.IMAP4, user: str, password: str) -> None:
    if (user + password).isascii():
        imap.login(quoted(user), password)
    else:
        imap.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def mailbox_name(name: str) -> str:
    """In IMAP's own kind of UTF-7 (RFC 3501, 5.1.3)."""

    def shifted(match: re.Match[str]) -> str:
        return "&" + base64.b64encode(match[0].encode("utf-16-be"), b"+,").decode().strip("=") + "-"

    return quoted(re.sub(r"[^ -~]+", shifted, name.replace("&", "&-")))


def ok(reply: tuple[str, list[Any]]) -> list[Any]:
    status, data = reply
    if status != "OK":
        raise imaplib.IMAP4.error(data[-1].decode(errors="replace"))
    return data


def uids_after(imap: imaplib.IMAP4, last: int) -> list[int]:
    found = ok(imap.uid("SEARCH", "UID", f"{last + 1}:*"))[0] or b""
    # "N:*" always includes the newest message, even when its UID is below N.
    return sorted(uid for uid in map(int, found.split()) if uid > last)


def summaries(imap: imaplib.IMAP4, uids: list[int]) -> list[str]:
    wanted = "(BODY.PEEK[HEADER.FIELDS (FROM SUBJECT)])"
    parts = ok(imap.uid("FETCH", ",".join(map(str, uids)), wanted)) if uids else []
    return [summary(part[1]) for part in parts if isinstance(part, tuple)]


def summary(raw: bytes) -> str:
    headers = BytesHeaderParser(policy=PLAIN_HEADERS).parsebytes(raw[:16_384])
    sender, subject = headers["From"] or "(no sender)", headers["Subject"] or "(no subject)"
    return " ".join(f"{sender}: {subject}".split())


def check(imap: imaplib.IMAP4, mailbox: str, state: dict[str, Any]) -> tuple[list[str], int, int]:
    """The report, the mailbox's UIDVALIDITY, and the last UID reported."""
    ok(imap.select(mailbox_name(mailbox), readonly=True))
    validity = int(imap.response("UIDVALIDITY")[1][0] or 0)
    if state.get("validity") != validity:
        upcoming = imap.response("UIDNEXT")[1][0]
        last = int(upcoming) - 1 if upcoming else max(uids_after(imap, 0), default=0)
        renumbered = f"The server renumbered {mailbox}. Check it for mail since the last run."
        return [renumbered] if state else [], validity, last
    uids = uids_after(imap, state["uid"])
    lines = summaries(imap, uids[:MAX_MESSAGES])
    if len(uids) > MAX_MESSAGES:
        lines.append(f"... and {len(uids) - MAX_MESSAGES} more, which the next run lists")
    heading = [f"New mail in {mailbox}:"] if lines else []
    return heading + lines, validity, max(uids[:MAX_MESSAGES], default=state["uid"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", metavar="HOST[:PORT]", type=str.strip)
    parser.add_argument("user", metavar="USER", type=str.strip)
    parser.add_argument("mailbox", nargs="?", default="INBOX", metavar="MAILBOX")
    parser.add_argument("--starttls", action="store_true")
    args = parser.parse_intermixed_args()
    password = os.environ.get("IMAP_PASSWORD", "").rstrip("\r\n")
    if not password:
        parser.error("put IMAP_PASSWORD in .env, and give the job --env IMAP_PASSWORD")
    watching = [args.server, args.user, args.mailbox]
    state = json.loads(os.environ.get("WAKEGATE_STATE") or "{}")
    if not isinstance(state, dict) or state.get("watching") != watching:
        state = {}

    try:
        server = urlsplit(args.server if "//" in args.server else f"//{args.server}")
        if not server.hostname:
            parser.error("give the server as HOST or HOST:PORT")
        with connect(server.hostname, server.port, args.starttls) as imap:
            log_in(imap, args.user, password)
            lines, validity, uid = check(imap, args.mailbox, state)
    except (OSError, ValueError, imaplib.IMAP4.error) as error:
        reason = str(error).replace(password, "***")
        sys.exit(f"Cannot read {args.mailbox} of {args.user} on {args.server}: {reason}")
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
    state = {"watching": watching, "validity": validity, "uid": uid}
    print(json.dumps({"wakeAgent": bool(lines), "state": state}))


if __name__ == "__main__":
    main()
