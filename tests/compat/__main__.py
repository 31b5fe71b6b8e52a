"""Keeps the records that tests/compat checks against."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import uvloop

from tests.compat import snapshot
from tests.compat.declared import declared_names, stored_defaults
from tests.compat.fixture import CURRENT
from tests.compat.life import write_fixture
from tests.compat.tour import observed_names


def add(scratch):
    interface = Path(__file__).with_name("interface.txt")
    new = snapshot.add(interface, declared_names() | observed_names(scratch))
    if CURRENT.exists():
        new |= snapshot.add(CURRENT / "defaults.txt", stored_defaults())
    print(f"Added {len(new)} names.{snapshot.listed(new)}")


def fixture(scratch, replace):
    if CURRENT.exists() and not replace:
        sys.exit(f"{CURRENT} exists. Use --replace only if that format was never released.")
    (draft := scratch / "draft").mkdir()
    uvloop.run(write_fixture(scratch / "home", draft))
    snapshot.add(draft / "defaults.txt", stored_defaults())
    shutil.copytree(draft, CURRENT, dirs_exist_ok=True)
    print(f"Wrote {CURRENT}.")


def main():
    parser = argparse.ArgumentParser("python -m tests.compat", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("add", help="add new public names and stored fields; never removes one")
    writer = actions.add_parser("fixture", help="write a home in the newest database format")
    writer.add_argument("--replace", action="store_true", help="for a format not yet released")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.action == "add":
            add(Path(scratch))
        else:
            fixture(Path(scratch), args.replace)


if __name__ == "__main__":
    main()
