"""Writes a home in the newest database format, for tests/compat to open from then on."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import uvloop

from tests.compat.declared import write_defaults
from tests.compat.fixture import CURRENT
from tests.compat.life import write_fixture


def main():
    parser = argparse.ArgumentParser("python -m tests.compat", description=__doc__)
    parser.add_argument("action", choices=["fixture"])
    parser.add_argument("--replace", action="store_true", help="for a format not yet released")
    if not parser.parse_args().replace and CURRENT.exists():
        sys.exit(f"{CURRENT} exists. Use --replace only if that format was never released.")
    with tempfile.TemporaryDirectory() as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        uvloop.run(write_fixture(Path(scratch, "home"), draft))
        write_defaults(draft / "defaults.txt")
        shutil.copytree(draft, CURRENT, dirs_exist_ok=True)
    print(f"Wrote {CURRENT}.")


if __name__ == "__main__":  # A worker process imports this file too.
    main()
