"""--mute: an item, a field or a kind of change that the owner does not want to hear of."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct

from cron.support.errors import Refusal
from cron.support.text import one_line

KINDS = ("added", "changed", "removed")


def parse_mute(text: str) -> str:
    """The mute as it is stored. Raises Refusal."""
    what, _, name = (piece.strip() for piece in text.partition(":"))
    what = what.lower()
    name = name.lower() if what == "kind" else name
    if what not in ("item", "field", "kind") or not name or (what == "kind" and name not in KINDS):
        raise Refusal(
            f"'{one_line(text, 60)}' is not a mute. Write item:KEY, field:NAME, kind:added, "
            "kind:changed or kind:removed."
        )
    return f"{what}:{name}"


def item_mute(key: str, list_name: str = "", origin: str = "") -> str:
    """The mute for exactly this item. A bare key would mute it in every list."""
    return "item:" + "/".join(filter(None, (origin, list_name, key))).strip()


class Mutes(Struct, frozen=True):
    items: frozenset[str]
    fields: tuple[str, ...]
    kinds: frozenset[str]

    @classmethod
    def of(cls, mutes: Iterable[str]) -> Self:
        pairs = [mute.partition(":")[::2] for mute in mutes]
        return cls(
            frozenset(f"item:{name}" for what, name in pairs if what == "item"),
            tuple(name for what, name in pairs if what == "field"),
            frozenset(name for what, name in pairs if what == "kind"),
        )

    def has_item(self, key: str, list_name: str, origin: str) -> bool:
        if not self.items:
            return False
        forms = (item_mute(key), item_mute(key, list_name), item_mute(key, list_name, origin))
        return not self.items.isdisjoint(forms)
