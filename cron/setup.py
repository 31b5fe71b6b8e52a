"""Everything outside a job that its runs depend on. A reload replaces the whole."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from cron.definition.masks import with_job_secrets, with_written_secrets
from cron.definition.settings import RELAY, BrowserSettings, Budget, CronSettings, SearchSettings
from cron.definition.spec import JobSpec
from cron.ports import Agent, Pools, Post, PublicFetch
from cron.records.run import Run
from cron.support.secrets import Secrets


@dataclass(frozen=True)
class Setup:
    home: Path
    zone: ZoneInfo
    settings: CronSettings
    budget: Budget
    secrets: Secrets
    agent: Agent
    post: Post
    fetch_public: PublicFetch
    browser: BrowserSettings
    search: SearchSettings
    pools: Pools

    @cached_property
    def scratch(self) -> Path:
        """Scripts' input files, which a crash may leave behind."""
        return self.home / "cron" / "tmp"

    def output_dir(self, job_id: str) -> str:
        return f"{self.home}/cron/output/{job_id}"

    def output_file(self, run: Run) -> str | None:
        return run.file and f"{self.output_dir(run.job_id)}/{run.file}"

    def day(self, time: float) -> str:
        """The date that totals and budgets count this time under."""
        return datetime.fromtimestamp(time, self.zone).date().isoformat()

    def calls_model(self, spec: JobSpec) -> bool:
        return spec.needs_agent and self.agent.identify(spec).provider != RELAY

    def judge_for(self, spec: JobSpec) -> JobSpec:
        """Who is asked the job's --if, as a job with no tools. Its provider may be the relay."""
        settings, own = self.settings, self.agent.identify(spec)
        default = settings.screen_provider or settings.provider
        provider = default if own.provider == RELAY else own.provider
        if spec.screen_model or spec.screen_provider:
            provider, model = spec.screen_provider or provider, spec.screen_model
        elif settings.screen_model or settings.screen_provider:
            provider, model = default, settings.screen_model or None
        else:
            model = spec.model
        return JobSpec(
            name=spec.name, provider=provider, model=model, timeout=spec.timeout, max_turns=1
        )

    def empty_wakes(self, spec: JobSpec) -> bool:
        return (spec.on_empty or self.settings.on_empty) == "wake" and self.calls_model(spec)

    def secrets_for(self, spec: JobSpec) -> Secrets:
        """The config's secrets, and those that only this job names."""
        return with_job_secrets(self.secrets, spec)

    def secrets_in(self, spec: JobSpec) -> Secrets:
        """All that is masked where the job's own options are shown."""
        return with_written_secrets(self.secrets_for(spec), spec, guesses=True).for_others()
