"""One look at a folder: the mails that have come since its position, as JSON Lines."""

import math
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.imap import fetch
from cron.sources.imap.address import Address
from cron.sources.imap.connection import Connection, Folder, connected
from cron.sources.imap.message import fields_of
from cron.sources.imap.position import REMEMBERED, Envelope, Position
from cron.sources.limits import max_bytes, position_of
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.processes.workers import TooSlow, offload
from cron.support.text import one_line
from cron.support.units import DAY, counted

MOST_MAILS = 200
# A first look gives the latest mails, as a sample that is not news.
_SAMPLE = 10
_BATCH = 500
_PARSE_SECONDS = 10.0


async def read(request: SourceRequest, address: Address, token: str | None) -> Page:
    with request.cancel.scope():
        async with (
            request.places.hosts.turn(f"{address.host}:{address.port}"),
            connected(request, address, token) as connection,
        ):
            look = _Look(request, connection, await connection.call(connection.examine))
            position = await look.read(position_of(request, Position))
            await bodies.push_back(look.lines)
        body = await bodies.admit(look.lines)
        return Page(body, position=msgspec.to_builtins(position), warnings=(*look.warnings,))
    raise Stopped


class _Look:
    def __init__(self, request: SourceRequest, connection: Connection, folder: Folder) -> None:
        self._request, self._connection, self._folder = request, connection, folder
        self._mailbox = connection.address.mailbox
        self.lines, self.warnings = bodies.spool(), list[str]()

    async def read(self, before: Position | None) -> Position:
        if not before:
            uids = await self._latest(REMEMBERED + 1)
            mails = await self._envelopes(uids)
            await self._take(mails[-_SAMPLE:] if self._request.is_first else [])
            return Position(self._mailbox, self._folder.validity, 0).past(mails, uids)
        if (before.mailbox, before.validity) != (self._mailbox, self._folder.validity):
            before = await self._renumbered(before)
        uids = [*before.pending]
        if self._folder.mails and self._folder.next_uid != before.uid + 1:
            # `n:*` has the last mail even if its UID is under n.
            uids += [n for n in await self._search("UID", f"{before.uid + 1}:*") if n > before.uid]
        mails, known, new = await self._envelopes(uids[:MOST_MAILS]), set(before.known), []
        for mail in mails:  # One that was moved away and back, or sent twice, has a new UID.
            new += [] if mail.has_id and mail.digest in known else [mail]
            known.add(mail.digest)
        end = await self._take(new)
        read = [uid for uid in uids[:MOST_MAILS] if uid < end]
        if waiting := len(uids) - len(read):
            self.warnings.append(
                f"The next look reads on, with {counted(waiting, 'more mail')}. One takes "
                f"{MOST_MAILS} at most, within --monitor-max-bytes."
            )
        return before.past([mail for mail in mails if mail.uid < end], read)

    async def _renumbered(self, before: Position) -> Position:
        """The same place under the folder's new UIDs. In a folder of other mail, its end."""
        if before.knows_all and before.mailbox == self._mailbox:
            uids = await self._search("ALL")
        else:  # SINCE counts whole days, in the server's zone.
            day = datetime.fromtimestamp(max(before.newest - 2 * DAY, 0), UTC).date()
            since = await self._search("SINCE", day) if before.known else []
            uids = sorted({*since, *await self._latest(5 * REMEMBERED)})
        mails = await self._envelopes(uids)
        is_same = before.mailbox == self._mailbox or {*before.known} & {m.digest for m in mails}
        new = {mail.uid for mail in before.unseen(mails)} if is_same else set()
        # It goes on knowing the others, which may not have been copied back yet.
        start = replace(before, mailbox=self._mailbox, validity=self._folder.validity, uid=0)
        after = start.past([mail for mail in mails if mail.uid not in new], uids)
        return replace(after, pending=tuple(sorted(new)))

    async def _take(self, mails: list[Envelope]) -> float:
        """Writes as many as fit. Returns the UID of the first that does not, or infinity."""
        for mail in mails:
            line = await self._line(mail)
            if self.lines.size and self.lines.size + len(line) > max_bytes(self._request.spec):
                return mail.uid
            await self.lines.write(line)
        return math.inf

    async def _line(self, mail: Envelope) -> bytes:
        """No mail may keep those behind it from being read."""
        connection = self._connection
        if not (found := await connection.call(fetch.download, connection.client, mail)):
            return b""
        raw, is_cut = found
        fields, problem = await self._fields(raw)
        if is_cut and not problem:
            problem = f"is read only up to 1 MiB of text and {fetch.MOST_PARTS} parts"
        if problem:
            self.warnings.append(f"The mail '{one_line(fields['subject'], 60)}' {problem}.")
            fields["body"] += f"\n[This mail {problem}.]"
        fields["date"] = fields["date"] or datetime.fromtimestamp(mail.arrived, UTC).isoformat()
        return msgspec.json.encode(fields) + b"\n"

    async def _fields(self, raw: bytes) -> tuple[dict[str, Any], str]:
        share = self._request.job_id
        try:
            return await offload(fields_of, raw, timeout=_PARSE_SECONDS, share=share), ""
        except Exception:  # The parser fails in many ways on what strangers send.
            pass
        try:
            fields = await offload(fields_of, raw, True, timeout=_PARSE_SECONDS, share=share)
        except TooSlow as error:
            raise SourceError(f"A mail could not be read: {error}.", may_pass=True) from None
        return fields, "is malformed, so its body is given undecoded"

    async def _search(self, *criteria: object) -> list[int]:
        return sorted(await self._connection.call(self._connection.client.search, criteria))

    async def _latest(self, most: int) -> list[int]:
        count = self._folder.mails
        return await self._search(f"{max(count - most + 1, 1)}:*") if count else []

    async def _envelopes(self, uids: list[int]) -> list[Envelope]:
        connection, mails = self._connection, []
        for start in range(0, len(uids), _BATCH):
            batch = uids[start : start + _BATCH]
            mails += await connection.call(fetch.envelopes, connection.client, batch)
        return mails
