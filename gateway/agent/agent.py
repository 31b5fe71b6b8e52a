"""The gateway's agent: picks a job's providers, checks its set-up, and answers its wakes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio.lowlevel
import anyio.to_thread

from cron.definition.declare import named
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec, tool_groups
from cron.ports import Clock, Wake
from cron.records.conversation import AgentError, Identity, Reply, Section
from cron.records.reasons import Reason
from cron.support.errors import Refusal, did_you_mean
from cron.support.http.client import new_client
from cron.support.notice import Code, Notice, joined
from cron.support.secrets import Secrets
from gateway.agent.briefing import read_briefing
from gateway.agent.listing import ModelWarning, check_model
from gateway.agent.loop import Loop, Turns
from gateway.agent.providers.base import Target, Tokens
from gateway.agent.providers.command import ask_command, find_program
from gateway.agent.providers.prices import Prices
from gateway.agent.providers.request import Caller
from gateway.agent.providers.waits import Waits
from gateway.agent.saving import can_resume
from gateway.agent.schema import bare_json, with_schema_stated
from gateway.agent.toolbox import Toolbox
from gateway.agent.tools.catalog import Catalog
from gateway.agent.tools.web import Resolver, resolve
from gateway.config.providers import (
    McpSettings,
    PriceListSettings,
    ProviderSettings,
    WebSettings,
    provider_named,
    secret_names,
)


class ModelAgent:
    """`providers` come from `resolve_providers`."""

    def __init__(
        self,
        *,
        default: str,
        providers: dict[str, ProviderSettings],
        mcp: dict[str, McpSettings],
        web: WebSettings,
        home: Path,
        secrets: Secrets,
        clock: Clock,
        resolver: Resolver = resolve,
        price_list: PriceListSettings | None = None,
    ) -> None:
        self._default, self._providers, self._home = default, providers, home
        self._secrets, self._secret_names = secrets, secret_names(providers, mcp)
        self._clock, self._catalog = clock, Catalog(home, mcp, web, resolver)
        self._prices, self._waits = Prices(price_list or PriceListSettings(), clock), Waits(clock)

    def identify(self, spec: JobSpec) -> Identity:
        name = provider_named(spec.provider or self._default, self._providers)
        if name == RELAY:
            return Identity(RELAY)
        settings = self._providers.get(name)
        return Identity(name, spec.model or (settings.model if settings else None))

    async def check(self, spec: JobSpec) -> list[str]:
        chain = self._chain(spec)
        tool_warnings = self._catalog.check(spec, self._secrets)
        await self._read_briefing(spec)
        if not spec.needs_agent or not chain:
            return _unused_options(spec)
        _check_approvals_work(chain, spec)
        warnings = [text for target in chain for text in await self._target_warnings(target, spec)]
        if spec.tools and chain[0].api == "command":
            ignored = Notice("Provider '{}' is a command, so {--tools} is ignored.", chain[0].name)
            return [*warnings, ignored]
        return warnings + tool_warnings

    async def check_models(self, specs: Iterable[JobSpec]) -> list[ModelWarning]:
        """What providers' own lists say of the models that these jobs use, fallbacks included."""
        targets: dict[Identity, Target] = {}
        for spec in specs:
            with suppress(Refusal):  # `check` reports an unknown provider.
                targets |= {target.identity: target for target in self._chain(spec)}
        found: dict[Identity, ModelWarning | None] = dict.fromkeys(targets)

        async def check(target: Target) -> None:
            found[target.identity] = await check_model(target, self._secrets, self._clock.now())

        async with anyio.create_task_group() as tasks:
            for target in targets.values():
                tasks.start_soon(check, target)
        return list(dict.fromkeys(filter(None, found.values())))

    async def briefing(self, spec: JobSpec) -> list[Section]:
        try:
            return await self._read_briefing(spec)
        except Refusal as error:
            raise AgentError(str(error), reason=Reason.BLOCKED_CONFIG) from None

    async def price(self, spec: JobSpec, input_tokens: int, output_tokens: int) -> float | None:
        who = self.identify(spec)
        if settings := self._providers.get(who.provider):
            target = Target(who.provider, settings, who.model)
            return await self._prices.cost(target, Tokens(input_tokens, output_tokens))
        return None

    async def answer(self, wake: Wake) -> Reply:
        wake = replace(wake, secrets=wake.secrets.hiding(self._secret_names))
        if not wake.prompt.schema:
            return await self._ask_chain(wake)
        return bare_json(await self._ask_chain(with_schema_stated(wake)))

    def _chain_for(self, wake: Wake) -> list[Target]:
        """Raises Refusal."""
        chain = self._chain(wake.spec)
        self._catalog.check(wake.spec, wake.secrets)
        _check_approvals_work(chain, wake.spec)
        if not (wake.resume and wake.resume.calls):
            return chain
        # Only its own model can take those calls' results.
        its_own = [target for target in chain if can_resume(wake.resume, target)]
        if not its_own and wake.resume.decision:
            raise Refusal(
                "The model that asked for approval is no longer this job's, so that wake "
                "cannot go on."
            )
        return its_own or chain

    async def _ask_chain(self, wake: Wake) -> Reply:
        try:
            chain = self._chain_for(wake)
        except Refusal as error:
            raise AgentError(str(error), reason=Reason.BLOCKED_CONFIG) from None
        if not chain:
            return Reply("", relayed=True)
        toolbox, turns = Toolbox(wake), Turns(wake.spec.max_turns)
        failures: list[AgentError] = []
        for target in chain:
            await anyio.lowlevel.checkpoint()
            try:
                reply = await self._ask(target, wake, toolbox, turns)
            except AgentError as error:
                failures.append(error)
                if toolbox.had_side_effect or not turns.left:
                    break
                continue
            if failures:
                _note_fallback(target.name, failures, wake)
            return reply
        if RELAY in chain[0].settings.fallback and (wake.spec.has_gate or wake.spec.runs_after):
            _note_fallback(RELAY, failures, wake)
            return Reply("", relayed=True)
        raise _chain_error(failures, wake)

    async def _target_warnings(self, target: Target, spec: JobSpec) -> list[str]:
        warnings, is_command = target.obstacles(self._secrets), target.api == "command"
        if is_command:
            try:
                await find_program(target, self._secrets.script_env, self._catalog.workdir(spec))
            except AgentError as error:
                warnings.append(str(error))
        is_priced = await self._prices.worst_case(target, 1, 1) is not None
        if (is_command or target.model) and not is_priced:
            warnings.append(Notice("{}", _no_price(target), code=Code.NO_PRICE))
        return warnings

    async def _ask(self, target: Target, wake: Wake, toolbox: Toolbox, turns: Turns) -> Reply:
        if obstacles := target.obstacles(wake.secrets):
            raise AgentError(" ".join(obstacles), reason=Reason.BLOCKED_CONFIG)
        if target.api != "command":
            return await self._converse(target, wake, toolbox, turns)
        try:
            return await ask_command(target, wake, self._catalog.workdir(wake.spec))
        except AgentError as error:
            # Only a command that never started has certainly done nothing.
            toolbox.had_side_effect = error.reason is not Reason.BLOCKED_CONFIG
            raise

    async def _converse(self, target: Target, wake: Wake, toolbox: Toolbox, turns: Turns) -> Reply:
        self._waits.check(target)
        async with self._catalog.open(wake) as toolbox.tools, await new_client() as client:
            caller = Caller(client, target, wake, self._prices, self._clock)
            try:
                return await Loop(target, wake, toolbox, caller).run(turns)
            except AgentError as error:
                if error.retry_after:
                    self._waits.note(target, error.retry_after)
                raise

    def _chain(self, spec: JobSpec) -> list[Target]:
        """The models to ask, in order: none for relay. A pinned model is the first one's only."""
        who, providers = self.identify(spec), self._providers
        if who.provider == RELAY:
            return []
        if who.provider not in providers:
            known = [*providers, RELAY]
            hint = did_you_mean(who.provider, known) or f" There are: {', '.join(known)}."
            raise Refusal(
                f"There is no provider '{who.provider}' in config.toml.{hint}", field="provider"
            )
        first = Target(who.provider, providers[who.provider], who.model)
        names = [name for name in first.settings.fallback if name != RELAY]
        return [first, *(Target(name, providers[name], providers[name].model) for name in names)]

    async def _read_briefing(self, spec: JobSpec) -> list[Section]:
        has_files = "files" in tool_groups(spec.tools)
        if not spec.skills and not has_files:
            return []
        return await anyio.to_thread.run_sync(
            lambda: read_briefing(spec, self._home, with_agents_md=has_files)
        )


