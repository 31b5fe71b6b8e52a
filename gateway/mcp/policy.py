"""What a chat agent may set and touch. It reads strangers' text, so it may be steered."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cron.definition.declare import OPEN
from cron.definition.define import with_fields
from cron.definition.options import extras, options
from cron.definition.spec import FORMAT_OPTIONS, JobSpec
from cron.support.errors import Refusal, did_you_mean
from cron.support.text import VARIABLE, one_line
from gateway.config.chat_agent import Grant
from gateway.config.providers import resolve_providers
from gateway.delivery.routing import LOCAL, targets
from gateway.loader import Loaded

# An allowlist: a job option that is in neither table cannot be set through this door. A format
# only reads what was fetched, so its options are open. A source's options say what each needs.
_CHAT = {name: extras(name)["chat"] for name in options() if "chat" in extras(name)}
_OPEN = (
    "name schedule prompt tz repeat max_reports catch_up jitter after after_failure "
    "heartbeat grace script no_agent script_timeout max_input max_parts on_empty on_error "
    "monitor_require monitor_max_bytes first_run monitor_ignore monitor_sort monitor_only "
    "monitor_items monitor_id monitor_watch monitor_on monitor_forget when clear_when mute "
    "monitor_charset when_for once locale repair monitor_follow monitor_follow_max "
    "cooldown active_hours settle screen_if screen_model screen_provider "
    "provider model reasoning_effort timeout silence skills continuity tags collect_tag "
    "context_from collect_from deliver alert_to message alert_after retry_source expect_every"
)
GUARDED: dict[str, Grant] = {
    "tools": "tools",
    "max_turns": "tools",
    "workdir": "workdir",
    "interpreter": "interpreter",
    # With arguments, even the example scripts print any file.
    "arg": "arg",
    "script_arg": "arg",
    "env": "env",
    # A worker may be inside a network that the gateway is not.
    "run_on": "workers",
    "daily_usd": "budgets",
    "daily_calls": "budgets",
    "ping_url": "ping_url",
    "hook_secret_env": "hooks",
    **{name: grant for name, grant in _CHAT.items() if grant != OPEN},
}

Fields = Mapping[str, Any]
_DEFAULTS = JobSpec()


class Policy:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._granted = loaded, loaded.config.chat_agent.allow
        self.settable = [
            *_OPEN.split(),
            *FORMAT_OPTIONS,
            *(name for name in _CHAT if _CHAT[name] == OPEN),
            *(name for name in GUARDED if GUARDED[name] in self._granted),
        ]
        self.channels = [LOCAL, *loaded.routing.directory.names]

    def check_fields(self, fields: Fields, job: Fields | None) -> None:
        """Raises Refusal unless these may be set: on `job` as the API shows it, or on a new one."""
        for name in fields:
            if name in GUARDED:
                self._need(GUARDED[name], f"A chat agent may not set {name}")
            elif name not in self.settable:
                hint = did_you_mean(name, self.settable)
                raise Refusal(f"'{one_line(name, 60)}' is not a field that can be set here.{hint}")
        if _fills_variables(fields):
            self._need("headers", "A chat agent may not put a ${VAR} in a URL")
        before, after = _routes(job or {}), _routes({**(job or {}), **fields})
        added = set(_channels(after)) - set(_channels(before))
        if any(re.match(r"telegram\s*:", channel.casefold()) for channel in added):
            self._need("any_chat", "A chat agent may deliver only to configured channels")
        if command := self._command_behind(after):
            self._need("command_providers", f"Provider '{command}' runs a program")

    def check_job(self, job: Fields) -> None:
        """Raises Refusal unless the job may be edited, removed, or given text to act on."""
        for grant, what in self._powers(job):
            self._need(grant, f"Job '{job['name']}' has {what}, so a chat agent may not change it")

    def is_editable(self, job: Fields) -> bool:
        return all(grant in self._granted for grant, _ in self._powers(job))

    def _powers(self, job: Fields) -> Iterator[tuple[Grant, str]]:
        for name, grant in GUARDED.items():
            if job[name] not in ([], getattr(_DEFAULTS, name)):
                yield grant, name
        if _fills_variables(job):
            yield "headers", "a ${VAR} in its URL"
        if command := self._command_behind(_routes(job)):
            yield "command_providers", f"the provider '{command}', which runs a program"

    def _command_behind(self, spec: JobSpec) -> str | None:
        """The provider or fallback that would hand the job's prompt to a program, tools and all."""
        setup, providers = self._loaded.setup, resolve_providers(self._loaded.config.providers)
        asked = [spec] * spec.needs_agent + [setup.judge_for(spec)] * bool(spec.screen_if)
        firsts = [
            name for each in asked if (name := setup.agent.identify(each).provider) in providers
        ]
        chain = (name for first in firsts for name in (first, *providers[first].fallback))
        return next((n for n in chain if n in providers and providers[n].api == "command"), None)

    def _need(self, grant: Grant, problem: str) -> None:
        if grant not in self._granted:
            raise Refusal(
                f'{problem}. The user can do it with the wakegate command, or add "{grant}" to '
                "allow under [chat_agent] in config.toml."
            )


def _fills_variables(fields: Fields) -> bool:
    """It would send any secret to any site."""
    return bool(VARIABLE.search(str(fields.get("monitor_url"))))


def _routes(fields: Fields) -> JobSpec:
    """Who answers and who is told, read exactly as the service will read them."""
    who = ("provider", "no_agent", "message", "screen_if", "screen_model", "screen_provider")
    names = fields.keys() & (*who, "deliver", "alert_to")
    return with_fields(_DEFAULTS, {name: fields[name] for name in names})


def _channels(spec: JobSpec) -> list[str]:
    return targets(spec.deliver) + targets(spec.alert_to)
