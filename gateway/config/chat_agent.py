"""The config's [chat_agent] table."""

from typing import Literal

from msgspec import Struct

Grant = Literal[
    "tools",
    "workdir",
    "interpreter",
    "arg",
    "env",
    "headers",
    "cookies",
    "commands",
    "files",
    "mail",
    "budgets",
    "ping_url",
    "hooks",
    "command_providers",
    "any_chat",
    "workers",
]


class ChatAgentSettings(Struct, frozen=True, kw_only=True):
    """What a client of `wakegate mcp` may do beyond the safe fields."""

    allow: tuple[Grant, ...] = ()
    """The powers that are granted."""