def _chain_error(failures: Sequence[AgentError], wake: Wake) -> AgentError:
    """One error for the chain: it can pass by itself if any provider's can."""
    is_config = all(error.reason is Reason.BLOCKED_CONFIG for error in failures)
    overflow = all(error.overflow for error in failures)
    passing = [error for error in failures if not (error.permanent or error.overflow)]
    return AgentError(
        wake.secrets.mask("\n".join(map(str, failures))),
        reason=Reason.BLOCKED_CONFIG if is_config else Reason.MODEL_ERROR,
        permanent=not overflow and not passing,
        overflow=overflow,
        refused=not passing and any(error.refused for error in failures),
        retry_after=min(error.retry_after or 0 for error in passing or failures) or None,
    )


def _note_fallback(name: str, failures: Sequence[AgentError], wake: Wake) -> None:
    text = f"The fallback '{name}' answered. {_chain_error(failures, wake)}"
    wake.meter.warn(Notice("{}", text, code=Code.FALLBACK))


def _check_approvals_work(chain: list[Target], spec: JobSpec) -> None:
    commands = [target.name for target in chain if target.api == "command"]
    if spec.approve and spec.tools and commands:
        raise Refusal.of(
            "Provider '{}' is a command with tools of its own, which {--approve} cannot stop. "
            "Choose another {--provider}, or take it out of the fallbacks.",
            commands[0],
            field="approve",
        )


def _no_price(target: Target) -> str:
    if target.api == "command":
        return f"Provider '{target.name}' is a command with no price, so only daily_calls binds."
    return (
        f"'{target.model}' has no known price, so only daily_calls binds. Set price = "
        f"{{ input = …, output = … }} under [providers.{target.name}]; 0 is for a free model."
    )


def _unused_options(spec: JobSpec) -> list[str]:
    options = {
        "tools": spec.tools,
        "skills": spec.skills,
        "model": spec.model and not spec.screen_if,
        "reasoning_effort": spec.reasoning_effort,
    }
    why = f"The provider is '{RELAY}', which" if spec.needs_agent else "This job"
    unused = [named(name) for name, value in options.items() if value]
    return [f"{why} calls no model, so it ignores " + joined(", ", unused) + "."] if unused else []
