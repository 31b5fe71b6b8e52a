"""Bringing the skills that jobs use. Hermes nests them in categories; here they are flat."""

import functools
import itertools
import os
import re
from pathlib import Path

from cron.support.text import decode
from gateway.importers.additions import numbered, slug
from gateway.importers.hermes.copies import Tree, clashes, read_tree
from gateway.importers.hermes.record import Record, names
from gateway.importers.hermes.source import Hermes
from gateway.importers.notes import ImportNotes

_FILE = Path("SKILL.md")
_DEPTHS = ("*", "*/*", "*/*/*", "*/*/*/*")
_DECLARED_NAME = re.compile(r"\A\s*---.*?^name:[ \t]*[\"']?([^\"'\r\n]+)", re.S | re.M)


class Skills:
    def __init__(self, hermes: Hermes, ours: Path) -> None:
        self._hermes, self._ours = hermes, ours
        self.trees: dict[str, Tree] = {}
        self._placed: dict[Path, str] = {}

    def names_for(self, job: Record, notes: ImportNotes) -> list[str]:
        return [self._bring(name, notes) for name in names(job.skills or job.skill)]

    def _bring(self, name: str, notes: ImportNotes) -> str:
        key = name.strip("/").replace(":", "/").casefold()
        if not (file := self._index.get(key) or self._index.get(key.rpartition("/")[2])):
            plain = slug(key.rpartition("/")[2]) or "skill"
            if not (self._ours / plain / _FILE).is_file():
                notes.blocks(
                    f"Its skill '{name}' is not in Hermes's skills/. Write "
                    f"skills/{plain}/SKILL.md, or `wakegate cron edit JOB --remove-skill {plain}`.",
                    explains=["skills"],
                )
            return plain
        own_name = (file.parent.name if file.name == _FILE.name else file.stem).replace(",", "-")
        if file not in self._placed:
            self._placed[file] = self._place(file, own_name)
        placed = self._placed[file]
        if placed != own_name:
            notes.differs(f"There is another skill '{own_name}' here, so its own is '{placed}'.")
        if len(self.trees[placed]) > 1:
            notes.differs(f"Of the skill '{placed}', the model is shown SKILL.md alone.")
        return placed

    def _place(self, file: Path, name: str) -> str:
        tree = read_tree(file.parent, self._hermes.warnings) if file.name == _FILE.name else {}
        tree[_FILE] = Path(os.path.realpath(file))
        taken = {each.casefold() for each in self.trees}
        name = next(
            each
            for each in itertools.chain([name], numbered(f"{name}-hermes"))
            if each.casefold() not in taken and not clashes(tree, self._ours / each)
        )
        self.trees[name] = tree
        return name

    @functools.cached_property
    def _index(self) -> dict[str, Path]:
        """Hermes finds a skill by its path, its folder's name, or the name that it declares."""
        outside = map(os.path.expanduser, self._hermes.texts("skills", "external_dirs"))
        index: dict[str, Path] = {}
        for root in (self._hermes.root / folder for folder in ("skills", *outside)):
            found = [file for depth in _DEPTHS for file in sorted(root.glob(f"{depth}/{_FILE}"))]
            for file in filter(_is_readable, found):
                inside = file.parent.relative_to(root)
                if any(part.startswith(".") for part in inside.parts):
                    continue
                with file.open("rb") as opened:
                    declared = _DECLARED_NAME.match(decode(opened.read(2048)))
                for key in (str(inside), inside.name, declared[1] if declared else inside.name):
                    index.setdefault(key.strip().casefold(), file)
            for file in filter(_is_readable, sorted(root.glob("*.md"))):
                index.setdefault(file.stem.casefold(), file)
        return index


def _is_readable(file: Path) -> bool:
    return file.is_file() and os.access(file, os.R_OK)
