"""How far a folder has been read, and which of its mails are new once UIDs cannot say. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cron.support.units import DAY

REMEMBERED = 1000
# How long a mail may be under way, or its sender's clock slow.
_LONGEST_JOURNEY = 2 * DAY


class Envelope(NamedTuple):
    """`digest` stays the same under another UID. Without `has_id`, two mails may share it."""

    uid: int
    digest: str
    has_id: bool
    arrived: float
    sent: float
    size: int


class Position(Struct, frozen=True):
    """All up to `uid` is read, but for `pending`.

    `known` are the digests of the latest mails, oldest first, and `newest` is the last arrival.
    """

    mailbox: str
    validity: int
    uid: int
    known: tuple[str, ...] = ()
    knows_all: bool = True
    newest: float = 0
    pending: tuple[int, ...] = ()

    def past(self, mails: Sequence[Envelope], uids: Sequence[int]) -> "Position":
        added = dict.fromkeys(mail.digest for mail in mails)
        known = (*(each for each in self.known if each not in added), *added)
        return replace(
            self,
            uid=max([self.uid, *uids]),
            known=known[-REMEMBERED:],
            knows_all=self.knows_all and len(known) <= REMEMBERED,
            newest=max([self.newest, *(mail.arrived for mail in mails)]),
            pending=tuple(sorted({*self.pending} - {*uids})),
        )

    def unseen(self, mails: Sequence[Envelope]) -> list[Envelope]:
        """Those of a renumbered folder's mails, in UID order, that it has not had.

        One that is not known may have been forgotten. It is new if it follows all known ones in a
        folder that has kept its order, or if its times say so. A copy may have reset `arrived`.
        """
        places = {digest: place for place, digest in enumerate(self.known)}
        met = [mail for mail in mails if mail.digest in places]
        order = list(dict.fromkeys(places[mail.digest] for mail in met))
        end = met[-1].uid if met and order == sorted(order) else float("inf")
        return [
            mail
            for mail in mails
            if mail.digest not in places
            and (self.knows_all or mail.uid > end or self._is_recent(mail))
        ]

    def _is_recent(self, mail: Envelope) -> bool:
        return mail.arrived >= self.newest and mail.sent >= self.newest - _LONGEST_JOURNEY
