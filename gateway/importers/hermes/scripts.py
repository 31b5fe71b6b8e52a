"""Bringing a job's scripts, with the files, variables and packages that they need."""

import ast
import functools
import importlib.util
import itertools
import os
import re
import warnings as python_warnings
from pathlib import Path

from cron.support.text import decode
from cron.support.units import KIB
from gateway.importers.additions import Additions, numbered
from gateway.importers.hermes.copies import Tree, clashes, read_tree
from gateway.importers.hermes.providers import KEY_VARIABLES
from gateway.importers.hermes.record import Record
from gateway.importers.hermes.source import Hermes
from gateway.importers.notes import ImportNotes

_LONGEST_READ = 512 * KIB
_CODE = (".py", ".sh", ".bash")
# Hermes has packages of these names too, and a script that imports one means Hermes's.
_OUR_PACKAGES = ("cron", "gateway")


class Scripts:
    """The whole folder comes along, as scripts keep helpers and state beside them."""

    def __init__(self, hermes: Hermes, ours: Path, additions: Additions) -> None:
        self._hermes, self._ours, self._additions = hermes, ours, additions
        self._root = Path(os.path.realpath(hermes.root / "scripts"))
        self.used: set[Path] = set()

    @functools.cached_property
    def tree(self) -> Tree:
        return read_tree(self._root, self._hermes.warnings) if self._root.is_dir() else {}

    @functools.cached_property
    def folder(self) -> str:
        """Inside scripts/. It is "" unless a name is taken there."""
        choices = itertools.chain([""], numbered("hermes"))
        folder = next(name for name in choices if not clashes(self.tree, self._ours / name))
        if folder:
            taken = ", ".join(map(str, clashes(self.tree, self._ours)[:5]))
            self._hermes.warnings.append(
                f"scripts/ already has another {taken}, so Hermes's are in scripts/{folder}/."
            )
        return folder

    def fields(self, job: Record, notes: ImportNotes) -> dict[str, object]:
        fields: dict[str, object] = {}
        words: set[str] = set()
        for key, script in (("script", job.script), ("monitor_script", job.monitor_script)):
            if not script:
                continue
            if not (inside := self._find(script)):
                fields[key] = os.path.basename(script.rstrip("/")) or "script"
                notes.blocks(
                    f"Its script '{script}' is not in Hermes's scripts/. Put it in scripts/ here.",
                    explains=[key],
                )
                continue
            self.used.add(inside)
            fields[key] = str(Path(self.folder, inside))
            words |= self._words(inside)
            if not job.interpreter and inside.suffix.lower() not in _CODE[1:]:
                self._check_imports(inside, notes)
        if fields and job.workdir:
            notes.differs("Its script starts in the workdir. Hermes 0.19 started it in scripts/.")
        return fields | {"env": self._variables(words, notes)}

    def _find(self, script: str) -> Path | None:
        if "\0" in script:
            return None
        path = Path(os.path.realpath(self._root / os.path.expanduser(script)))
        if path.is_relative_to(self._root):
            inside = path.relative_to(self._root)
        else:  # A path from before the home was moved or copied.
            inside = Path(script.partition("/scripts/")[2])
        return inside if inside in self.tree and not self.tree[inside].is_symlink() else None

    def _text(self, inside: Path) -> str:
        with self.tree[inside].open("rb") as file:
            return decode(file.read(_LONGEST_READ))

    def _words(self, inside: Path) -> set[str]:
        """Those of the script, and of the code beside it that it names."""
        words = set(re.findall(r"\w+", self._text(inside)))
        for other, source in self.tree.items():
            is_named = other.suffix in _CODE and words.issuperset(re.findall(r"\w+", other.stem))
            if is_named and other.parent == inside.parent and not source.is_symlink():
                words |= set(re.findall(r"\w+", self._text(other)))
        return words

    def _variables(self, words: set[str], notes: ImportNotes) -> list[str]:
        """Hermes gave scripts all of .env but its own credentials. Here each is named."""
        entries = []
        for name, value in self._hermes.env.items():
            if name not in words or name == "HERMES_HOME":
                continue
            if name in KEY_VARIABLES or name.endswith("_BOT_TOKEN"):
                notes.differs(f"Its script names {name}, which Hermes withholds. --env passes it.")
            elif name in ("PATH", "HOME"):
                entries += [] if "${" in value else [f"{name}={value}"]
            elif self._additions.offer(name, value):
                entries.append(name)
            else:
                notes.blocks(
                    f"Its script reads {name}, which has another value here. Choose one with "
                    f"`wakegate cron edit JOB --env {name}[=VALUE]`."
                )
        if words & {"HERMES_HOME", "hermes"}:
            notes.differs("Its script mentions Hermes, so check it before you remove that home.")
        if "HERMES_HOME" in words:
            entries.append(f"HERMES_HOME={self._hermes.root}")
        return entries

    def _check_imports(self, inside: Path, notes: ImportNotes) -> None:
        try:
            with python_warnings.catch_warnings(action="ignore"):
                statements = ast.parse(self._text(inside)).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return
        modules = [a.name for s in statements if isinstance(s, ast.Import) for a in s.names]
        modules += [s.module for s in statements if isinstance(s, ast.ImportFrom) and s.module]
        beside = {Path(part).stem for path in self.tree for part in path.parts}
        missing = [
            name
            for name in sorted({module.partition(".")[0] for module in modules} - beside)
            if name in _OUR_PACKAGES or (name != "__main__" and not importlib.util.find_spec(name))
        ]
        if missing:
            notes.blocks(
                f"Its script imports {', '.join(missing)}, which wakegate's Python lacks. Name a "
                "Python that has it, such as Hermes's, with `wakegate cron edit JOB --interpreter`."
            )
