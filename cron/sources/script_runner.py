"""Running one of the user's scripts: where it may be, what runs it, and what its exit means."""

import functools
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from cron.definition.spec import CoreOptions
from cron.ports import SourceRequest
from cron.support.cancel import Stopped
from cron.support.errors import Refusal, SourceError, about_field, did_you_mean
from cron.support.memory.spool import IN_MEMORY, Spool
from cron.support.notice import Notice
from cron.support.processes.process import Finished, run_process
from cron.support.secrets import Secrets
from cron.support.text import clip, decode

_SHELL_SUFFIXES = (".sh", ".bash")
_LONGEST_STDERR = 4000


def locate(home: os.PathLike[str], script: str) -> str:
    """The script's real path. Raises Refusal unless that is a file inside scripts/."""
    folder = f"{home}/scripts"
    path = os.path.join(folder, os.path.expanduser(script))
    with suppress(OSError):  # The usual case, a plain file in the folder itself, takes one call.
        if "/" not in script and not script.startswith("~") and S_ISREG(os.lstat(path).st_mode):
            return path
    folder, path = os.path.realpath(folder), os.path.realpath(path)
    if not path.startswith(folder + "/"):
        raise Refusal(f"The script '{script}' is outside {folder}. Copy it into that folder.")
    if not os.path.isfile(path):
        names = os.listdir(folder) if os.path.isdir(folder) else []
        hint = did_you_mean(os.path.basename(script), names)
        fix = hint or " Put it there, or run `wakegate init` for the examples."
        if script.split(" ")[0] in names:
            fix = Notice(" Give its arguments with {--arg}.")
        raise Refusal(f"There is no script '{script}' in {folder}." + fix)
    return path


def check_workdir(spec: CoreOptions) -> None:
    if spec.workdir and not os.path.isdir(spec.workdir):
        raise Refusal.of(
            "The workdir {} is no folder. Create it, or change {--workdir}.",
            spec.workdir,
            field="workdir",
        )


@functools.lru_cache(maxsize=8)
def _bash(search_path: str | None) -> str:
    return shutil.which("bash", path=search_path) or "/bin/bash"


def interpreter_for(spec: CoreOptions, path: str, search_path: str | None) -> list[str]:
    """Raises Refusal if --interpreter names no program."""
    if path.lower().endswith(_SHELL_SUFFIXES):
        return [_bash(search_path)]
    if not spec.interpreter:
        return [sys.executable]
    whole = os.path.expanduser(spec.interpreter)
    try:
        program, *arguments = [whole] if os.path.isfile(whole) else shlex.split(whole)
    except ValueError as error:
        raise Refusal.of("{--interpreter} cannot be read as a command: {}.", error) from None
    if not (found := shutil.which(program, path=search_path)):
        raise Refusal.of(
            "There is no program '{}' to run. Give {--interpreter} its full path.", program
        )
    return [found, *arguments]


def _script_warnings(spec: CoreOptions, path: str) -> list[str]:
    with open(path, "rb") as file:
        head = decode(file.read(65536))
    name, is_shell = os.path.basename(path), path.lower().endswith(_SHELL_SUFFIXES)
    runs_under = "bash" if is_shell else spec.interpreter or "python"
    shebang = head.partition("\n")[0].strip() if head.startswith("#!") else ""
    programs = [os.path.basename(word).rstrip("0123456789.") for word in shebang[2:].split()]
    accepted = {"bash", "sh"} if is_shell else {p for p in programs if p and p in runs_under}
    warnings: list[str] = []
    if shebang and not accepted.intersection(programs):
        fix = "Give it another extension and set" if is_shell else "Name it *.sh for bash, or set"
        warnings.append(
            Notice(
                "The shebang of {} ({}) is ignored: it runs under {}. {} {--interpreter}.",
                name,
                shebang[:80],
                runs_under,
                fix,
            )
        )
    if is_shell and "\r\n" in head:
        warnings.append(f"{name} has CRLF line ends, which bash misreads. Save it with LF.")
    return warnings


def check_script(spec: CoreOptions, script: str, home: Path, secrets: Secrets) -> list[str]:
    """Warnings for a job that is being saved. Blocks. Raises Refusal or OSError."""
    path = locate(home, script)
    with about_field("interpreter"):
        interpreter_for(spec, path, secrets.script_env.get("PATH"))
    return _script_warnings(spec, path)


async def run_script(
    request: SourceRequest, script: str, arguments: Sequence[str], into: Spool | None = None
) -> bytes:
    """Its exact standard output, unless that goes `into` a spool. Raises SourceError or Stopped."""
    try:
        path = locate(request.home, script)
        argv = [*interpreter_for(request.spec, path, request.env.get("PATH")), path, *arguments]
    except Refusal as refusal:
        raise SourceError(str(refusal)) from None
    except OSError as error:
        raise SourceError(f"The script could not start: {error}", may_pass=True) from None
    return await _run(request, argv, os.path.dirname(path), "Script", into)


async def run_command(request: SourceRequest, command: str, into: Spool | None = None) -> bytes:
    """As `run_script`, for a line of bash."""
    argv = [_bash(request.env.get("PATH")), "-c", command]
    return await _run(request, argv, f"{request.home}/scripts", "Command", into)


async def _run(
    request: SourceRequest, argv: list[str], folder: str, noun: str, into: Spool | None
) -> bytes:
    spec, env, cancel = request.spec, request.env, request.cancel
    try:
        check_workdir(spec)
        cwd = spec.workdir or folder
        done = await run_process(
            argv, cwd=cwd, env=env, timeout=spec.script_timeout, cancel=cancel, into=into
        )
    except Refusal as refusal:
        raise SourceError(str(refusal)) from None
    except OSError as error:
        raise SourceError(f"The {noun.lower()} could not start: {error}", may_pass=True) from None
    if done.ending == "exited" and done.code == 0:
        return done.stdout
    if cancel.why:
        raise Stopped
    stderr = clip(request.secrets.mask(decode(done.stderr)).strip(), _LONGEST_STDERR)
    if noun == "Command" and done.code == 1 and not stderr:
        stderr = "If that means no match, as from grep, end the command with `|| true`."
    raise SourceError(
        f"{noun} {_how_it_ended(done, spec)}\n{stderr}".strip(),
        timed_out=done.ending == "timeout",
        may_pass=done.ending != "overflow",
        printed=await into.read(most=IN_MEMORY) if into else done.stdout,
    )


def _how_it_ended(done: Finished, spec: CoreOptions) -> str:
    if done.ending == "timeout":
        return f"timed out after {spec.script_timeout}. --script-timeout sets the limit."
    if done.ending == "overflow":
        return "printed more than 8 MiB of output, and was stopped. Have it print less."
    if done.code is not None and done.code < 0:
        return f"exited with code {done.code} ({signal.strsignal(-done.code)})"
    return f"exited with code {done.code}"
