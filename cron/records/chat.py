"""What comes back from a chat, and the buttons that ask for it."""

from typing import Any, Literal

from msgspec import Struct


class Action(Struct, frozen=True, omit_defaults=True):
    """What a button does. Chats see only its token, so nobody can forge or alter this."""

    verb: str
    job_id: str = ""
    run_id: str | None = None
    given: dict[str, Any] = {}


class Button(Struct, frozen=True, omit_defaults=True):
    """A button under a chat message. Of those with one `menu`, only one can be chosen."""

    token: str
    channel: str
    action: Action
    expires_at: float
    menu: str | None = None
    is_used: bool = False


class Update(Struct, frozen=True, omit_defaults=True):
    """A tap, which has a `token`, or a message. `key` is the same on every redelivery."""

    key: str
    chat: str
    user: str = ""
    user_name: str = ""
    token: str | None = None
    text: str = ""
    # A public chat's @name, and a forum's topic.
    chat_name: str | None = None
    topic: str | None = None
    is_private: bool = False
    # Sent in a group's or a channel's name. `user` is then an id that all such senders share.
    is_anonymous: bool = False
    # The message that it replies to, and the one that an answer should go under.
    replies_to: str | None = None
    answer_under: str | None = None


class Received(Struct, frozen=True, omit_defaults=True):
    """An update in the inbox. It is `acted` once `did` is done, then `answered`."""

    channel: str
    update: Update
    at: float
    id: int = 0
    state: Literal["new", "acted", "answered"] = "new"
    did: str = ""
