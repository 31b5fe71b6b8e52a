"""Measure wakegate beside its peers, and print the figures as Markdown. Needs Linux and bash 5."""

import argparse
import dataclasses
import os
import signal
import sys
import time
import traceback
from pathlib import Path

import structlog

from tests.bench import machine
from tests.bench.contenders.lineup import Lineup
from tests.bench.parts import (
    burst,
    chat,
    cli,
    disk,
    idle,
    items,
    large,
    latency,
    pages,
    recordings,
    scale,
    workers,
)
from tests.bench.plan import QUICK, Plan
from tests.bench.report import MISSED, Unsound, progress


def economy(plan, lineup):
    from tests.bench.economy import report

    return f"## Synthetic noise\n\n{report()}"


PARTS = {
    "burst": burst.measure,
    "latency": latency.undisturbed,
    "disturbed": latency.disturbed,
    "idle": idle.measure,
    "chat": chat.measure,
    "cli": cli.measure,
    "scale": scale.measure,
    "pages": pages.measure,
    "items": items.measure,
    "large": large.measure,
    "disk": disk.measure,
    "workers": workers.measure,
    "recordings": recordings.measure,
    "economy": economy,
}


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default all")
    parser.add_argument("--repeat", type=int, metavar="N", help="rounds for each contender")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the harness")
    parser.add_argument("--pages", type=Path, metavar="DIR", help="real pages to check")
    parser.add_argument("--recordings", type=Path, metavar="DIR", help="sources to replay")
    parser.add_argument("--flags", type=Path, metavar="FILE", help="each recording's job flags")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.parts if name not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}'. Choose from {', '.join(PARTS)}.")
    if args.repeat is not None and args.repeat < 1:
        parser.error("--repeat must be 1 or more.")
    if sys.platform != "linux":
        parser.error("the benchmark reads /proc, so it needs Linux.")
    return args


def main():
    """Exits 1 if a part could not be measured, or has missed a target."""
    args, has_failed = arguments(), False
    plan = QUICK if args.quick else Plan()
    plan = dataclasses.replace(
        plan,
        repeat=args.repeat or plan.repeat,
        pages=args.pages,
        recordings=args.recordings,
        recording_flags=args.flags or plan.recording_flags,
    )
    # Standard output is the report alone, and a TERM must still stop the daemons.
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("# Benchmark\n")
    if args.quick:
        print("**A quick run: its sizes are not the ones that the targets are set for.**\n")
    print(f"Figures are medians, with the range in brackets. Rounds: {plan.repeat}.\n")
    print(machine.describe(), flush=True)
    for name in args.parts or PARTS:
        os.sync()  # The last part's writes must not land on this one's clock.
        progress(name)
        began = time.monotonic()
        try:
            with machine.scratch() as folder:
                text = PARTS[name](plan, Lineup(folder, plan.concurrency))
        except Exception as error:  # The other parts are still worth having.
            if not isinstance(error, Unsound):
                traceback.print_exc()
            text, has_failed = f"## {name}: not measured\n\n{error}", True
        has_failed = has_failed or MISSED in text
        print(f"\n{text.strip()}", flush=True)
        progress(f"{name} took {time.monotonic() - began:.0f} s")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
