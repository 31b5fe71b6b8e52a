"""`wakegate init`: a commented config, an empty .env and the example scripts."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from cron.definition.settings import RELAY
from cron.support.errors import Refusal, did_you_mean
from cron.support.files import write_file
from gateway.config.add_provider import COMMENTED_DEFAULT, add_provider
from gateway.config.bundle import bundled
from gateway.config.envfile import parse_dotenv
from gateway.config.home import Home
from gateway.config.providers import PRESETS, ProviderSettings, resolve_providers
from gateway.config.textfile import read_text

_DOTENV = "# Secrets, as NAME=value. Scripts get one only through a job's --env NAME.\n"


@dataclass(frozen=True)
class Choice:
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None

    @property
    def name(self) -> str:
        implied = "main" if self.base_url else "" if self.model else RELAY
        return (self.provider or implied).strip().lower()

    @property
    def keys(self) -> dict[str, str]:
        given = {"model": self.model, "base_url": self.base_url}
        return {key: value.strip() for key, value in given.items() if value}

    @property
    def suggested(self) -> dict[str, int]:
        """Ollama's usual context of 4k cannot hold a change, the thinking and the reply."""
        is_ollama = self.name == "ollama" or ":11434" in (self.base_url or "")
        return {"context_tokens": 16_384} if is_ollama else {}

    def table(self) -> str:
        """Raises Refusal."""
        name, names = self.name, ", ".join(PRESETS)
        if name == RELAY:
            return ""
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or (
            name not in PRESETS and not self.base_url
        ):
            hint = did_you_mean(name, PRESETS)
            raise Refusal(f"--provider must be one of {names}, or come with a --base-url.{hint}")
        if not self.model:
            raise Refusal(f"--provider {name} needs a --model: the provider's name for the model.")
        resolve_providers({name: ProviderSettings(model=self.model, base_url=self.base_url)})
        return tomli_w.dumps({"providers": {name: self.keys | self.suggested}})

    def config(self) -> str:
        template = (bundled("config") / "config.toml").read_text()
        if not (table := self.table()):
            return template
        return template.replace(COMMENTED_DEFAULT, f'provider = "{self.name}"') + f"\n{table}"


@dataclass
class Scaffolded:
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def scaffold(home: Home, choice: Choice) -> Scaffolded:
    config, done = choice.config(), Scaffolded()
    home.create()
    files = {home.config: config, home.dotenv: _DOTENV}
    files |= {
        home.scripts / s.name: s.read_text()
        for s in sorted(bundled("scripts").iterdir())
        if s.is_file()
    }
    # The example config, untouched, holds nothing of the user's.
    is_example = home.config.is_file() and home.config.read_bytes() == Choice().config().encode()
    for path, text in files.items():
        if os.path.lexists(path) and not (path == home.config and is_example and choice.table()):
            done.kept.append(path)
        else:
            write_file(str(path), text)
            done.written.append(path)
    added: bool | None = False
    if choice.table() and home.config in done.kept:
        added = add_provider(home.config, choice.name, choice.keys, choice.suggested)
    if added:
        done.kept.remove(home.config)
        done.written.insert(0, home.config)
    elif added is None:
        done.warnings.append(
            f'{home.config} is yours, and was left alone. Set provider = "{choice.name}" under '
            f"[cron], add this, and run `wakegate gateway reload`:\n\n{choice.table()}"
        )
    key = PRESETS[choice.name].api_key_env if choice.name in PRESETS else None
    if key and not (
        os.environ.get(key) or parse_dotenv(read_text(home.dotenv), home.dotenv).get(key)
    ):
        done.warnings.append(
            f"{key} is not set. Add the line {key}=... to {home.dotenv}. "
            "Then `wakegate cron doctor` checks the key and the model."
        )
    return done
