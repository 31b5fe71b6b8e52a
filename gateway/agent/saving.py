"""A conversation as it may be stored: bounded, and with no secret in it."""

import json
from collections.abc import Sequence
from typing import Any

from cron.definition.spec import Effort
from cron.records.conversation import SavedConversation
from cron.support.secrets import Secrets
from cron.support.units import MIB
from gateway.agent.providers.apis import APIS
from gateway.agent.providers.base import Call, Result, Target
from gateway.agent.providers.conversation import Conversation
from gateway.agent.tools.base import Tool

LONGEST_SAVED = MIB


def can_be_saved(conversation: Conversation) -> bool:
    return len(json.dumps(conversation.messages, ensure_ascii=False)) <= LONGEST_SAVED


def saved(
    conversation: Conversation,
    secrets: Secrets,
    calls: Sequence[Call] = (),
    results: Sequence[Result] = (),
    turns_left: int = 0,
) -> SavedConversation:
    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {masked(key): masked(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(masked, value))
        is_text = isinstance(value, str)
        return secrets.mask(value).encode(errors="replace").decode() if is_text else value

    return SavedConversation(
        conversation.target.identity,
        conversation.api,
        masked(conversation.system),
        masked(conversation.messages),
        tuple(Call(call.id, masked(call.name), masked(call.arguments)) for call in calls),
        tuple((result.text, result.is_error) for result in results),
        turns_left,
    )


def can_resume(conversation: SavedConversation, target: Target) -> bool:
    """Messages hold ids and signed reasoning that only their own model and API take."""
    is_same_api = conversation.api == target.api or target.settings.api == "openai"
    return conversation.who == target.identity and is_same_api


def resume(
    earlier: SavedConversation, target: Target, tools: Sequence[Tool], effort: Effort | None
) -> Conversation:
    """Follow it with `add_user_message`, or with `add_results` if its last turn made calls."""
    conversation = APIS[earlier.api](target, earlier.prompt, tools, effort)
    conversation.messages = list(earlier.messages)
    return conversation
