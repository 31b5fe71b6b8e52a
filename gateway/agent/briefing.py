"""Controls instructions that join a prompt: skills, and the workdir's AGENTS.md. Blocking IO."""

import os
import re
from pathlib import Path

from cron.definition.spec import JobSpec
from cron.records.conversation import Section
from cron.support.errors import Refusal, did_you_mean
from cron.support.text import decode, with_lf
from cron.support.units import KIB
from gateway.agent.tools.files import Workspace

MAX_BYTES = 128 * KIB
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?:.*?\n)??---[ \t]*(?:\n|\Z)", re.S)


def read_briefing(spec: JobSpec, home: Path, *, with_agents_md: bool) -> list[Section]:
    """Raises Refusal."""
    folders = dict.fromkeys(_skill_folder(home / "skills", name) for name in spec.skills)
    sections = [_skill(folder) for folder in folders]
    if with_agents_md and spec.workdir:
        workspace = Workspace(spec.workdir, home)
        if text := _agents_md(workspace):
            sections.append(Section("AGENTS.md", text))
    return sections


def _skill_folder(root: Path, name: str) -> Path:
    # Matching against the listing keeps a name such as ../x from becoming a path.
    try:
        known = {path.parent.name: path.parent for path in sorted(root.glob("*/SKILL.md"))}
    except OSError as error:
        raise Refusal(f"{root} cannot be read: {error.strerror}.") from None
    name, folded = name.strip(), {key.casefold(): folder for key, folder in known.items()}
    if folder := known.get(name) or folded.get(name.casefold()):
        return folder
    hint = did_you_mean(name, known) or f" A skill is a file, {root}/NAME/SKILL.md."
    raise Refusal(f"There is no skill '{name}'.{hint}", field="skills")


def _skill(folder: Path) -> Section:
    path = folder / "SKILL.md"
    if body := _FRONT_MATTER.sub("", _read(path)).strip():
        return Section(f"Skill: {folder.name}", body)
    raise Refusal(
        f"{path} holds no instructions. Write them below its front matter.", field="skills"
    )


def _agents_md(workspace: Workspace) -> str:
    if not os.path.isdir(workspace.root):
        raise Refusal.of(
            "{} is not a folder. Create it, or change {--workdir}.", workspace.root, field="workdir"
        )
    workspace.locate(str(workspace.root.absolute()))
    if not os.path.exists(workspace.root / "AGENTS.md"):
        return ""
    return _read(workspace.locate("AGENTS.md")).strip()


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            raise Refusal(f"{path} is not a regular file.")
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise Refusal(f"{path} is over 128 KiB, and every wake would pay for it. Shorten it.")
    if b"\0" in raw:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return with_lf(decode(raw))
