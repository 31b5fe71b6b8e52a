"""Copying folders into the home, without ever replacing a file. Blocking IO."""

import filecmp
import os
import shutil
from pathlib import Path

from cron.support.errors import Refusal
from cron.support.units import MIB

MAX_FILES = 20_000
LARGEST_FILE = 64 * MIB

# Each file's source, by its path inside a folder.
Tree = dict[Path, Path]


def read_tree(folder: Path, warnings: list[str]) -> Tree:
    """Raises Refusal."""
    tree: Tree = {}

    def skip(path: object, why: str) -> None:
        warnings.append(f"{path} was not copied: {why}.")

    for parent, folders, files in os.walk(folder, onerror=lambda e: skip(e.filename, "unreadable")):
        for name in sorted(folders + files):
            path = Path(parent, name)
            if path.is_symlink():
                tree[path.relative_to(folder)] = path
            elif name in folders:
                if is_venv := os.path.exists(path / "pyvenv.cfg"):
                    skip(path, "a virtual environment cannot be moved")
                if is_venv or name in ("__pycache__", ".git"):
                    folders.remove(name)
            elif not path.is_file() or not os.access(path, os.R_OK):
                skip(path, "it is not a readable file")
            elif path.stat().st_size > LARGEST_FILE:
                skip(path, f"it is over {LARGEST_FILE // MIB} MiB")
            else:
                tree[path.relative_to(folder)] = path
        if len(tree) > MAX_FILES:
            raise Refusal(f"{folder} has over {MAX_FILES:,} files. Move out what no job needs.")
    return tree


def clashes(tree: Tree, target: Path) -> list[Path]:
    """The paths at which `target` has something else."""

    def is_clash(inside: Path, source: Path) -> bool:
        there = target / inside
        if any(os.path.lexists(target / p) and not (target / p).is_dir() for p in inside.parents):
            return True
        if source.is_symlink():
            return os.path.lexists(there) and not there.is_symlink()
        return os.path.lexists(there) and not (
            there.is_file() and filecmp.cmp(source, there, shallow=False)
        )

    return [inside for inside, source in tree.items() if is_clash(inside, source)]


def copy_tree(tree: Tree, target: Path) -> None:
    """Each file is whole or absent. One that is there already stays."""
    copied = {os.path.realpath(s): inside for inside, s in tree.items() if not s.is_symlink()}
    for inside, source in tree.items():
        if os.path.lexists(there := target / inside):
            continue
        there.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            real = os.path.realpath(source)
            there.symlink_to(
                os.path.relpath(copied[real], inside.parent) if real in copied else real
            )
            continue
        draft = there.with_name(f".{there.name}.importing")
        try:
            shutil.copyfile(source, draft)
            draft.chmod(source.stat().st_mode & 0o777 | 0o600)
            draft.rename(there)
        finally:
            draft.unlink(missing_ok=True)
