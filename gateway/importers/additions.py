"""What an import adds to config.toml and .env. What is there already is never changed."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from cron.definition.settings import RELAY
from cron.support.errors import Refusal
from gateway.config.editing import rewrite, with_keys, with_line_ends_of
from gateway.config.envfile import format_dotenv, parse_dotenv
from gateway.config.home import Home
from gateway.config.scaffold import Choice
from gateway.config.textfile import parse_toml, read_text

Table = dict[str, Any]


def numbered(name: str, separator: str = "-") -> Iterator[str]:
    yield name
    yield from (f"{name}{separator}{number}" for number in itertools.count(2))


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:48].strip("-")


class Additions:
    """`program` is the word after `wakegate import`."""

    def __init__(
        self, home: Home, environ: Mapping[str, str], program: str, *, has_jobs: bool
    ) -> None:
        self._home, self._environ, self.program = home, environ, program
        self._config = read_text(home.config)
        self._ours: Table = parse_toml(self._config)
        self._dotenv = parse_dotenv(read_text(home.dotenv), home.dotenv)
        self._example = Choice().config()
        # Only a home with no settings and no jobs takes Hermes's defaults as its own.
        self._is_new = not has_jobs and self._config in ("", self._example)
        self._defaults: dict[str, str] = {}
        self.tables: dict[str, dict[str, Table]] = {}
        self.variables: dict[str, str] = {}

    @property
    def dotenv(self) -> dict[str, str]:
        return self._dotenv | self.variables

    def get(self, name: str) -> str:
        return (self._environ.get(name) or self._in_dotenv(name)).strip()

    def _in_dotenv(self, name: str) -> str:
        return self.variables.get(name, self._dotenv.get(name, ""))

    def offer(self, name: str, value: str) -> bool:
        """Whether the variable can have this value here. If so, it will."""
        if self.get(name) not in ("", value.strip()):
            return False
        # The gateway may not have this shell's environment.
        if not self._in_dotenv(name):
            self.variables[name] = value
        return True

    def secret(self, name: str, value: str) -> str:
        """The variable that will hold the value: `name`, unless that has another."""
        prefix = f"{self.program.upper()}_"
        others = numbered(prefix + name.removeprefix(prefix), "_")
        return next(each for each in itertools.chain([name], others) if self.offer(each, value))

    def existing(self, section: str) -> dict[str, Table]:
        ours: Table = next((v for k, v in self._ours.items() if k.lower() == section), {})
        tables = ours | self.tables.get(section, {})
        return {name.casefold(): table for name, table in tables.items()}

    def table(self, section: str, name: str, table: Table) -> str:
        """The name of a table with these keys. One that the user has added keys to will do."""
        existing = self.existing(section)
        name = next(n for n in numbered(name) if table.items() <= existing.get(n, table).items())
        if name not in existing:
            self.tables.setdefault(section, {})[name] = table
        return name

    def default(self, key: str, value: str) -> bool:
        """Whether the home takes this as its `timezone` or `provider`."""
        return self._is_new and self._defaults.setdefault(key, value) == value

    def config(self) -> str:
        """The whole file, as it will be."""
        text = self._with_defaults() if self._defaults else self._config
        tables = "\n".join(
            tomli_w.dumps({section: {name: table}})
            for section, named in self.tables.items()
            for name, table in named.items()
        )
        with suppress(Refusal):
            parse_toml(longer := text + _after(text, tables, self.program))
            return longer
        for section, named in self.tables.items():  # An inline table cannot be added to from below.
            for name, table in named.items():
                text = with_keys(text, section, name, table)
        return text

    def write(self) -> None:
        """The variables go first, as the tables need them."""
        config = self.config()
        if self.variables:
            lines = format_dotenv(self.variables)
            added = _after(read_text(self._home.dotenv), lines, self.program)
            _append(self._home.dotenv, added, private=True)
        if self._defaults or not config.startswith(self._config):
            rewrite(self._home.config, config)
        elif self.tables:
            _append(self._home.config, config.removeprefix(self._config), private=False)

    def summary(self) -> dict[str, list[str]]:
        tables = [f"[{section}.{name}]" for section, named in self.tables.items() for name in named]
        defaults = [f'{key} = "{value}"' for key, value in self._defaults.items()]
        return {"config.toml": defaults + tables, ".env": list(self.variables)}

    def _with_defaults(self) -> str:
        text = self._example
        for key, example in (("timezone", '"[^"]*".*'), ("provider", f'"{RELAY}"')):
            if value := self._defaults.get(key):
                text = re.sub(f"(?m)^# {key} = {example}", f'{key} = "{value}"', text, count=1)
        return text


def _after(text: str, addition: str, program: str) -> str:
    """What to append to `text`, with its line ends."""
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    whole = f"{gap}# From `wakegate import {program}`.\n{addition}" if addition else ""
    return with_line_ends_of(text, whole)


def _append(path: Path, text: str, *, private: bool) -> None:
    """In place, so that the file keeps its owner and any link to it."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    size = os.fstat(descriptor).st_size
    try:
        with open(descriptor, "ab") as file:
            if private:
                os.fchmod(descriptor, 0o600)
            file.write(text.encode())
    except OSError:
        os.truncate(path, size)
        raise
