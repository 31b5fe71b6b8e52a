"""How many tokens a reply may take. Reasoning counts against them, and the budget reserves them."""

import re

from cron.definition.spec import Effort
from gateway.agent.providers.base import Target

PLAIN = 4096
# OpenAI's advice for reasoning models, and about the most that Anthropic sends unstreamed.
REASONING, ANTHROPIC_REASONING = 25_000, 21_000
_REASONS_UNASKED = re.compile(
    r"\b(gpt-([5-9]|oss)|o[134]\b|claude-[a-z]+-[5-9]|gemini-(2\.5|[3-9])|grok-[4-9]"
    r"|deepseek-(r|v[4-9]))|thinking",
    re.I,
)


class OutputLimit:
    """A limit from the config never changes. A default changes at most once in a wake."""

    def __init__(self, target: Target, effort: Effort | None) -> None:
        configured = target.settings.max_output_tokens
        reasons = effort != "none" if effort else _REASONS_UNASKED.search(target.model or "")
        self._roomy = ANTHROPIC_REASONING if target.api == "anthropic" else REASONING
        self.tokens = configured or (self._roomy if reasons else PLAIN)
        self._may_change = configured is None

    def lower(self) -> bool:
        """For a budget or a server that has no room for the default. False if it cannot."""
        return self._change_to(PLAIN)

    def widen(self) -> bool:
        """For a model that turned out to reason. False if it cannot."""
        return self._change_to(self._roomy)

    def _change_to(self, tokens: int) -> bool:
        if not self._may_change or tokens == self.tokens:
            return False
        self.tokens, self._may_change = tokens, False
        return True
