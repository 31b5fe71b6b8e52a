"""Faults on a real gateway. Prints Markdown, and exits 1 if a guarantee broke."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from cron.support.units import MIB
from tests.chaos.containment import containment
from tests.chaos.fleet import fleet
from tests.chaos.fuzz import fuzz
from tests.chaos.limits import limits
from tests.chaos.rig import REPOSITORY
from tests.chaos.sizes import sizes
from tests.chaos.soak import GATES, soak
from tests.chaos.storm import disk_faults, outside_faults, process_faults, storm
from tests.chaos.taps import taps
from tests.chaos.workers import workers

# In a mount namespace of its own, which nothing else sees and which goes when it ends.
_ON_A_SMALL_DISK = [
    *("unshare", "--map-root-user", "--mount", "sh", "-c"),
    'mount -t tmpfs -o size=64m chaos "$0" && exec "$@"',
]


def kills(folder, args):
    plan = process_faults(random.Random(args.seed), args.kills)
    return storm(folder, args.seed, plan, title="Kills and signals")[0]


def outages(folder, args):
    chance = random.Random(args.seed)
    plan = outside_faults(chance, args.rounds)
    return storm(folder, args.seed, plan, title="Locks, clocks and bad servers")[0]


def disk(folder, args):
    volume = folder / "volume" if (folder / "volume").is_mount() else None
    title = "A full disk" + (" (64 MB of tmpfs)" if volume else " (a file size limit of 0)")
    plan = disk_faults(random.Random(args.seed), 2 * args.rounds)
    return storm(folder, args.seed, plan, title=title, volume=volume)[0]


def soak_part(folder, args):
    if args.ticks >= _SOAK_WITH_MONITORS:
        return soak(folder, args.ticks)
    return soak(folder, args.ticks, GATES, keep=30)


# The longest of those that run side by side comes first.
PARTS = {
    "soak": soak_part,
    "workers": lambda folder, args: workers(folder, args.seed, args.rounds),
    "outages": outages,
    "kills": kills,
    "taps": lambda folder, args: taps(folder, args.seed, args.kills),
    "disk": disk,
    "sizes": lambda folder, args: sizes(folder, args.seed, args.changes),
    "fuzz": lambda folder, args: fuzz(args.seed, args.inputs, (8 if args.long else 1) * MIB),
    "limits": lambda folder, args: limits(folder),
    "containment": lambda folder, args: containment(folder),
    "fleet": lambda folder, args: fleet(folder, args.watches),
}
# The others would slow these, which time things. Starved of CPU, the soak also makes mail faster
# than one channel takes it, and retention rightly keeps what is unsent.
_ALONE = ("soak", "limits", "containment", "fleet")
# In fewer ticks, the history of its monitors would still be filling.
_SOAK_WITH_MONITORS = 50_000
# The default, the value with --long, and the meaning.
_NUMBERS = {
    "seed": (1, 1, "fixes the faults, their order, and the fuzzer's inputs"),
    "kills": (60, 200, "how many times to `kill -9`"),
    "rounds": (1, 3, "how many times to go through the other faults"),
    "changes": (60, 400, "how many changes of all sizes to make"),
    "ticks": (20_000, 100_000, "the soak's length"),
    "inputs": (3_000, 20_000, "inputs for each parser"),
    "watches": (1_000, 1_000, "the fleet's size"),
    "at_once": (3, 3, "parts to run at the same time"),
}


def parse():
    parser = argparse.ArgumentParser("python -m tests.chaos", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=list(PARTS), help="parts to run"
    )
    parser.add_argument("--long", action="store_true", help="use the larger of each default")
    for name, (short, long, meaning) in _NUMBERS.items():
        flag, meaning = f"--{name.replace('_', '-')}", f"{meaning} ({short:,}; {long:,})"
        parser.add_argument(flag, type=int, default=short, metavar="N", help=meaning)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    if parser.parse_args().long:
        parser.set_defaults(**{name: long for name, (_, long, _) in _NUMBERS.items()})
    return parser.parse_args()


def in_own_process(part):
    """Whether the part passed, and its Markdown. The files of one that failed are kept."""
    folder = Path(tempfile.mkdtemp(prefix=f"chaos-{part}-"))
    command = [sys.executable, "-m", "tests.chaos", *sys.argv[1:], "--only", part]
    command += ["--inside", str(folder)]
    if part == "disk":
        command = [*_small_disk(folder / "volume"), *command]
    print(f"{part}: started", file=sys.stderr)
    began = time.monotonic()
    done = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        print(f"{part}: FAILED; its files are in {folder}", file=sys.stderr)
    else:
        print(f"{part}: passed in {time.monotonic() - began:.0f} s", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
    return not done.returncode, done.stdout or f"### {part}\n\n**It did not finish.**\n"


def _small_disk(volume):
    """The words to put before a command, or none where such a mount is not allowed."""
    volume.mkdir()
    prefix = [*_ON_A_SMALL_DISK, str(volume)]
    if (
        shutil.which("unshare")
        and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    ):
        return prefix
    return []


def main():
    args = parse()
    if args.inside:
        report = PARTS[args.only[0]](args.inside, args)
        print(report.markdown(), end="")
        return int(bool(report.broken))
    if sys.platform != "linux":
        return "This needs Linux: it reads /proc and uses prlimit."
    print(f"## Chaos, seed {args.seed}\n", flush=True)
    failed = []
    for is_alone in (True, False):
        with ThreadPoolExecutor(1 if is_alone else args.at_once) as pool:
            chosen = [part for part in args.only if (part in _ALONE) == is_alone]
            parts = {pool.submit(in_own_process, part): part for part in chosen}
            for future in as_completed(parts):
                passed, text = future.result()
                print(text, flush=True)
                failed += [] if passed else [parts[future]]
    print(f"**Failed: {', '.join(failed)}.**" if failed else "Every guarantee held.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
