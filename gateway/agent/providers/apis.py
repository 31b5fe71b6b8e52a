"""The HTTP APIs by name, and when another would serve better."""

from gateway.agent.providers.anthropic import Messages
from gateway.agent.providers.chat import ChatCompletions
from gateway.agent.providers.conversation import Conversation
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.providers.ollama import OllamaChat
from gateway.agent.providers.responses import Responses

_ALL: list[type[Conversation]] = [ChatCompletions, Responses, Messages, OllamaChat]
APIS = {shape.api: shape for shape in _ALL}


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
