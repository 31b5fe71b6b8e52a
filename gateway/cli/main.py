"""The `wakegate` entry point: find the command, run it, print its result, and exit."""

import gc
import io
import json
import os
import sys

from cron.support.errors import WakegateError
from gateway.cli import screen
from gateway.cli.command import UsageError
from gateway.cli.parser import parse
from gateway.config.home import Home
from gateway.service.client import Client, refuse_inside_a_run


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # In the C locale, no argument, file name or variable could hold other characters.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):  # A narrow locale must not cost the answer.
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(20_000)  # Thousands of jobs make no cycles, and would be walked many times.
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    gc.freeze()  # The process is ending, and a last collection would be a tenth of its time.
    sys.exit(code)


def run(argv: list[str]) -> int:
    as_json = "--json" in argv
    try:
        command, arguments = parse(argv)
        if command.manages_jobs:
            refuse_inside_a_run()
        with Client(Home()) as client:
            result = command.run(client, arguments)
    except UsageError as error:
        return _fail(str(error), as_json, 2)
    except WakegateError as error:
        return _fail(str(error), as_json, 1)
    except OSError as error:
        return _fail(f"{error.filename or 'wakegate'}: {error.strerror or error}.", as_json, 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", as_json, 130)
    if arguments.json:
        print(json.dumps(result.data, indent=2 if sys.stdout.isatty() else None))
    else:
        result.show(result.data)
        for warning in result.data.get("warnings", ()):
            screen.warn(warning)
    return result.exit_code


def _fail(text: str, as_json: bool, code: int) -> int:
    if as_json:
        print(json.dumps({"error": text}))
    else:
        screen.warn(text, "error")
    return code
