"""The HTTP APIs by name, and how a conversation on one is started or carried on."""

from collections.abc import Sequence

from cron.definition.spec import Effort
from cron.records.conversation import Prompt
from gateway.agent.providers.anthropic import Messages
from gateway.agent.providers.base import Target
from gateway.agent.providers.chat import ChatCompletions
from gateway.agent.providers.conversation import Conversation, Transcript
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.providers.ollama import OllamaChat
from gateway.agent.providers.responses import Responses
from gateway.agent.tools.base import Tool

_ALL: list[type[Conversation]] = [ChatCompletions, Responses, Messages, OllamaChat]
APIS = {shape.api: shape for shape in _ALL}


def resume(
    transcript: Transcript, target: Target, tools: Sequence[Tool], effort: Effort | None
) -> Conversation:
    """Follow it with `add_user_message`, or with `add_results` if its last turn made calls."""
    conversation = APIS[transcript.api](target, Prompt(transcript.system, ""), tools, effort)
    conversation.messages = list(transcript.messages)
    return conversation


def better_api(conversation: Conversation, error: ErrorReply) -> str | None:
    """The API that a first request's error points to, where the config left the choice open."""
    target = conversation.target
    is_first_choice = target.settings.api == "openai" and conversation.api == target.api
    if not is_first_choice or len(conversation.messages) > 1:
        return None
    if conversation.api == "chat" and "v1/responses" in error.details and error.status < 500:
        return "responses"
    # A proxy in front of Ollama may pass only /v1. Ollama's own 404 names the model.
    if conversation.api == "ollama" and error.status in (404, 405) and "model" not in error.details:
        return "chat"
    return None
