"""wakegate runs outside its checkout, from a wheel and from a git URL alike."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.installed import Installed
from tests.support.repository import git

ROOT = Path(__file__).parents[2]
SHIPPED = ("cron", "gateway", "config", "deploy", "scripts")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_has_its_migrations_config_examples_and_units(tmp_path, source):
    checkout, target = tmp_path / "checkout", tmp_path / "installed"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, checkout / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, checkout)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, checkout], check=True)
        (what,) = tmp_path.glob("*.whl")
    else:
        git(checkout, "init"), git(checkout, "add", "."), git(checkout, "commit", "-m", "All")
        what = f"git+{checkout.as_uri()}"
    subprocess.run([*pip, "install", *offline, "--target", target, what], check=True)
    shutil.rmtree(checkout)

    # Without `site`, the libraries can be found and this checkout cannot.
    wakegate = Installed(
        tmp_path / "home", [sys.executable, "-S", str(target / "bin" / "wakegate")]
    )
    wakegate.env["PYTHONPATH"] = f"{target}:{sysconfig.get_path('purelib')}"
    wakegate.home.config.unlink()
    written = wakegate.json("init")["written"]
    assert {f"scripts/{path.name}" for path in (ROOT / "scripts").iterdir() if path.is_file()} < {
        *written
    }
    (wakegate.home.root / "watched.txt").write_text("FAIL: here")
    wakegate.cli("cron", "create", "1h", "--script", "file-watch.sh", "--no-agent")
    assert wakegate.json("cron", "run", "file-watch")["run"]["message"] == "FAIL: here"
    assert names(ROOT / "gateway/panel") == names(target / "gateway/panel")
    units = {name for name in names(ROOT / "deploy") if name.suffix in (".service", ".plist")}
    assert units == names(target / "gateway/bundled/deploy")


def names(folder):
    return {
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
