"""A ModelAgent with what the pipeline would lend it: a meter, a notepad and a clock."""

import os

import anyio.lowlevel

from cron.definition.spec import JobSpec
from cron.ports import Wake
from cron.records.conversation import OverBudget, Prompt
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from gateway.agent.agent import ModelAgent
from gateway.config.providers import ProviderSettings, WebSettings, resolve_providers

PROMPT = Prompt("Be brief.", "What changed?")


class RecordingMeter:
    def __init__(self):
        self.events, self.reserved, self.settled, self.calls, self.warnings = [], [], [], [], []
        self.allowed_calls, self.allowed_usd = 1000, 1e9

    async def reserve(self, who, worst_usd):
        if len(self.reserved) >= self.allowed_calls:
            raise OverBudget("daily_calls is used up", until=0)
        if (worst_usd or 0) > self.allowed_usd:
            raise OverBudget("daily_usd has no room", until=0)
        self.events.append("reserve")
        self.reserved.append((who, worst_usd))

    async def settle(self, usage):
        self.events.append("settle")
        self.settled.append(usage)

    async def refund(self, *, sent):
        self.events.append("refund" if sent else "unsent")

    async def note_side_effect(self):
        self.events.append("side effect")

    def note_tool_call(self, call):
        self.events.append("tool")
        self.calls.append(call)

    def warn(self, text):
        self.warnings.append(text)


class MemoryNotepad:
    def __init__(self):
        self.notes = {}

    async def all(self):
        return dict(self.notes)

    async def set(self, key, value):
        if len(value) > 16_000:
            raise Refusal("A note holds 16 KB.")
        self.notes[key] = value

    async def delete(self, key):
        return self.notes.pop(key, None) is not None


class InstantClock:
    def __init__(self):
        self.sleeps = []

    def now(self):
        return 1_800_000_000 + sum(self.sleeps)

    def monotonic(self):
        return sum(self.sleeps)

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        await anyio.lowlevel.checkpoint()


async def resolve_nothing(host):
    raise OSError(f"{host} is unknown")


class Rig:
    """The default provider is `main`."""

    def __init__(self, folder, base_url, api="openai"):
        self.home, self.workdir = folder / "home", folder / "work"
        self.home.mkdir()
        self.workdir.mkdir()
        self.meter, self.notepad, self.clock = RecordingMeter(), MemoryNotepad(), InstantClock()
        self.providers = {"main": {"api": api, "base_url": base_url, "model": "small"}}
        self.main = self.providers["main"]
        self.mcp, self.web, self.resolver, self.dotenv = {}, WebSettings(), resolve_nothing, {}
        self.price_list = None

    @property
    def secrets(self):
        return Secrets({"PATH": os.environ["PATH"]}, self.dotenv).hiding(self.dotenv)

    @property
    def agent(self):
        tables = {name: ProviderSettings(**table) for name, table in self.providers.items()}
        return ModelAgent(
            default="main",
            providers=resolve_providers(tables),
            mcp=self.mcp,
            web=self.web,
            home=self.home,
            secrets=self.secrets,
            clock=self.clock,
            resolver=self.resolver,
            price_list=self.price_list,
        )

    def spec(self, **options):
        return JobSpec(**{"workdir": str(self.workdir), "script": "gate.sh", **options})

    def wake(self, prompt=PROMPT, **options):
        secrets = self.secrets
        env = {**secrets.script_env, "WAKEGATE_RUN_ID": "7"}
        return Wake(self.spec(**options), prompt, env, secrets, self.meter, self.notepad)

    async def answer(self, prompt=PROMPT, agent=None, **options):
        """`agent` is one to use again, with what it has learnt."""
        return await (agent or self.agent).answer(self.wake(prompt, **options))
