"""One virtual environment for each contender, made on first use and kept under .cache/."""

import functools
import hashlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.bench.report import Unsound, progress

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "bench"
APSCHEDULER, HERMES = "apscheduler==3.11.3", "hermes-agent==0.19.0"
RELEASE = "40caad8"
CHANGEDETECTION = "changedetection.io==0.60.10"


@functools.cache
def wakegate():
    """As a user installs it: runtime dependencies only, bytecode compiled, today's source."""
    settings, pins = tomllib.loads((ROOT / "pyproject.toml").read_text()), ROOT / "requirements.txt"
    recipe = f"{settings['project']['dependencies']}{settings['project']['scripts']}"
    folder = _installed("wakegate", ["-c", pins, ROOT], recipe + pins.read_text())
    # Copying what the wheel would hold takes a fraction of the time that building it does.
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    (site,) = folder.glob("lib/python*/site-packages")
    for package in wheel["packages"]:
        shutil.rmtree(site / package, ignore_errors=True)
    for source, target in (
        {name: name for name in wheel["packages"]} | wheel["force-include"]
    ).items():
        _copy(ROOT / source, site / target)
    _run(folder / "bin/python", "-m", "compileall", "-q", *(site / p for p in wheel["packages"]))
    return folder / "bin"


@functools.cache
def release():
    """The release that large inputs are compared with, from this clone's history."""
    source = CACHE / "release-source"
    shutil.rmtree(source, ignore_errors=True)
    _run("git", "clone", "--quiet", "--no-checkout", ROOT, source)
    _run("git", "-C", source, "checkout", "--quiet", RELEASE)
    return _installed("release", ["-c", source / "requirements.txt", source], RELEASE) / "bin"


@functools.cache
def apscheduler():
    return _installed("apscheduler", [APSCHEDULER, "sqlalchemy>=2,<3"], APSCHEDULER) / "bin"


@functools.cache
def hermes():
    return _installed("hermes", [HERMES], HERMES) / "bin"


@functools.cache
def changedetection():
    return _installed("changedetection", [CHANGEDETECTION], CHANGEDETECTION) / "bin"


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source, target)


def _installed(name, requirements, recipe):
    """Made again when the recipe or the Python changes."""
    folder = CACHE / name
    stamp, wanted = CACHE / f"{name}.ready", hashlib.sha256((recipe + sys.version).encode())
    if not (folder.exists() and stamp.exists() and stamp.read_text() == wanted.hexdigest()):
        progress(f"installing {name} in {folder}")
        _run(sys.executable, "-m", "venv", "--clear", folder)
        _run(folder / "bin/python", "-m", "pip", "install", "--quiet", *requirements)
        stamp.write_text(wanted.hexdigest())
    return folder


def _run(*argv):
    done = subprocess.run(argv, cwd="/", capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise Unsound(
            f"`{' '.join(map(str, argv))}` failed:\n{(done.stdout + done.stderr)[-2000:]}"
        )
