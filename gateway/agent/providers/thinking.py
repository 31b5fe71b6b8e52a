"""How a reasoning effort is put to Anthropic, whose models differ in the forms that they take."""

import re
from typing import Literal

from cron.definition.spec import Effort
from cron.records.conversation import AgentError
from cron.records.reasons import Reason
from gateway.agent.providers.base import Json, Target

Form = Literal["disabled", "adaptive", "budget"]

_SMALLEST_BUDGET = 1024
_BUDGETS = {"minimal": _SMALLEST_BUDGET, "low": 2048, "medium": 6000, "high": 12_000}
# As in claude-haiku-4-5, claude-3-7-sonnet and claude-opus-4-20250514.
_VERSION = re.compile(r"claude-(?:([a-z]+)-)?(\d+)(?:[-.](\d)(?!\d))?", re.I)


def forms(model: str, effort: Effort | None) -> list[Form]:
    """The forms to try, in order. The name decides, and the next form covers a wrong guess."""
    if not effort:
        return []
    named = _VERSION.search(model)
    family = (named[1] or "").lower() if named else ""
    version = (int(named[2]), int(named[3] or 0)) if named else None
    if effort != "none":
        return ["budget", "adaptive"] if version and version <= (4, 5) else ["adaptive", "budget"]
    always_thinks = family in ("fable", "mythos") or (
        family in ("opus", "sonnet") and version and version >= (5, 5)
    )
    return ["adaptive"] if always_thinks else ["disabled", "adaptive"]


def fields(target: Target, form: Form, effort: Effort, max_tokens: int) -> Json:
    """The request's fields. Raises AgentError."""
    if form == "disabled":
        return {"thinking": {"type": "disabled"}}
    if form == "adaptive":
        level = "low" if effort in ("none", "minimal") else effort
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}
    if max_tokens <= _SMALLEST_BUDGET:
        raise AgentError(
            f"'{target.model}' needs over {_SMALLEST_BUDGET:,} tokens to think. Raise "
            f"providers.{target.name}.max_output_tokens, or drop --reasoning-effort.",
            reason=Reason.BLOCKED_CONFIG,
        )
    # A quarter is left for the answer.
    budget = min(_BUDGETS.get(effort, max_tokens), max_tokens * 3 // 4)
    return {"thinking": {"type": "enabled", "budget_tokens": max(budget, _SMALLEST_BUDGET)}}
