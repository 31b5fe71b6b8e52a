import shutil
import subprocess

import pytest

from gateway.cli.commands import all_commands

_ASK = """
source "$1"; shift
for line in "$@"; do
  read -ra COMP_WORDS <<< "$line"
  [[ $line == *" " ]] && COMP_WORDS+=("")
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMPREPLY=()
  $(complete -p wakegate | sed 's/.*-F \\([^ ]*\\).*/\\1/')
  echo "${COMPREPLY[*]}"
done
"""


def test_bash_completes_commands_flags_choices_and_files(wakegate, tmp_path):
    (script := tmp_path / "completion").write_text(wakegate.cli("completion", "bash").stdout)
    (tmp_path / "jobs.toml").touch()
    expected = {
        "wakegate resto": "restore",
        "wakegate cron expo": "export",
        "wakegate cron create --monitor-u": "--monitor-url",
        "wakegate cron edit repo --on-empty s": "skip",
        "wakegate cron apply job": "jobs.toml",
        "wakegate cron create 5m --workdir ho": "home",
    }
    done = subprocess.run(
        ["bash", "-c", _ASK, "bash", script, *expected],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert dict(zip(expected, done.stdout.splitlines(), strict=True)) == expected


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_every_command(wakegate, shell):
    script = wakegate.cli("completion", shell).stdout
    assert all(command.words.split()[-1] in script for command in all_commands())
    if shutil.which(shell):
        subprocess.run([shell, "-n"], input=script, text=True, check=True, timeout=30)
