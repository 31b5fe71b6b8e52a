"""Running systemctl or launchctl."""

import shlex
import subprocess
from collections.abc import Sequence

from msgspec import Struct

from cron.support.errors import Refusal
from cron.support.text import one_line

# A restart waits for the old gateway to stop (45 s at most) and the new one to start (90 s).
_MANAGER_TIMEOUT = 150


class Answer(Struct, frozen=True):
    ok: bool
    text: str


def run_manager(command: Sequence[str], timeout: float = _MANAGER_TIMEOUT) -> Answer:
    """Run a service manager's command: its output if it worked, otherwise why not."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )
    except OSError as error:
        return Answer(False, f"{command[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return Answer(False, f"no answer in {timeout:g} s")
    if done.returncode:
        return Answer(False, one_line(done.stderr, 400) or f"exit code {done.returncode}")
    return Answer(True, done.stdout.strip())


def require(command: Sequence[str], advice: str) -> None:
    answer = run_manager(command)
    if not answer.ok:
        raise Refusal(f"`{shlex.join(command)}` failed: {answer.text}\n{advice}")


def to_type(*commands: Sequence[str]) -> list[str]:
    return [f"  {shlex.join(command)}" for command in commands]
