"""A Hermes home's jobs, config and variables. Nothing here writes to it. Blocking IO."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from cron.support.credentials import looks_secret
from cron.support.errors import Refusal
from cron.support.text import VARIABLE, with_lf
from cron.support.units import MIB
from gateway.config.envfile import BadLine, env_lines
from gateway.config.textfile import not_yaml, read_text
from gateway.importers.hermes.record import Record, read_record

MAX_JOBS = 5000
_LARGEST_JOBS_FILE = 32 * MIB


@dataclass(frozen=True)
class Hermes:
    root: Path
    jobs: list[Record]
    config: dict[Any, Any]
    env: dict[str, str]
    warnings: list[str]

    def value(self, *path: str) -> Any:
        value: Any = self.config
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *path: str) -> str:
        return self.expanded(self.value(*path))

    def table(self, *path: str) -> dict[Any, Any]:
        return value if isinstance(value := self.value(*path), dict) else {}

    def texts(self, *path: str) -> list[str]:
        items = value if isinstance(value := self.value(*path), list) else [value]
        return list(filter(None, map(self.expanded, items)))

    def expanded(self, value: object) -> str:
        """A config value as text, with `${VAR}` filled in from .env as Hermes does."""
        return _filled(str(value), self.env).strip() if isinstance(value, str | int | float) else ""

    def variable(self, name: str) -> str:
        """Hermes also takes a variable from the top level of its config."""
        return self.env.get(name, "").strip() or self.text(name)

    @property
    def secrets(self) -> dict[str, str]:
        found = {name: value for name, value in self.env.items() if looks_secret(name)}
        entries = [self.table("model"), *self.custom_providers]
        keys = (self.expanded(entry.get("api_key")) for entry in entries)
        return found | {f"api_key.{number}": key for number, key in enumerate(keys, 1)}

    @property
    def custom_providers(self) -> list[dict[Any, Any]]:
        """Hermes has two spellings: a list, and a table by name."""
        listed, keyed = self.value("custom_providers"), self.table("providers").items()
        entries = [entry | {"provider_key": k} for k, entry in keyed if isinstance(entry, dict)]
        entries += listed if isinstance(listed, list) else []
        return [entry for entry in entries if isinstance(entry, dict)]


def read_home(root: Path) -> Hermes:
    """Raises Refusal."""
    warnings = [
        f"The profile '{path.parents[1].name}' has its own jobs. Import them with "
        f"`wakegate import hermes {path.parents[1]}`."
        for path in sorted(root.glob("profiles/*/cron/jobs.json"))
    ]
    jobs = _read_jobs(root / "cron" / "jobs.json", warnings)
    env = _read_env(root / ".env", warnings)
    return Hermes(root, jobs, _read_config(root / "config.yaml"), env, warnings)


def _read_jobs(path: Path, warnings: list[str]) -> list[Record]:
    try:
        # Hermes reads raw line breaks inside text too.
        data = json.loads(read_text(path, _LARGEST_JOBS_FILE), strict=False)
    except json.JSONDecodeError as error:
        raise Refusal(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Repair it, or restore it."
        ) from None
    except (RecursionError, ValueError):
        raise Refusal(f"{path}: a value is too long, or nested too deeply.") from None
    entries = data.get("jobs") if isinstance(data, dict) else data
    if isinstance(entries, dict):
        entries = [
            {"id": key} | job if isinstance(job, dict) else job for key, job in entries.items()
        ]
    if not isinstance(entries, list):
        raise Refusal(f'{path} has no list of jobs. Hermes writes it as {{"jobs": [...]}}.')
    if len(entries) > MAX_JOBS:
        raise Refusal(f"{path} has more than the limit of {MAX_JOBS:,} jobs. Split it.")
    jobs: list[Record] = []
    taken: set[str] = set()
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            warnings.append(f"Entry {number} of jobs.json is not a job, and was left out.")
            continue
        jobs.append(job := read_record(entry, taken))
        taken.add(job.id)
        if job.id != str(entry.get("id")).strip():
            warnings.append(
                f"Entry {number} of jobs.json has no usable id of its own. Here it is {job.id}."
            )
    return jobs


def _read_config(path: Path) -> dict[Any, Any]:
    try:
        config = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise not_yaml(path, error, "Check its quotes, and indent with spaces.") from None
    if not isinstance(config, dict | None):
        raise Refusal(f"{path} is not a Hermes config, which has keys such as `model:`.")
    return config or {}


def _read_env(path: Path, warnings: list[str]) -> dict[str, str]:
    """Like Hermes, it reads on past a bad line."""
    env: dict[str, str] = {}
    for line in env_lines(with_lf(read_text(path))):
        if isinstance(line, BadLine):
            warnings.append(f"{path}, line {line.number}, is not NAME=value, and was skipped.")
        elif line.value:
            env[line.name] = _filled(line.value, env)
    return env


def _filled(text: str, env: dict[str, str]) -> str:
    return VARIABLE.sub(lambda match: env.get(match[1], match[0]), text, count=20)[:MIB]
