#!/usr/bin/env python3
"""Report a disk that is running out of space or of inodes.

Usage: disk_check.py [PATH ...] [--percent N]

The defaults are / and 90. From 98% it is a new, urgent condition.
"""

import argparse
import json
import os
import sys

URGENT = 98
# A condition ends this far below where it began, so a disk at the limit does not flap.
SLACK = 2


def usage(path: str) -> tuple[float, str]:
    """The fuller of space and inodes, counted as df does: root's reserve is not free."""
    try:
        disk = os.statvfs(os.path.expanduser(path))
    except OSError as error:
        sys.exit(f"Cannot check {path}: {error.strerror}")
    used = disk.f_blocks - disk.f_bfree
    space = 100 * used / (used + disk.f_bavail or 1)
    inodes = 100 * (disk.f_files - disk.f_ffree) / disk.f_files if disk.f_files else 0
    if inodes > space:
        return inodes, f"{path} has used {inodes:.0f}% of its inodes."
    free = disk.f_bavail * disk.f_frsize / 2**30
    return space, f"{path} is {space:.0f}% full, with {free:.1f} GiB free."


def level(percent: float, limit: float, before: object) -> str | None:
    if percent < limit - (SLACK if before else 0):
        return None
    return "urgent" if percent >= URGENT - (SLACK if before == "urgent" else 0) else "full"


def percentage(text: str) -> float:
    value = float(text.strip().removesuffix("%"))
    if not 0 <= value <= 100:
        raise ValueError
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", default=["/"], metavar="PATH")
    parser.add_argument("--percent", type=percentage, default=90, metavar="N")
    args = parser.parse_intermixed_args()
    state = json.loads(os.environ.get("WAKEGATE_STATE") or "{}")
    before = state if isinstance(state, dict) else {}

    levels = {}
    for path in sorted(set(args.paths)):
        percent, report = usage(path)
        if found := level(percent, args.percent, before.get(path)):
            levels[path] = found
            print(report)
    gate: dict[str, object] = {"wakeAgent": bool(levels), "state": levels}
    if levels:
        gate["key"] = ", ".join(f"{path} {found}" for path, found in levels.items())
        gate["urgent"] = "urgent" in levels.values()
    print(json.dumps(gate))


if __name__ == "__main__":
    main()
