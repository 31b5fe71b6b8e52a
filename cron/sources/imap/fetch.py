"""Fetching mails without marking them as read, and without their large attachments. All block."""

from collections.abc import Iterator, Sequence
from email.parser import BytesHeaderParser
from typing import Any

from imapclient import IMAPClient

from cron.sources.imap.message import sent_at
from cron.sources.imap.position import Envelope
from cron.support.text import sha256
from cron.support.units import MIB

MOST_TEXT, MOST_PARTS = 1 * MIB, 200
_TEXT_PARTS = 4
_NAMING = ("Message-ID", "Date", "From", "Subject")


def envelopes(client: IMAPClient, uids: Sequence[int]) -> list[Envelope]:
    """In the order of their UIDs. One that has been deleted meanwhile is left out."""
    headers = f"BODY.PEEK[HEADER.FIELDS ({' '.join(_NAMING)})]<0.4096>"
    found = client.fetch(uids, ["INTERNALDATE", "RFC822.SIZE", headers])
    return [_envelope(uid, found[uid]) for uid in sorted(found)]


def _envelope(uid: int, told: dict[bytes, Any]) -> Envelope:
    headers = BytesHeaderParser().parsebytes(_body(told))
    words = ["".join(str(headers.get(name, "")).split()) for name in _NAMING]
    arrived = told[b"INTERNALDATE"].timestamp() if told.get(b"INTERNALDATE") else 0
    size, sent = told.get(b"RFC822.SIZE") or 0, sent_at(headers)
    digest = sha256(repr(words if words[0] else (words, arrived, size)).encode())[:12]
    return Envelope(
        uid, digest, bool(words[0]), arrived, sent.timestamp() if sent else arrived, size
    )


def download(client: IMAPClient, mail: Envelope) -> tuple[bytes, bool] | None:
    """The mail, and whether any of its text or parts were cut. None if it has been deleted."""
    if mail.size > MOST_TEXT:
        structure = client.fetch([mail.uid], ["BODYSTRUCTURE"]).get(mail.uid, {})
        if (top := structure.get(b"BODYSTRUCTURE")) and top.is_multipart:
            return _without_attachments(client, mail.uid, top)
    told = client.fetch([mail.uid], [f"BODY.PEEK[]<0.{MOST_TEXT}>"]).get(mail.uid)
    return (_body(told), mail.size > MOST_TEXT) if told else None


def _without_attachments(client: IMAPClient, uid: int, top: Any) -> tuple[bytes, bool] | None:
    """The same tree of parts, in which each keeps its headers, and only a text its content."""
    leaves = dict(_leaves(top, ""))
    kept = list(leaves)[:MOST_PARTS]
    texts = [name for name in kept if _is_text(leaves[name])]
    asked = [
        "BODY.PEEK[HEADER.FIELDS (From To Cc Subject Date)]<0.65536>",
        *(f"BODY.PEEK[{name}.MIME]<0.4096>" for name in kept),
        *(f"BODY.PEEK[{name}]<0.{MOST_TEXT}>" for name in texts[:_TEXT_PARTS]),
    ]
    if not (told := client.fetch([uid], asked).get(uid)):
        return None

    def rebuilt(part: Any, name: str) -> bytes:
        if not part.is_multipart:
            return _body(told, f"{name[:-1]}.MIME]") + _body(told, f"{name[:-1]}]")
        line = f"wakegate-part-{name}-end".encode()
        inside = (rebuilt(each, f"{name}{n}.") for n, each in enumerate(part[0], 1))
        head = b'Content-Type: multipart/%s; boundary="%s"\r\n' % (part[1], line)
        between = b"\r\n--" + line
        return (between + b"\r\n").join((head, *filter(None, inside))) + between + b"--\r\n"

    is_long = len(texts) > _TEXT_PARTS or any(leaves[name][6] > MOST_TEXT for name in texts)
    headers = _body(told, "HEADER").rstrip(b"\r\n") + b"\r\n"
    return headers.lstrip() + rebuilt(top, ""), is_long or len(leaves) > MOST_PARTS


def _leaves(part: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each with its section's name, such as `2.1`."""
    if not part.is_multipart:
        yield name[:-1], part
    for number, each in enumerate(part[0] if part.is_multipart else (), 1):
        yield from _leaves(each, f"{name}{number}.")


def _is_text(part: Any) -> bool:
    """A forwarded mail counts. A text's disposition is the tenth field of its structure."""
    if (kind := (b"%s/%s" % part[:2]).lower()) not in (b"text/plain", b"text/html"):
        return kind == b"message/rfc822"
    disposition = part[9][0] if len(part) > 9 and part[9] else b""
    return disposition.lower() != b"attachment"


def _body(told: dict[bytes, Any], section: str = "") -> bytes:
    """Servers spell a section's name back in their own ways."""
    start = f"BODY[{section}".encode()
    body = next((value or b"" for name, value in told.items() if name.startswith(start)), b"")
    # Base64 that is cut within a line cannot be decoded.
    return body if len(body) < MOST_TEXT else body[: body.rfind(b"\n") + 1 or None]
