"""Files that ship with wakegate."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["config", "deploy", "scripts"]) -> Path:
    """A wheel carries these inside the package; a checkout has them at its top level."""
    package = Path(__file__).parents[1]
    packed = package / "bundled" / folder
    return packed if packed.is_dir() else package.parent / folder
